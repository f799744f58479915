//! What must not be verified, and what a remedy has to say.

use itertools::Itertools;
use unstuck_common::report::{Remedy, Risk};

use crate::fixtures::{cluster_object, node, object, owned, pod, report, workload};

const MOUNT: &str = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                     [{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}";

/// Those of the finding about the pod `web`, or about one of its replicas.
fn seen(objects: &[String], complete: bool) -> Vec<Remedy> {
    let mut findings = report(objects, complete).findings.into_iter();
    findings.find(|finding| finding.object.name.starts_with("web")).unwrap().remedies
}

fn remedies(objects: &[String]) -> Vec<Remedy> {
    seen(objects, true)
}

#[track_caller]
fn remedy(objects: &[String], kind: &str) -> Remedy {
    let all = remedies(objects);
    let found = all.iter().find(|remedy| remedy.id.starts_with(kind));
    found.unwrap_or_else(|| panic!("no {kind} in {all:#?}")).clone()
}

#[track_caller]
fn assert_says(remedy: &Remedy, phrase: &str) {
    assert!(remedy.notes.iter().any(|note| note.contains(phrase)), "{remedy:#?}");
}

#[track_caller]
fn assert_doubted(objects: &[String], kind: &str, phrase: &str) {
    let remedy = remedy(objects, kind);
    assert!(!remedy.verified, "{remedy:#?}");
    assert_says(&remedy, phrase);
}

fn full_node(more: &[String]) -> Vec<String> {
    [&[node("a", "", ""), pod("db", "3", "nodeName: a"), pod("web", "3", "")], more].concat()
}

fn class(name: &str, value: i32) -> String {
    cluster_object("PriorityClass", name, &format!("value: {value}"))
}

#[test]
fn each_way_onto_a_full_node_is_verified() {
    let all = remedies(&full_node(&[]));
    let verified = all.iter().filter(|remedy| remedy.verified).map(|remedy| remedy.id.as_str());
    let expected = ["add-nodes:a", "evict:shop/db", "lower-request:shop/web", "priority:shop/web"];
    assert_eq!(verified.sorted().collect_vec(), expected);
}

#[test]
fn a_rival_that_could_take_the_room_leaves_an_eviction_in_doubt() {
    for rank in ["", "priority: 9, preemptionPolicy: Never"] {
        let objects = full_node(&[pod("batch", "2500m", rank)]);
        assert_doubted(&objects, "evict", "shop/batch could take the room first");
        assert_eq!(remedy(&objects, "add-nodes").summary, "Add 2 nodes like a.");
    }
    assert!(remedy(&full_node(&[pod("batch", "2500m", "priority: -1")]), "evict").verified);
}

#[test]
fn a_budget_forbids_the_eviction() {
    let budget = |allowed| {
        let rest = format!(
            "spec: {{selector: {{matchLabels: {{app: db}}}}}}\nstatus: {{disruptionsAllowed: {allowed}}}"
        );
        full_node(&[object("PodDisruptionBudget", "db", &rest)])
    };
    assert_doubted(&budget(0), "evict", "PodDisruptionBudget shop/db covers shop/db");
    assert!(remedy(&budget(1), "evict").verified);
}

#[test]
fn nothing_is_verified_with_only_some_pods_in_sight() {
    let all = seen(&full_node(&[]), false);
    assert!(!all.is_empty() && all.iter().all(|remedy| !remedy.verified), "{all:#?}");
}

#[test]
fn nothing_is_verified_against_a_reason_that_is_not_modelled() {
    let refused = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: \
                   Unschedulable, message: '0/1 nodes are available: 1 node(s) lack a licence.'}]";
    let objects =
        full_node(&[]).iter().map(|it| it.replace("phase: Pending", refused)).collect_vec();
    assert!(remedies(&objects).iter().all(|remedy| !remedy.verified));
    assert_doubted(&objects, "evict", "which is not modelled");
}

#[test]
fn a_quota_can_refuse_the_pod_that_a_rollout_adds() {
    let quota = |pods| {
        let rest = format!("spec: {{hard: {{pods: {pods}}}}}\nstatus: {{used: {{pods: 2}}}}");
        let mut objects = vec![node("a", "", ""), pod("db", "3", "nodeName: a")];
        objects.extend([
            object("ResourceQuota", "share", &rest),
            owned("ReplicaSet", &pod("web-1", "2", "")),
        ]);
        [objects, workload("Deployment", 1, "2", "")].concat()
    };
    assert_doubted(&quota(2), "lower-request", "ResourceQuota share has 0 of 2 pods left");
    assert!(remedy(&quota(3), "lower-request").verified);
}

#[test]
fn a_system_class_is_never_used() {
    let objects = full_node(&[class("system-cluster-critical", 2_000_000_000)]);
    assert_eq!(
        remedy(&objects, "priority").summary,
        "In Pod shop/web, use PriorityClass web-priority (1000)."
    );
}

#[test]
fn a_health_taint_is_never_tolerated() {
    let tolerates = |key: &str| {
        let taints = format!("taints: [{{key: {key}, effect: NoSchedule}}]");
        let all = remedies(&[node("a", "", &taints), pod("web", "1", "")]);
        all.iter().any(|remedy| remedy.summary.contains("tolerate"))
    };
    assert!(tolerates("dedicated"));
    for health in ["not-ready", "unreachable", "disk-pressure", "unschedulable"] {
        assert!(!tolerates(&format!("node.kubernetes.io/{health}")), "{health}");
    }
}

#[test]
fn a_stateful_set_needs_room_for_the_replicas_that_follow() {
    let pods = [pod("web-0", "3", "nodeName: a"), pod("web-1", "3", "")];
    let mut objects = workload("StatefulSet", 4, "3", "");
    objects.extend(pods.iter().map(|pod| owned("StatefulSet", pod)).chain([node("a", "", "")]));
    assert_eq!(remedy(&objects, "add-nodes").summary, "Add 3 nodes like a.");
}

#[test]
fn a_quota_can_refuse_the_replicas_that_follow() {
    let quota =
        object("ResourceQuota", "share", "spec: {hard: {pods: 1}}\nstatus: {used: {pods: 1}}");
    let own = vec![
        node("a", "", "unschedulable: true"),
        owned("StatefulSet", &pod("web-0", "1", "")),
        quota,
    ];
    let objects = [own, workload("StatefulSet", 2, "1", "")].concat();
    assert_doubted(&objects, "uncordon", "could not create all its pods: ResourceQuota share");
}

#[test]
fn a_rollout_under_way_needs_room_for_the_pods_that_it_has_yet_to_replace() {
    let of = |revision: &str, pod: String| {
        let label = format!("app: web, controller-revision-hash: {revision}");
        owned("StatefulSet", &pod).replace("app: web", &label)
    };
    let mut objects = workload("StatefulSet", 2, "3", "");
    objects.extend([node("a", "", ""), pod("db", "2", "nodeName: a")]);
    objects.extend([of("old", pod("web-0", "1", "nodeName: a")), of("new", pod("web-1", "3", ""))]);
    assert_eq!(remedy(&objects, "add-nodes").summary, "Add 2 nodes like a.");
}

#[test]
fn an_edit_is_in_doubt_if_the_template_has_moved_on() {
    let objects = |template| {
        let own = [node("a", "", ""), owned("StatefulSet", &pod("web-0", "5", ""))];
        [&own[..], &workload("StatefulSet", 1, "5", template)].concat()
    };
    assert!(remedy(&objects(""), "lower-request").verified);
    assert_doubted(&objects("nodeSelector: {disk: ssd}"), "lower-request", "in its nodeSelector");
}

#[test]
fn the_scheduler_may_be_slow_to_notice_that_a_repelling_pod_has_left() {
    let objects =
        [node("a", "", ""), pod("db", "1", &format!("nodeName: a, {APART}")), pod("web", "1", "")];
    assert_says(&remedy(&objects, "evict"), "about 5 minutes");
    assert!(!remedy(&full_node(&[]), "evict").notes.concat().contains("5 minutes"));
}

mod storage {
    use super::*;

    fn bound(volume: &str) -> Vec<String> {
        let claim = object(
            "PersistentVolumeClaim",
            "data",
            "spec: {volumeName: pv, accessModes: [ReadWriteOncePod]}",
        );
        let done = "shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}";
        let spec = format!("spec: {{csi: {{driver: disk, volumeHandle: pv}}, {volume}}}");
        let volume = cluster_object("PersistentVolume", "pv", &spec);
        vec![
            node("a", "topology.kubernetes.io/zone: east", ""),
            pod("web", "1", MOUNT),
            claim.replace("shop", done),
            volume,
        ]
    }

    fn pinned(key: &str) -> Vec<String> {
        let term = format!("{{matchExpressions: [{{key: {key}, operator: In, values: [west]}}]}}");
        bound(&format!("nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}"))
    }

    fn waiting(provisioner: &str) -> Vec<String> {
        let claim = "spec: {storageClassName: local, resources: {requests: {storage: 10Gi}}}";
        let class = format!("provisioner: {provisioner}\nvolumeBindingMode: WaitForFirstConsumer");
        let storage = [
            object("PersistentVolumeClaim", "data", claim),
            cluster_object("StorageClass", "local", &class),
        ];
        [[node("a", "", ""), pod("web", "1", MOUNT)], storage].concat()
    }

    #[track_caller]
    fn assert_verified(objects: &[String], kind: &str, summary: &str) {
        let remedy = remedy(objects, kind);
        assert_eq!((remedy.summary.as_str(), remedy.verified), (summary, true));
    }

    #[test]
    fn a_new_node_goes_to_the_zone_of_the_volume() {
        let summary = "Add 1 node like a, but with its zone set to west.";
        assert_verified(&pinned("topology.kubernetes.io/zone"), "add-nodes", summary);
    }

    #[test]
    fn no_new_node_stands_in_for_the_machine_that_holds_the_data() {
        for key in ["kubernetes.io/hostname", "topology.example.com/node"] {
            let all = remedies(&pinned(key));
            assert_eq!(
                all.iter().map(|it| (it.id.as_str(), it.verified)).collect_vec(),
                [("move-volume:shop/data", false)]
            );
        }
    }

    #[test]
    fn a_new_node_has_the_attach_limit_of_its_model() {
        let drivers = "spec: {drivers: [{name: disk, allocatable: {count: 0}}]}";
        let all = remedies(&[bound(""), vec![cluster_object("CSINode", "a", drivers)]].concat());
        assert_eq!(
            all.iter().map(|it| (it.id.as_str(), it.verified)).collect_vec(),
            [("attach-limit:disk", false)]
        );
    }

    #[test]
    fn a_class_that_provisions_nothing_needs_a_volume() {
        let summary = "Create a PersistentVolume of class local with 10Gi on a, for claim data.";
        assert_verified(&waiting("kubernetes.io/no-provisioner"), "add-volume", summary);
    }

    #[test]
    fn a_claim_is_released_from_a_node_that_is_gone() {
        let mut objects = waiting("disk");
        objects[2] = objects[2]
            .replace("shop", "shop, annotations: {volume.kubernetes.io/selected-node: b}");
        assert_verified(
            &objects,
            "release-claim",
            "Release claim data from b, which was selected for it.",
        );
    }

    #[test]
    fn a_holder_of_higher_priority_is_evicted_only_as_a_last_resort() {
        let holder = pod("db", "1", &format!("nodeName: a, priority: 9, {MOUNT}"));
        let evict = remedy(&[bound(""), vec![holder]].concat(), "evict");
        assert_says(&evict, "shop/db has a higher priority");
        let roomy =
            [node("a", "", ""), pod("db", "3", "nodeName: a, priority: 9"), pod("web", "3", "")];
        assert!(remedies(&roomy).iter().all(|remedy| !remedy.id.starts_with("evict")));
    }

    #[test]
    fn a_preemption_is_followed_until_the_pod_fits() {
        let holder = |name, node, rank| {
            pod(name, "1", &format!("nodeName: {node}, priority: {rank}, {MOUNT}"))
        };
        let objects = |rank| {
            let others = vec![
                node("b", "", ""),
                holder("db", "a", 0),
                holder("cache", "b", rank),
                class("low", 50),
            ];
            [bound(""), others].concat()
        };
        assert_eq!(remedy(&objects(0), "priority").more["preempts"].as_array().unwrap().len(), 2);
        assert!(remedies(&objects(99)).iter().all(|remedy| !remedy.id.starts_with("priority")));
    }

    #[test]
    fn a_broken_claim_gets_advice_with_its_risk() {
        let missing = remedy(&bound("")[..2], "fix-claim");
        assert!(missing.summary.starts_with("Create PersistentVolumeClaim data in namespace shop"));
        let lost = remedy(&bound("")[..3], "fix-claim");
        assert_eq!(
            [missing, lost].map(|it| (it.verified, it.risk)),
            [(false, Risk::Safe), (false, Risk::Destructive)]
        );
    }
}

mod family {
    use super::*;

    const FLUX: &str = "kustomize.toolkit.fluxcd.io";

    /// An agent holds the room that its controller, `web`, needs.
    fn deadlock(more: &[String]) -> Vec<String> {
        let calls = "name: app, env: [{name: CONTROLLER_URL, value: 'http://web.shop.svc:8080'}]";
        let agent =
            pod("agent", "2", "nodeName: a, restartPolicy: Never").replace("name: app", calls);
        let own = [
            node("a", "", ""),
            agent,
            owned("ReplicaSet", &pod("web-1", "2", "")),
            object("Service", "web", "spec: {selector: {app: web}}"),
        ];
        let mut objects = [&own[..], &workload("Deployment", 1, "2", ""), more].concat();
        if !more.iter().any(|it| it.starts_with("kind: Pod\n")) {
            objects.push(pod("db", "2", "nodeName: a, priority: 5000"));
        }
        objects
    }

    fn applied_by(kustomization: &str, object: &str) -> String {
        let labels = format!("{FLUX}/name: {kustomization}, {FLUX}/namespace: shop");
        object.replacen("metadata: {", &format!("metadata: {{labels: {{{labels}}}, "), 1)
    }

    #[test]
    fn it_names_the_config_map_that_holds_the_template() {
        let map = object("ConfigMap", "clouds", "data: {agents.yaml: 'kind: Pod', motd: hello}");
        let family = remedy(&deadlock(&[map]), "family");
        assert!(family.verified && !family.notes.concat().contains("bystander"), "{family:#?}");
        assert_says(
            &family,
            "`priorityClassName: web-agent` to the workers' pod template, in ConfigMap shop/clouds (agents.yaml)",
        );
    }

    #[test]
    fn it_warns_when_the_victim_is_a_bystander() {
        let started = |object: &String| {
            let day = if object.contains("name: agent") { 1 } else { 2 };
            object.replace(
                "phase: Running",
                &format!("phase: Running, startTime: '2026-01-0{day}T00:00:00Z'"),
            )
        };
        let objects = deadlock(&[pod("db", "2", "nodeName: a")]).iter().map(started).collect_vec();
        assert_says(&remedy(&objects, "family"), "a bystander rather than a worker: shop/db");
    }

    #[test]
    fn it_says_whether_a_depends_on_makes_a_cycle() {
        for (of_base, phrase) in [
            ("", "needs a dependsOn on base, which makes no cycle"),
            ("{name: apps}", "a dependsOn on it would make a cycle"),
        ] {
            let flux = |name, needs| {
                object(
                    "Kustomization",
                    name,
                    &format!("apiVersion: {FLUX}/v1\nspec: {{dependsOn: [{needs}]}}"),
                )
            };
            let mut objects = deadlock(&[
                flux("apps", ""),
                flux("base", of_base),
                applied_by("base", &class("high", 5000)),
            ]);
            let deployment =
                objects.iter_mut().find(|it| it.starts_with("kind: Deployment")).unwrap();
            *deployment = applied_by("apps", deployment);
            assert_says(&remedy(&objects, "family"), phrase);
        }
    }
}
