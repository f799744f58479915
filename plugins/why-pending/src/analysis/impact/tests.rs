//! Who stops, and what that costs, for a remedy, a drain and a manifest.

use itertools::Itertools;
use serde_json::{Value, json};
use unstuck_core::report::Risk;

use crate::analysis::analyse;
use crate::fixtures::{
    budget, cluster_object, deployed, job, node, owned, pod, ready, report, snapshot,
    with_metadata, workload,
};
use crate::kinds;
use crate::query::{Query, Question};
use crate::report::{Remedy, Report};

const CACHE: &str = "volumes: [{name: cache, emptyDir: {}}]";

fn nodes(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| node(name, "", "")).collect()
}

/// The Deployment `web`, with this many Pending pods.
fn stuck(replicas: usize, cpu: &str) -> Vec<String> {
    let pods = (0..replicas).map(|it| owned("ReplicaSet", &pod(&format!("web-{it}"), cpu, "")));
    workload("Deployment", replicas, cpu, "").into_iter().chain(pods).collect()
}

#[track_caller]
fn remedy(objects: &[Vec<String>], kind: &str) -> Remedy {
    let all = report(&objects.concat(), true).findings.remove(0).remedies;
    let found = all.iter().find(|remedy| remedy.id.starts_with(kind));
    found.unwrap_or_else(|| panic!("no {kind} in {all:#?}")).clone()
}

/// Each pod as its name, how it stops, whether it returns, and the fewest ready replicas.
fn gist(impact: &Value) -> Vec<String> {
    let entries = impact.as_array().unwrap().iter();
    let each = entries.map(|it| {
        ["name", "how", "returns", "readyAfter"].map(|field| &it[field]).iter().join(" ")
    });
    each.map(|line| line.replace('"', "")).sorted().collect()
}

fn summary(remedy: &Remedy) -> String {
    serde_json::json!(remedy)["impactSummary"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
        .join(" ")
}

fn ask(question: Question, objects: &[Vec<String>]) -> Report {
    let query = Query { question, ..Query::default() };
    analyse(&snapshot(&objects.concat(), true), &query).unwrap().report
}

fn drain_a(objects: &[Vec<String>]) -> Report {
    let objects = [&[nodes(&["a", "b"])], objects].concat();
    ask(Question::Without(vec!["a".parse().unwrap()]), &objects)
}

fn codes(report: &Report) -> String {
    report.findings.iter().map(|finding| finding.code.as_str()).sorted().join(" ")
}

#[test]
fn the_victims_of_every_replica_count() {
    let cluster = [
        nodes(&["a", "b"]),
        deployed("cache", "3", &["a"], ""),
        deployed("db", "3", &["b"], ""),
        vec![budget("db", 1, 0)],
    ];
    let one = remedy(&[&cluster[..], &[stuck(1, "3")]].concat(), "priority");
    assert!(one.verified, "{one:#?}");
    assert_eq!(gist(&serde_json::json!(one)["impact"]), ["cache-1 preempted no 0"]);

    let two = remedy(&[&cluster[..], &[stuck(2, "3")]].concat(), "priority");
    assert_eq!(
        gist(&serde_json::json!(two)["impact"]),
        ["cache-1 preempted no 0", "db-1 preempted no 0"]
    );
    let expected = json!({"name": "db", "disruptionsAllowed": 0, "exceeded": true});
    assert_eq!(serde_json::json!(two)["impact"][0]["budget"], expected);
    assert!(!two.verified && two.commands.is_empty(), "{two:#?}");
    assert!(summary(&two).starts_with("PodDisruptionBudget shop/db, which allows 0"), "{two:#?}");
}

#[test]
fn every_tie_counts() {
    let objects = [
        nodes(&["a", "b"]),
        deployed("cache", "3", &["a"], ""),
        deployed("db", "3", &["b"], ""),
        stuck(1, "3"),
    ];
    let remedy = remedy(&objects, "priority");
    assert_eq!(
        gist(&serde_json::json!(remedy)["impact"]),
        ["cache-1 preempted no 0", "db-1 preempted no 0"]
    );
    assert!(summary(&remedy).contains("can preempt 1 of shop/cache-1, shop/db-1"), "{remedy:#?}");
}

#[test]
fn a_new_node_is_not_blamed_for_a_preemption_that_is_due_anyway() {
    let due = vec![pod("vip-1", "3", "priority: 9"), pod("vip-2", "3", "priority: 9")];
    let objects = [nodes(&["a", "b"]), deployed("db", "3", &["a", "b"], ""), stuck(1, "3"), due];
    assert_eq!(serde_json::json!(remedy(&objects, "add-nodes"))["impact"], json!([]));
}

#[test]
fn a_pod_that_is_stopped_preempts_in_its_turn() {
    let objects = [deployed("api", "3", &["a"], "priority: 9"), deployed("batch", "3", &["b"], "")];
    let report = drain_a(&objects);
    assert_eq!(gist(&json!(report.body.impact)), ["api-1 evicted yes 0", "batch-1 preempted no 0"]);
    assert!(codes(&report).contains("would-preempt"));
}

#[test]
fn a_rollout_replaces_the_running_pods_at_its_own_pace() {
    let applied = |strategy: &str| {
        let manifest = workload("Deployment", 2, "500m", "").remove(0);
        let manifest = manifest.replace("spec: {replicas", &format!("spec: {{{strategy}replicas"));
        let manifests = unstuck_dump::from_text(&manifest, &kinds::IN_MANIFESTS, true).unwrap();
        let objects = [nodes(&["a"]), deployed("web", "1", &["a", "a"], "")];
        ask(Question::Manifests(Box::new(manifests)), &objects).body
    };
    assert_eq!(gist(&json!(applied("").impact)), ["web-1 replaced yes 2", "web-2 replaced yes 2"]);
    let recreated = applied("strategy: {type: Recreate}, ");
    assert_eq!(recreated.impact_summary[0], "Deployment shop/web goes to 0 of 2 ready.");
}

#[test]
fn the_pods_of_a_workload_that_shrinks_do_not_all_return() {
    for (replicas, returns) in [(0, "no"), (1, "maybe")] {
        let manifest = workload("Deployment", replicas, "1", "").remove(0);
        let manifests = unstuck_dump::from_text(&manifest, &kinds::IN_MANIFESTS, true).unwrap();
        let objects = [nodes(&["a"]), deployed("web", "1", &["a", "a"], "")];
        let report = ask(Question::Manifests(Box::new(manifests)), &objects);
        assert_eq!(json!(report.body.impact)[0]["returns"], returns);
    }
}

#[test]
fn a_manifest_names_every_pod_that_it_could_preempt() {
    let manifest = workload("Deployment", 1, "3", "priorityClassName: high").remove(0);
    let manifests = unstuck_dump::from_text(&manifest, &kinds::IN_MANIFESTS, true).unwrap();
    let objects = [
        nodes(&["a", "b"]),
        vec![cluster_object("PriorityClass", "high", "value: 9")],
        deployed("cache", "3", &["a"], ""),
        deployed("db", "3", &["b"], ""),
    ];
    let report = ask(Question::Manifests(Box::new(manifests)), &objects);
    assert_eq!(gist(&json!(report.body.impact)), ["cache-1 preempted no 0", "db-1 preempted no 0"]);
    assert_eq!(codes(&report), "would-preempt");
    assert_eq!(report.findings[0].affects.len(), 2);
}

#[test]
fn a_job_comes_back_only_within_its_limit_and_policy() {
    let on_disruption = |action: &str| {
        format!(
            "podFailurePolicy: {{rules: [{{action: {action}, onPodConditions: [{{type: DisruptionTarget}}]}}]}}"
        )
    };
    let on_exit = "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [0, 143]}}]}";
    for (spec, returns) in [
        (String::new(), "yes"),
        ("backoffLimit: 1".into(), "yes"),
        ("backoffLimit: 0".into(), "no"),
        ("backoffLimitPerIndex: 0".into(), "no"),
        (format!("backoffLimit: 0, {}", on_disruption("Ignore")), "yes"),
        (on_disruption("FailJob"), "no"),
        (on_exit.into(), "maybe"),
    ] {
        let report = drain_a(&[job("etl", "1", &["a"], &spec)]);
        assert_eq!(json!(report.body.impact)[0]["returns"], returns, "{spec}");
        assert_eq!(codes(&report), if returns == "yes" { "" } else { "job-fails" }, "{spec}");
    }
}

#[test]
fn a_job_can_lose_the_replacement_of_its_pod_too() {
    let risk = |replicas| {
        let objects =
            [nodes(&["a"]), job("etl", "3", &["a"], "backoffLimit: 1"), stuck(replicas, "2")];
        remedy(&objects, "priority").risk
    };
    assert_eq!([risk(1), risk(2)], [Risk::Disruptive, Risk::Destructive]);
}

#[test]
fn an_index_that_fails_leaves_the_other_pods_their_room() {
    let drained = |more: &str| {
        let indexed = job(
            "etl",
            "3",
            &["a", "b"],
            &format!("completions: 2, backoffLimitPerIndex: 0, {more}"),
        );
        drain_a(&[indexed, deployed("api", "1", &["a", "b"], "")])
    };
    assert_eq!(codes(&drained("")), "job-fails pod-stranded");
    assert_eq!(codes(&drained("maxFailedIndexes: 0")), "job-fails");
}

#[test]
fn a_work_queue_starts_no_pod_once_one_has_succeeded() {
    let mut objects = job("etl", "1", &["a"], "");
    objects[1].push_str("status: {succeeded: 1}\n");
    let report = drain_a(&[objects]);
    assert_eq!(gist(&json!(report.body.impact)), ["etl-1 evicted no 0"]);
    assert_eq!(codes(&report), "pod-not-recreated");
}

#[test]
fn a_job_that_fails_stops_its_other_pods() {
    let impact =
        |nodes| gist(&json!(drain_a(&[job("etl", "1", nodes, "backoffLimit: 1")]).body.impact));
    assert_eq!(impact(&["a", "b"]), ["etl-1 evicted yes 1"]);
    assert_eq!(
        impact(&["a", "a", "b"]),
        ["etl-1 evicted no 0", "etl-2 evicted no 0", "etl-3 evicted no 0"]
    );
}

#[test]
fn a_job_that_fails_goes_past_its_budget_and_needs_no_room() {
    let report = drain_a(&[
        job("etl", "2", &["a", "b"], "backoffLimit: 0"),
        vec![budget("etl", 2, 1)],
        deployed("api", "1", &["a", "b"], ""),
        deployed("db", "1", &["b"], ""),
    ]);
    assert_eq!(codes(&report), "job-fails");
    assert_eq!(json!(report.body.impact)[0]["budget"]["exceeded"], true);
}

#[test]
fn of_two_pods_with_room_for_one_neither_is_sure_to_return() {
    let report = drain_a(&[deployed("api", "2", &["a", "b"], ""), deployed("db", "2", &["a"], "")]);
    assert_eq!(gist(&json!(report.body.impact)), ["api-1 evicted maybe 1", "db-1 evicted maybe 0"]);
    assert!(report.fails(false));
}

/// The Deployment keeps it until a new pod is ready, and the scheduler gives it the victim's room.
#[test]
fn the_pending_pod_of_the_old_template_competes_with_its_successor() {
    let polite = stuck(1, "3").into_iter().map(|it| match it.starts_with("kind: Pod") {
        true => it.replace("spec: {", "spec: {priority: 500, preemptionPolicy: Never, "),
        false => it,
    });
    let low = vec![cluster_object("PriorityClass", "low", "value: 50")];
    let objects = [nodes(&["a"]), deployed("db", "3", &["a"], ""), polite.collect(), low];
    assert!(!remedy(&objects, "priority").verified);
}

#[test]
fn a_bare_pod_preempts_nobody_as_it_does_not_come_back() {
    let report = drain_a(&[
        vec![ready("bare", "3", "a", 1, "priority: 9")],
        deployed("api", "3", &["b"], ""),
    ]);
    assert_eq!(codes(&report), "pod-not-recreated");
}

#[test]
fn the_pods_that_a_stopped_pod_owns_go_with_it() {
    let owner = "ownerReferences: [{apiVersion: v1, kind: Pod, name: driver}]";
    let objects = vec![
        ready("driver", "1", "a", 1, ""),
        with_metadata(owner, &ready("executor", "1", "b", 2, "")),
    ];
    let impact = json!(drain_a(&[objects]).body.impact);
    assert_eq!(gist(&impact), ["driver evicted no 0", "executor evicted no 0"]);
}

#[test]
fn what_is_lost_for_good_is_destructive() {
    let evicting = |blocker| remedy(&[nodes(&["a"]), blocker, stuck(1, "3")], "evict");
    let restarted = evicting(deployed("cache", "3", &["a"], ""));
    assert_eq!(restarted.risk, Risk::Disruptive);
    let doubt = "But the replacement of shop/cache-1 could take the room first.";
    assert!(restarted.notes.iter().any(|note| **note == *doubt), "{restarted:#?}");
    for (blocker, phrase) in [
        (
            vec![ready("bare", "3", "a", 1, "")],
            "shop/bare has no controller and will not come back",
        ),
        (
            job("etl", "3", &["a"], "backoffLimit: 0"),
            "Job shop/etl fails for good, as its backoffLimit is 0",
        ),
        (
            deployed("cache", "3", &["a"], CACHE),
            "shop/cache-1 loses the data in its emptyDir cache",
        ),
    ] {
        let remedy = evicting(blocker);
        assert!(
            remedy.risk == Risk::Destructive && summary(&remedy).starts_with(phrase),
            "{remedy:#?}"
        );
    }
}

#[test]
fn an_eviction_is_printed_as_one() {
    let remedy =
        remedy(&[nodes(&["a"]), deployed("cache", "3", &["a"], ""), stuck(1, "3")], "evict");
    let [command] = &remedy.commands[..] else { panic!("{remedy:#?}") };
    assert!(
        command.contains("/namespaces/shop/pods/cache-1/eviction") && !command.contains("delete ")
    );
}

#[test]
fn an_empty_dir_in_memory_or_of_a_sidecar_is_no_lost_data() {
    let mount = "volumeMounts: [{name: cache, mountPath: /cache}]";
    let drained = |volumes: &str, old: &str, new: String| {
        let objects = deployed("web", "1", &["a", "b"], volumes);
        let report = drain_a(&[objects.iter().map(|it| it.replace(old, &new)).collect()]);
        assert!(report.body.drain_command.as_ref().unwrap().ends_with("--delete-emptydir-data"));
        codes(&report)
    };
    let in_app = format!("name: app, {mount},");
    assert_eq!(drained(CACHE, "name: app,", in_app.clone()), "local-data-lost");
    assert_eq!(drained(&CACHE.replace("{}", "{medium: Memory}"), "name: app,", in_app), "");
    let proxy = format!("containers: [{{name: istio-proxy, {mount}}}, ");
    assert_eq!(drained(CACHE, "containers: [", proxy), "");
    let second = format!("containers: [{{name: jnlp}}, {{name: build-agent, {mount}}}, ");
    assert_eq!(drained(CACHE, "containers: [", second), "local-data-lost");
    let native =
        format!("initContainers: [{{name: tail, restartPolicy: Always, {mount}}}], containers: [");
    assert_eq!(drained(CACHE, "containers: [", native), "");
}

#[test]
fn a_drain_has_one_warning_for_each_kind_of_loss() {
    let mark = "annotations: {karpenter.sh/do-not-disrupt: 'true'}";
    let report = drain_a(&[
        deployed("login", "100m", &["a", "a"], ""),
        deployed("search", "100m", &["a"], ""),
        job("etl", "100m", &["a"], "backoffLimit: 0"),
        vec![
            ready("debug", "100m", "a", 1, ""),
            with_metadata(mark, &ready("train", "100m", "a", 1, "")),
        ],
        vec![owned("DaemonSet", &ready("logs-1", "100m", "a", 1, CACHE))],
    ]);
    let expected = "job-fails pod-marked-do-not-disrupt pod-not-recreated workload-unavailable";
    assert_eq!(codes(&report), expected);
    assert!(!report.fails(false) && report.fails(true));
    assert_eq!(report.body.drain_command.unwrap(), "kubectl drain a --ignore-daemonsets --force");
}

#[test]
fn a_budget_keeps_a_drain_from_taking_all_replicas_at_once() {
    let report = drain_a(&[deployed("login", "1", &["a", "a"], ""), vec![budget("login", 2, 1)]]);
    assert_eq!(
        gist(&json!(report.body.impact)),
        ["login-1 evicted yes 1", "login-2 evicted yes 1"]
    );
    assert_eq!(codes(&report), "");
}

#[test]
fn the_drained_node_is_no_near_miss() {
    let report = drain_a(&[deployed("api", "3", &["a", "b"], "")]);
    let misses = &json!(report.body.pods)[0]["nearestMisses"];
    assert!(misses.as_array().unwrap().iter().all(|miss| miss["node"] == "b"), "{misses}");
    assert!(report.findings[0].message.contains("cpu"), "{}", report.findings[0].message);
}
