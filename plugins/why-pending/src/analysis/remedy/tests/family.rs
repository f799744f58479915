//! The remedy that ranks a controller above its workers.

use super::*;

const FLUX: &str = "kustomize.toolkit.fluxcd.io";

/// An agent holds the room that its controller, `web`, needs.
fn deadlock(more: &[String]) -> Vec<String> {
    let calls = "name: app, env: [{name: CONTROLLER_URL, value: 'http://web.shop.svc:8080'}]";
    let agent = pod("agent", "2", "nodeName: a, restartPolicy: Never").replace("name: app", calls);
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
    assert!(
        family.verified && !family.notes.iter().any(|note| note.contains("bystander")),
        "{family:#?}"
    );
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
        let deployment = objects.iter_mut().find(|it| it.starts_with("kind: Deployment")).unwrap();
        *deployment = applied_by("apps", deployment);
        assert_says(&remedy(&objects, "family"), phrase);
    }
}

#[test]
fn yes_alone_spares_a_system_pod_a_marked_pod_and_another_namespaces_service() {
    let is_automatic = |metadata: &str, restarts: &str| {
        let mut objects = deadlock(&[]);
        let unready = "phase: Running, conditions: [{type: Ready, status: 'False'}]";
        objects[1] = (objects[1].replace("namespace: shop", metadata))
            .replace("Never", restarts)
            .replace("phase: Running", unready);
        let analysis = crate::analysis::analyse(
            &crate::fixtures::snapshot(&objects, true),
            &Default::default(),
        );
        let mut remedies = analysis.unwrap().report.findings.into_iter().flat_map(|it| it.remedies);
        remedies.any(|remedy| remedy.detail.plan.is_automatic)
    };
    assert!(
        is_automatic("namespace: shop", "Always") && is_automatic("namespace: builds", "Never")
    );
    assert!(!is_automatic("namespace: builds", "Always"));
    assert!(!is_automatic("namespace: shop", "Always, volumes: [{name: data, emptyDir: {}}]"));
    assert!(!is_automatic("namespace: kube-system", "Never"));
    for mark in [
        "karpenter.sh/do-not-disrupt: 'true'",
        "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'",
    ] {
        assert!(!is_automatic(&format!("namespace: shop, annotations: {{{mark}}}"), "Never"));
    }
}
