//! Cluster API's Machines on a real API server: each cause, beside a near miss that is healthy.

use std::sync::LazyLock;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::machines::{self, *};
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::scenes::{HOST_FINALIZER, PAUSED, REFUSED_LOGIN};
use super::stage::{Cluster, Report, Site, from_dump, the, upstream, with_secrets};
use crate::run::column;

const REUSE: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
const CONSUMER: (&str, &str) = ("Metal3Machine", "m-infra");

pub fn serving(version: &str) -> Result<Cluster> {
    let cluster = Cluster::on(ControlPlane::builder().scheduler(false).start()?)?;
    machines::install(&cluster.plane, version)?;
    Ok(cluster)
}

fn shared() -> &'static Cluster {
    static SHARED: LazyLock<Cluster> = LazyLock::new(|| {
        let plane = ControlPlane::builder().scheduler(false).start_shared();
        let cluster = plane.and_then(Cluster::on).expect("a control plane with Metal3's kinds");
        machines::install(&cluster.plane, "v1beta2").expect("Cluster API's kinds");
        cluster
    });
    &SHARED
}

/// The Machine `m`, which has no host yet, and `more`.
fn waiting(namespace: &str, more: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let own = [
        cluster(namespace),
        machine(namespace, "m"),
        of_provider("Metal3Machine", namespace, "m-infra"),
    ];
    with_secrets(upstream(namespace, own.into_iter().chain(more)))
}

/// The Machine `m`, which has been given the host `x`.
fn holding(namespace: &str, state: &str) -> Vec<Value> {
    let objects = waiting(namespace, [taken_host(namespace, "x", state, CONSUMER)]);
    changed(objects, "Metal3Machine", "m-infra", given(namespace, "x"))
}

fn changed(mut objects: Vec<Value>, kind: &str, name: &str, change: Value) -> Vec<Value> {
    the(&mut objects, kind, name).merge(change);
    objects
}

fn staged(objects: impl FnOnce(&str) -> Vec<Value>) -> Result<Site<'static>> {
    shared().stage(objects)
}

fn report(objects: impl FnOnce(&str) -> Vec<Value>) -> Result<Report> {
    Ok(staged(objects)?.report("--no-probe machine/m"))
}

fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

fn selecting(objects: Vec<Value>, selector: Value) -> Vec<Value> {
    changed(objects, "Metal3Machine", "m-infra", json!({"spec": {"hostSelector": selector}}))
}

fn long_ago() -> Value {
    json!({"status": {"lastUpdated": LONG_AGO}})
}

#[test]
fn a_machine_is_followed_to_the_causes_of_its_host() -> Result<()> {
    let site = staged(|namespace| {
        let lacking = json!({"spec": {"userData": {"name": "gone"}}});
        let mut objects =
            changed(holding(namespace, "provisioning"), "BareMetalHost", "x", lacking);
        objects.extend(with_secrets(vec![
            host(namespace, "other", "available").with(annotation(PAUSED, "")),
        ]));
        objects
    })?;
    let named = site.report("--no-probe machine/m").has_errors(&["data-secret-missing"]);
    assert_eq!(named.causes("m"), ["data-secret-missing"]);
    assert_eq!(column(&named.json["hosts"], "name"), ["x"]);
    let all = site.report("--no-probe");
    assert_eq!(column(&all.finding("data-secret-missing")["affects"], "name"), ["x", "m"]);
    assert_eq!(all.finding("host-paused")["affects"], json!([]));
    site.run("--no-probe").exits(3).says("CONSUMER").says("MACHINE");
    assert!(site.run("--no-probe -o name").stdout.contains("machine.cluster.x-k8s.io/m\n"));
    let typo = site.run("--no-probe machine/typo").exits(1).says("Nothing matches");
    assert!(typo.stderr.contains("there is no Machine typo"), "{typo:?}");

    report(|namespace| holding(namespace, "provisioning"))?.shows_nothing();
    report(|namespace| changed(holding(namespace, "provisioned"), "Machine", "m", joined()))?
        .shows_nothing();
    Ok(())
}

#[test]
fn each_test_of_the_provider_removes_a_host_from_the_funnel() -> Result<()> {
    let hosts = |namespace: &str| {
        let fit = |name, state| host(namespace, name, state).with(labels(json!({"rack": "a"})));
        vec![
            host(namespace, "unlabelled", "available"),
            taken_host(namespace, "taken", "provisioned", ("Metal3Machine", "other"))
                .with(labels(json!({"rack": "a"}))),
            fit("kept", "available").with(labels(json!({REUSE: "md-others"}))),
            fit("deleted", "available").with(deletion(HOST_FINALIZER)),
            fit("failed", "available").with(failure("registration error", 1, REFUSED_LOGIN)),
            fit("paused", "available").with(annotation(PAUSED, "")),
            fit("unhealthy", "available").with(annotation("capm3.metal3.io/unhealthy", "")),
            fit("in-use", "provisioned"),
        ]
    };
    let in_rack = |namespace: &str, hosts: Vec<Value>| {
        selecting(waiting(namespace, hosts), json!({"matchLabels": {"rack": "a"}}))
    };
    let site = staged(|namespace| in_rack(namespace, hosts(namespace)))?;
    let found = site.report("--no-probe machine/m");
    let tests = [
        "hostSelector",
        "consumerRef",
        "nodeReuse",
        "deletion",
        "errors",
        "paused",
        "unhealthy",
        "state",
    ];
    let steps = tests
        .iter()
        .zip((0..8).rev())
        .map(|(test, left)| json!({"test": test, "removed": 1, "left": left}));
    assert_eq!(found.json["machines"][0]["funnel"], Value::from_iter(steps));
    found.says("no-available-host", "/unhealthy, which is marked unhealthy");
    site.run("--no-probe machine/m").exits(3).says("8 hosts").says("0 left after state");

    let with_one_more = |namespace: &str| {
        let free = host(namespace, "free", "available").with(labels(json!({"rack": "a"})));
        in_rack(namespace, [hosts(namespace), vec![free]].concat())
    };
    assert!(report(with_one_more)?.causes("m").is_empty());
    Ok(())
}

#[test]
fn a_host_in_another_namespace_is_the_nearest_miss() {
    let report = from_dump(&waiting("a", [host("b", "x", "available")]), "machine/m");
    assert_eq!(
        report.json["machines"][0]["funnel"],
        json!([{"test": "namespace", "removed": 1, "left": 0}])
    );
    report.says("no-available-host", "b/x, which is in another namespace");
}

#[test]
fn a_selector_has_the_operators_of_the_provider() -> Result<()> {
    let with = |operator: &str, values: &[&str]| {
        report(|namespace| {
            let host = host(namespace, "x", "available").with(labels(json!({"disks": "4"})));
            selecting(
                waiting(namespace, [host]),
                json!({"matchExpressions": [{"key": "disks", "operator": operator, "values": values}]}),
            )
        })
    };
    with("gt", &["3"])?.shows_nothing();
    with("In", &["4"])?.shows_nothing();
    with("!=", &["4"])?.has_errors(&["no-available-host"]).says("no-available-host", "(it has 4)");
    with("DoesNotExist", &[])?
        .has_errors(&["no-available-host"])
        .says("no-available-host", "cannot use");
    Ok(())
}

#[test]
fn a_host_that_is_on_its_way_is_waited_for_unless_it_is_stuck() -> Result<()> {
    report(|namespace| waiting(namespace, [host(namespace, "x", "inspecting")]))?
        .shows_nothing()
        .says("no-available-host", "Wait until");
    let stuck = report(|namespace| {
        waiting(
            namespace,
            [host(namespace, "x", "registering").with(failure(
                "registration error",
                1,
                REFUSED_LOGIN,
            ))],
        )
    })?;
    assert!(stuck.causes("m").contains(&"bmc-unauthorized") && stuck.code == Some(3));
    assert_eq!(stuck.finding("bmc-unauthorized")["remedies"][0]["risk"], "destructive");
    report(|namespace| waiting(namespace, []))?
        .has_errors(&["no-available-host"])
        .says("no-available-host", "there is none");
    Ok(())
}

#[test]
fn a_host_that_is_kept_for_reuse_is_waited_for_though_another_is_free() -> Result<()> {
    let kept_for = |owner: &str| {
        report(|namespace| {
            let kept =
                host(namespace, "kept", "deprovisioning").with(labels(json!({REUSE: owner})));
            waiting(namespace, [kept, host(namespace, "free", "available")])
        })
    };
    kept_for("md-workers")?.shows_nothing().says("no-available-host", "takes no other host");
    assert!(kept_for("md-others")?.causes("m").is_empty());
    Ok(())
}

/// A further Machine, with its Metal3Machine.
fn another(name: &str, change: Value) -> [Value; 2] {
    [machine("a", name).with(change), of_provider("Metal3Machine", "a", &format!("{name}-infra"))]
}

#[test]
fn only_a_host_that_will_be_available_is_waited_for_and_only_by_one_machine() {
    let code = "no-available-host";
    let with = |host: Value, more: &[Value]| from_dump(&waiting("a", [&[host], more].concat()), "");
    let image = || json!({"spec": {"online": true, "image": {"url": "http://example.com/a.raw", "checksum": "0"}}});
    let crowded = with(host("a", "x", "inspecting"), &another("n", json!({})));
    crowded.has_errors(&[code]);
    for state in ["inspecting", "provisioning"] {
        with(host("a", "x", state).with(image()), &[]).has_errors(&[code]);
    }
    let kept = host("a", "x", "provisioned").with(labels(json!({REUSE: "md-workers"})));
    with(kept, &[host("a", "free", "available")])
        .has_errors(&[code])
        .says(code, "remove its label");

    let taken = || taken_host("a", "x", "provisioned", ("Metal3Machine", "old-infra"));
    with(taken(), &another("old", joined())).has_errors(&[code]);
    let leaving = joined().with(json!({"metadata": {"deletionTimestamp": JUST_NOW}}));
    with(taken(), &another("old", leaving)).shows_nothing().says(code, "Wait until");

    let idle = |consumer| taken_host("a", "x", "available", consumer);
    with(idle(("Metal3Machine", "gone")), &[]).says(code, "Metal3Machine gone does not exist");
    let held = idle(("Cluster", "workload")).with(labels(json!({REUSE: "md-others"})));
    with(held, &[]).says(code, "remove its spec.consumerRef and its label");
}

#[test]
fn a_machine_and_its_host_must_agree() {
    let running = || changed(holding("a", "provisioned"), "Machine", "m", joined());
    let code = "machine-host-missing";
    let other = json!({"spec": {"consumerRef": {"name": "other"}}});
    from_dump(&changed(running(), "BareMetalHost", "x", other), "machine/m")
        .has_errors(&[code])
        .says(code, "now belongs to Metal3Machine other");
    let gone =
        json!({"status": {"conditions": [condition("NodeHealthy", "False", "NodeDeleted", "")]}});
    assert_eq!(
        from_dump(&changed(running(), "Machine", "m", gone), "").causes("m"),
        ["node-missing"]
    );

    let mut objects =
        changed(holding("a", "provisioning"), "BareMetalHost", "x", annotation(PAUSED, ""));
    objects.retain(|object| object["kind"] != "Metal3Machine");
    assert!(from_dump(&objects, "machine/m").causes("m").contains(&"host-paused"));
}

#[test]
fn the_host_is_not_blamed_for_a_drain_or_for_its_paused_cluster() {
    let refused = failure("power management error", 1, REFUSED_LOGIN).with(long_ago());
    let objects = changed(holding("a", "provisioned"), "BareMetalHost", "x", refused);
    let draining = joined().with(deletion("machine.cluster.x-k8s.io"));
    assert_eq!(
        from_dump(&changed(objects, "Machine", "m", draining), "").causes("m"),
        ["machine-stalled"]
    );

    let objects = changed(holding("a", "provisioned"), "Machine", "m", joined());
    let objects = changed(objects, "BareMetalHost", "x", annotation(PAUSED, "metal3.io/capm3"));
    let paused =
        from_dump(&changed(objects, "Cluster", "workload", json!({"spec": {"paused": true}})), "");
    assert!(!paused.finding("host-paused").to_string().contains("--remedy"));
    paused.says("host-paused", "Ask whoever paused Cluster a/workload");
}

#[test]
fn a_wait_counts_from_when_the_last_one_ended() {
    let met = |kind| {
        let condition =
            condition(kind, "True", "", "").with(json!({"lastTransitionTime": JUST_NOW}));
        json!({"status": {"conditions": [condition]}})
    };
    let free = || waiting("a", [host("a", "x", "available").with(long_ago())]);
    from_dump(&changed(free(), "Machine", "m", met("BootstrapConfigReady")), "").shows_nothing();
    let objects =
        changed(free(), "Machine", "m", json!({"spec": {"bootstrap": {"dataSecretName": ""}}}));
    from_dump(&changed(objects, "Cluster", "workload", met("ControlPlaneInitialized")), "")
        .shows_nothing();
}

#[test]
fn no_step_takes_a_host_that_is_in_use() -> Result<()> {
    let found = report(|namespace| {
        selecting(
            waiting(namespace, [host(namespace, "x", "provisioned")]),
            json!({"matchLabels": {"rack": "a"}}),
        )
    })?;
    let steps = column(&found.finding("no-available-host")["remedies"], "summary");
    assert!(steps.len() == 1 && steps[0].starts_with("Add a host"), "{steps:?}");
    Ok(())
}

#[test]
fn a_paused_or_unready_cluster_holds_its_machines() -> Result<()> {
    let with = |kind, name, change| {
        report(|namespace| {
            changed(waiting(namespace, [host(namespace, "x", "available")]), kind, name, change)
        })
    };
    with("Cluster", "workload", json!({"spec": {"paused": true}}))?
        .has_errors(&["machine-paused"])
        .says("machine-paused", "both management clusters");
    with("Metal3Machine", "m-infra", annotation("cluster.x-k8s.io/paused", ""))?
        .has_errors(&["machine-paused"]);
    with(
        "Cluster",
        "workload",
        json!({"status": {"initialization": {"infrastructureProvisioned": false}}}),
    )?
    .has_errors(&["cluster-not-ready"]);
    with("Machine", "m", json!({"spec": {"clusterName": "typo"}}))?
        .has_errors(&["cluster-not-ready"])
        .says("cluster-not-ready", "does not exist");
    with("Cluster", "workload", json!({"spec": {"paused": false}}))?.shows_nothing();
    Ok(())
}

#[test]
fn bootstrap_data_is_waited_for() -> Result<()> {
    let without_data = |namespace: &str| {
        let said = condition("BootstrapConfigReady", "False", "NotReady", "no join token");
        let change = json!({"spec": {"bootstrap": {"dataSecretName": ""}}, "status": {"conditions": [said]}});
        changed(waiting(namespace, [host(namespace, "x", "available")]), "Machine", "m", change)
    };
    let code = "bootstrap-data-waiting";
    report(without_data)?
        .has_errors(&[code])
        .says(code, "KubeadmConfig")
        .says(code, "no join token");
    let starting = json!({"status": {"initialization": {"controlPlaneInitialized": false}}});
    report(|namespace| changed(without_data(namespace), "Cluster", "workload", starting))?
        .has_errors(&[code])
        .says(code, "until the control plane");
    let new = json!({"metadata": {"creationTimestamp": JUST_NOW}});
    assert_eq!(
        from_dump(&changed(without_data("a"), "Machine", "m", new), "")
            .shows_nothing()
            .codes("info"),
        [code]
    );
    Ok(())
}

#[test]
fn metal3_data_is_waited_for() -> Result<()> {
    let with = |template: &str, status: Value| {
        report(|namespace| {
            let names = json!({"spec": {"dataTemplate": {"name": template}}});
            let mut objects =
                changed(holding(namespace, "available"), "Metal3Machine", "m-infra", names);
            objects.extend([
                of_provider("Metal3DataTemplate", namespace, "workers"),
                of_provider("Metal3DataClaim", namespace, "m-infra")
                    .with(json!({"status": {"renderedData": {"name": "workers-0"}}})),
                of_provider("Metal3Data", namespace, "workers-0").with(json!({"status": status})),
            ]);
            objects
        })
    };
    let code = "metal3-data-waiting";
    with("workers", json!({"errorMessage": "NIC name not found eno9"}))?
        .has_errors(&[code])
        .says(code, "eno9");
    with("workers", json!({"ready": false}))?.has_errors(&[code]).says(code, "IP pool");
    with("typo", json!({"ready": true}))?.has_errors(&[code]).says(code, "/typo does not exist");
    with("workers", json!({"ready": true}))?.shows_nothing();
    Ok(())
}

#[test]
fn a_provisioned_host_needs_its_node_in_time() -> Result<()> {
    let provisioned_at = |time: &str| {
        let history = json!({"status": {"lastUpdated": time, "operationHistory": {"provision": {"start": LONG_AGO, "end": time}}}});
        report(|namespace| {
            changed(holding(namespace, "provisioned"), "BareMetalHost", "x", history)
        })
    };
    provisioned_at(LONG_AGO)?
        .has_errors(&["node-missing"])
        .says("node-missing", "workload cluster was not read");
    assert_eq!(provisioned_at(JUST_NOW)?.shows_nothing().causes("m"), ["node-missing"]);
    Ok(())
}

#[test]
fn a_machine_that_lost_its_host_failed_or_does_not_move_is_reported() -> Result<()> {
    report(|namespace| {
        changed(waiting(namespace, []), "Metal3Machine", "m-infra", given(namespace, "gone"))
    })?
    .has_errors(&["machine-host-missing"]);
    let failed = json!({"status": {"phase": "Failed", "failureMessage": "image url is required"}});
    report(|namespace| changed(holding(namespace, "available"), "Machine", "m", failed))?
        .has_errors(&["machine-failed"])
        .says("machine-failed", "image url");
    let code = "machine-stalled";
    report(|namespace| waiting(namespace, [host(namespace, "x", "available").with(long_ago())]))?
        .has_errors(&[code])
        .says(code, "/x is available");
    report(|namespace| {
        let draining = json!({"status": {"conditions": [condition("Deleting", "True", "DrainingNode", "Pod a/b: cannot evict")]}});
        let objects = changed(holding(namespace, "provisioned"), "BareMetalHost", "x", long_ago());
        changed(objects, "Machine", "m", joined().with(draining).with(deletion("machine.cluster.x-k8s.io")))
    })?.has_errors(&[code]).says(code, "cannot evict");
    report(|namespace| {
        changed(
            holding(namespace, "deprovisioning"),
            "Machine",
            "m",
            joined().with(deletion("machine.cluster.x-k8s.io")),
        )
    })?
    .shows_nothing();
    Ok(())
}

#[test]
fn the_machines_of_other_providers_are_left_out() -> Result<()> {
    let other = json!({"spec": {"infrastructureRef": {"kind": "AWSMachine"}}});
    let found = staged(|namespace| {
        changed(waiting(namespace, [host(namespace, "x", "provisioned")]), "Machine", "m", other)
    })?
    .report("--no-probe");
    assert_eq!(found.shows_nothing().json["machines"], json!([]));
    Ok(())
}

#[test]
fn the_version_that_the_cluster_serves_is_read() -> Result<()> {
    let cluster = serving("v1beta1")?;
    let with = |is_ready: bool| {
        let site = cluster.stage(|namespace| {
            let mut objects = waiting(namespace, [host(namespace, "x", "available")]);
            the(&mut objects, "Cluster", "workload")["status"] =
                json!({"infrastructureReady": is_ready});
            for object in &mut objects {
                object["apiVersion"] =
                    json!(object["apiVersion"].as_str().map(|it| it.replace("v1beta2", "v1beta1")));
            }
            objects
        });
        site.map(|site| site.report("--no-probe machine/m"))
    };
    with(false)?.has_errors(&["cluster-not-ready"]);
    with(true)?.shows_nothing();
    Ok(())
}
