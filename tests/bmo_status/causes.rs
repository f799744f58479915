//! Each cause gives its own finding, from a dump and from a real API server alike.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::metal3::layouts::{self, OPERATOR};
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::{self, Edit, item};

use super::scenes::{self, HOST_FINALIZER, PAUSED, Scene};
use super::stage::{Cluster, Report, from_dump, the, upstream, with_secrets};
use crate::run::each;

fn check(scenes: Vec<Scene>) -> Result<()> {
    let mut faults = Vec::new();
    for (index, scene) in scenes.iter().enumerate() {
        let live = Cluster::shared().stage(&scene.objects)?.report("--no-probe");
        for (source, report) in
            [("dump", from_dump(&(scene.objects)("metal"), "")), ("cluster", live)]
        {
            if !fits(scene, &report) {
                faults.push(format!(
                    "scene {index} from a {source}: wanted {:?} {:?}, got {:?} in {:#}",
                    scene.causes,
                    scene.expected,
                    report.causes("x"),
                    report.json["findings"]
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn fits(scene: &Scene, report: &Report) -> bool {
    let [risk, phrase] = scene.expected;
    report.causes("x") == scene.causes
        && report.code == Some(if report.codes("error").is_empty() { 0 } else { 3 })
        && scene.causes.first().map_or(report.codes("error warning").is_empty(), |code| {
            let finding = report.finding(code);
            finding["remedies"][0]["risk"].as_str().unwrap_or_default() == risk
                && finding.to_string().contains(phrase)
        })
}

#[test]
fn of_the_operator_and_ironic() -> Result<()> {
    check(scenes::platform())
}

#[test]
fn of_the_bmc_and_registration() -> Result<()> {
    check(scenes::access())
}

#[test]
fn of_annotations_deletions_and_waits() -> Result<()> {
    check(scenes::holds())
}

#[test]
fn of_inspection_firmware_and_images() -> Result<()> {
    check(scenes::installation())
}

#[test]
fn of_subscriptions() -> Result<()> {
    check(scenes::subscriptions())
}

fn with_hosts(objects: Vec<Value>, hosts: impl IntoIterator<Item = Value>) -> Vec<Value> {
    [objects, with_secrets(Vec::from_iter(hosts))].concat()
}

#[test]
fn a_healthy_fleet_is_quiet_in_every_layout() {
    let states = [
        "registering",
        "inspecting",
        "preparing",
        "available",
        "provisioning",
        "provisioned",
        "deprovisioning",
    ];
    let spare = host("a", "spare", "available").with(
        json!({"spec": {"online": false}, "status": {"poweredOn": false, "lastUpdated": LONG_AGO}}),
    );
    let fresh = new_host("a", "fresh").with(json!({"metadata": {"creationTimestamp": JUST_NOW}}));
    for layout in [upstream("a", []), layouts::standalone("a", ""), layouts::openshift("a")] {
        let hosts = states
            .map(|state| host("a", state, state))
            .into_iter()
            .chain([spare.clone(), fresh.clone()]);
        let report = from_dump(&with_hosts(layout, hosts), "").shows_nothing();
        assert!(
            each(&report.json["hosts"])
                .all(|host| host["causes"] == json!([]) && host["blocked"] == false)
        );
        let passed = each(&report.json["checks"])
            .filter(|check| check["result"] == "ok")
            .map(|check| &check["name"]);
        assert_eq!(
            Vec::from_iter(passed),
            ["Operator runs", "Operator's namespaces", "Ironic runs", "Ironic's login"]
        );
    }
}

#[test]
fn all_causes_come_at_once_in_the_order_in_which_they_bite_and_a_shared_one_once() {
    let stuck = |name| {
        let spec = json!({"bmc": {"credentialsName": "typo"}, "image": {"url": IMAGE}, "userData": {"name": "nothing"}});
        host("a", name, "registering").with(json!({"spec": spec}))
    };
    let mut objects = upstream("a", [stuck("x").with(annotation(PAUSED, "")), stuck("y")]);
    the(&mut objects, "Deployment", "ironic")["spec"]["replicas"] = json!(0);
    let all = [
        "ironic-unreachable",
        "host-paused",
        "bmc-secret-missing",
        "image-checksum-missing",
        "data-secret-missing",
        "image-checksum-missing",
    ];
    let report = from_dump(&objects, "").has_errors(&all);
    assert_eq!(
        report.causes("x"),
        [
            "host-paused",
            "bmc-secret-missing",
            "ironic-unreachable",
            "image-checksum-missing",
            "data-secret-missing"
        ]
    );
    assert_eq!(
        crate::run::column(&report.finding("bmc-secret-missing")["affects"], "name"),
        ["x", "y"]
    );
    let retries = each(&report.json["hosts"]).map(|host| &host["nextRetry"]["reason"]);
    assert_eq!(Vec::from_iter(retries), ["when it is unpaused", "every 10s"]);
}

#[test]
fn the_same_unready_pod_is_starting_at_first_and_stuck_later() {
    for (workload, starting, stuck) in [
        ("ironic", "ironic-starting", "ironic-unreachable"),
        (OPERATOR, "operator-starting", "operator-down"),
    ] {
        let since = |time| {
            let mut objects = with_hosts(upstream("a", []), [unready_host("a", "x")]);
            let pod = the(&mut objects, "Pod", &format!("{workload}-0"));
            pod["metadata"]["creationTimestamp"] = json!(time);
            pod["status"] = json!({"phase": "Pending", "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": time}]});
            from_dump(&objects, "")
        };
        assert_eq!(since(JUST_NOW).shows_nothing().causes("x"), [starting]);
        since("2090-01-01T11:45:00Z").has_errors(&[stuck]);
    }
}

#[test]
fn the_next_retry_follows_the_error_count_up_to_its_cap() {
    for (count, earliest, latest) in
        [(1, "12:00", "12:01"), (5, "12:15", "12:31"), (40, "16:15", "20:31")]
    {
        let failed = host("a", "x", "inspecting").with(failure("inspection error", count, "no"));
        let report = from_dump(&with_hosts(upstream("a", []), [failed]), "");
        let retry = &report.json["hosts"][0]["nextRetry"];
        assert_eq!(
            [&retry["earliest"], &retry["latest"]],
            [earliest, latest].map(|time| json!(format!("2090-01-01T{time}:00Z"))).each_ref()
        );
    }
}

#[test]
fn an_operator_that_is_absent_or_looks_elsewhere_is_named() {
    from_dump(&with_hosts(Vec::new(), [host("a", "x", "available")]), "")
        .has_errors(&["operator-down"])
        .says("operator-down", "no operator");
    let report = from_dump(
        &with_hosts(upstream("a", []), [new_host("b", "x"), host("a", "y", "available")]),
        "",
    );
    let report = report
        .has_errors(&["namespace-not-watched"])
        .says("namespace-not-watched", "watches only a");
    assert_eq!((report.causes("x"), report.causes("y")), (vec!["namespace-not-watched"], vec![]));
}

#[test]
fn the_standalone_operators_resource_and_service_are_followed() {
    let changed = |kind, change: Value| {
        let mut objects = with_hosts(layouts::standalone("a", ""), [host("a", "x", "available")]);
        the(&mut objects, kind, "ironic").merge(change);
        from_dump(&objects, "").has_errors(&["ironic-unreachable"])
    };
    let failed = condition("Ready", "False", "DeploymentFailed", "secret lacks a label");
    changed("Ironic", json!({"status": {"conditions": [failed]}}))
        .says("ironic-unreachable", "secret lacks a label");
    let mut edited = with_hosts(layouts::standalone("a", ""), [host("a", "x", "available")]);
    the(&mut edited, "Ironic", "ironic")["metadata"]["generation"] = json!(2);
    from_dump(&edited, "").shows_nothing().says("ironic-starting", "has not seen 2");
    from_dump(&with_hosts(edited, [unready_host("a", "y")]), "")
        .has_errors(&["ironic-unreachable"]);
    let mut without_login = with_hosts(layouts::standalone("a", ""), [host("a", "x", "available")]);
    without_login.retain(|object| objects::name(object) != "ironic-service-x7k2p");
    from_dump(&without_login, "")
        .has_errors(&["ironic-unauthorized"])
        .says("ironic-unauthorized", "x7k2p is missing");
    changed("Ironic", json!({"metadata": {"name": "other"}}))
        .says("ironic-unreachable", "IRONIC_NAME names Ironic a/ironic");
    changed("Service", json!({"spec": {"ports": [{"port": 80}]}}))
        .says("ironic-unreachable", "no port 443");
    changed("Service", json!({"spec": {"selector": {"app": "typo"}}}))
        .says("ironic-unreachable", "selects app=typo");
}

#[test]
fn a_terminating_namespace_keeps_a_ramdisk_image_from_coming_back() {
    let mut objects = with_hosts(
        layouts::openshift("a"),
        [host("a", "x", "deprovisioning").with(deletion(HOST_FINALIZER))],
    );
    objects.push(objects::namespace("a").with(deletion("kubernetes")));
    let code = "preprovisioning-image-not-ready";
    from_dump(&objects, "")
        .has_errors(&[code, "deletion-blocked"])
        .says(code, "Terminating")
        .says("deletion-blocked", "Never remove");
}

#[test]
fn definitions_that_lack_the_operators_fields_are_outdated() {
    let with_status = |fields: Value| {
        let sections = json!({"spec": {"x-kubernetes-preserve-unknown-fields": true}, "status": {"properties": fields}});
        let versions =
            json!([{"name": "v1alpha1", "schema": {"openAPIV3Schema": {"properties": sections}}}]);
        let definition = item(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            "baremetalhosts.metal3.io",
        );
        from_dump(
            &with_hosts(
                upstream("a", [definition.with(json!({"spec": {"versions": versions}}))]),
                [host("a", "x", "available")],
            ),
            "",
        )
    };
    with_status(json!({"poweredOn": {}}))
        .has_errors(&["crds-outdated"])
        .says("crds-outdated", "lacks status.conditions");
    with_status(json!({"poweredOn": {}, "conditions": {}})).shows_nothing();
}

#[test]
fn what_a_dump_lacks_is_unknown_and_not_missing() {
    let lone = super::stage::dump(&[
        host("a", "x", "provisioning").with(json!({"spec": {"userData": {"name": "data"}}}))
    ]);
    let ran = crate::run::Run::feed(&mut super::stage::alone("--from - -o json"), &lone);
    Report::new(ran).shows_nothing().could_not_check("Secrets").could_not_check("Deployments");
}

#[test]
fn a_named_host_gets_its_path_and_timeline_and_an_unknown_name_fails() -> Result<()> {
    let site = Cluster::shared().stage(|namespace| {
        let history = json!({"operationHistory": {"inspect": {"start": LONG_AGO}}, "errorCount": 3});
        let event = json!({
            "involvedObject": {"kind": "BareMetalHost", "namespace": namespace, "name": "x"},
            "reason": "InspectionError", "message": "timeout reached while inspecting the node", "lastTimestamp": "2090-01-01T07:00:00Z",
        });
        let hosts = [host(namespace, "x", "inspecting").with(json!({"status": history})), host(namespace, "y", "available")];
        with_hosts(upstream(namespace, [item("v1", "Event", namespace, "x.1").with(event)]), hosts)
    })?;
    site.run("bmh/x --no-probe")
        .exits(3)
        .says("registering > [inspecting] > preparing > available > provisioning > provisioned")
        .says("2090-01-01T06:00:00Z host inspection began 2090-01-01T07:00:00Z event InspectionError: timeout")
        .says("The ramdisk on");
    let ran = site.run("y typo --no-probe -o json").exits(1);
    assert!(ran.stderr.contains("there is no BareMetalHost typo"), "{ran:?}");
    assert_eq!(crate::run::column(&ran.json()["hosts"], "name"), ["y"]);
    assert_eq!(site.run("--no-probe -o name").stdout, "baremetalhost.metal3.io/x\n");
    Ok(())
}

#[test]
fn naming_one_host_does_not_hide_what_a_shared_remedy_does_to_another() {
    let mut objects = with_hosts(
        upstream("a", []),
        [
            host("a", "x", "provisioned"),
            host("a", "y", "provisioned").with(deletion(HOST_FINALIZER)),
        ],
    );
    the(&mut objects, "Deployment", OPERATOR)["spec"]["replicas"] = json!(0);
    let report = from_dump(&objects, "x").has_errors(&["operator-down"]);
    assert_eq!(report.finding("operator-down")["remedies"][0]["risk"], "destructive");
    report.says(
        "operator-down",
        "Once nothing blocks a/y, the operator will power off, and erase the disks.",
    );
}
