//! A real Ironic behind a real API server, reached through a port-forward.

use std::fs::File;
use std::io::Read;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::metal3::layouts::htpasswd;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::metal3::{Ironic, Stub};
use unstuck_harness::objects::Edit;
use unstuck_harness::wait_until;

use super::stage::{Cluster, Report, Site, alone, assert_no_secret, discreet, upstream};
use crate::run::{Run, column};

/// One Ironic serves all the parts, since it takes a while to start.
#[test]
fn each_state_of_a_real_ironic_gives_its_own_finding() -> Result<()> {
    let mut ironic = Ironic::start()?;
    let site = Cluster::shared().stage(|namespace| {
        upstream(namespace, [bmc_secret(namespace, "x"), host(namespace, "x", "provisioned")])
    })?;
    site.serve("ironic", ironic.port);
    let report = site.report("--strict").shows_nothing();
    assert!(
        report.json["checks"]
            .to_string()
            .contains("does not prove that the operator's own network path")
    );
    site.report(&format!("--ironic-url {}", ironic.url())).shows_nothing();

    malformed_htpasswd(&ironic)?;
    nodes(&ironic)?;

    ironic.set_htpasswd(&htpasswd().replace("$2b$", "$apr1$"))?;
    site.report("").has_errors(&["ironic-server-error"]).says("ironic-server-error", "500");
    ironic.set_htpasswd(&htpasswd())?;

    ironic.sql("UPDATE conductors SET online=0")?;
    site.report("").has_errors(&["ironic-no-drivers"]);

    ironic.stop()?;
    for args in [String::new(), format!("--ironic-url {}", ironic.url())] {
        site.report(&args)
            .has_errors(&["ironic-unreachable"])
            .says("ironic-unreachable", "connection refused");
    }
    site.report("--no-probe").shows_nothing().could_not_check("--no-probe");
    Ok(())
}

fn malformed_htpasswd(ironic: &Ironic) -> Result<()> {
    let site = Cluster::shared().stage(|namespace| {
        let hosts = [
            unready_host(namespace, "new"),
            host(namespace, "old", "provisioned"),
            unready_host(namespace, "unlucky"),
        ];
        let others = [
            bmc_secret(namespace, "new"),
            bmc_secret(namespace, "old"),
            subscription(namespace, "events", "old"),
            secret(namespace, "unrelated", json!({"password": "canary-of-another"})),
        ];
        upstream(namespace, hosts.into_iter().chain(others))
    })?;
    let broken = format!("IRONIC_HTPASSWD={}", htpasswd());
    ironic.set_htpasswd(&broken)?;
    site.set_secret("ironic-htpasswd", json!({"htpasswd": broken}))?;
    site.serve("ironic", ironic.port);
    for time in ["11:58:30", "11:59:00", "11:59:30"] {
        let line = json!({"level": "info", "ts": format!("2090-01-01T{time}Z"), "logger": "controllers.BareMetalHost", "msg": "provisioner is not ready", "RequeueAfter:": 30});
        site.log(false, &line.to_string());
    }

    let report = site.report("").has_errors(&["ironic-unauthorized", "bmc-secret-missing"]);
    let finding = report.finding("ironic-unauthorized");
    assert_eq!(
        finding["object"],
        json!({"kind": "Secret", "namespace": site.namespace, "name": "ironic-htpasswd"})
    );
    assert_eq!(column(&finding["affects"], "name"), ["new", "old", "unlucky", "events"]);
    assert_eq!(report.causes("unlucky"), ["bmc-secret-missing", "ironic-unauthorized"]);
    assert_eq!(report.causes("events"), ["ironic-unauthorized"]);
    ["IRONIC_HTPASSWD=", "GET /v1/ works, but GET /v1/drivers gave 401", "logged this 3 times"]
        .into_iter()
        .fold(report, |report, phrase| report.says("ironic-unauthorized", phrase));
    site.run("-v 9").exits(3).says("3 of 3 hosts and 1 of 1 subscription are blocked.");
    replays_the_same(&site)?;

    // Ironic keeps its old copy of a Secret that has been corrected.
    site.set_secret("ironic-htpasswd", json!({"htpasswd": htpasswd()}))?;
    site.report("").says("ironic-unauthorized", "401");
    ironic.set_htpasswd(&htpasswd())
}

fn replays_the_same(site: &Site) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("saved");
    let live = site.report(&format!("--save {}", file.display()));
    let replayed = Report::new(discreet(
        alone(&format!("--from {} -n {} -o json", file.display(), site.namespace)).run(),
    ));
    assert_eq!(replayed.json, live.json);
    let mut saved = String::new();
    flate2::read::MultiGzDecoder::new(File::open(file)?).read_to_string(&mut saved)?;
    assert_no_secret(&saved);
    assert!(saved.contains("old-bmc") && !saved.contains("unrelated"), "{saved}");
    Ok(())
}

fn nodes(ironic: &Ironic) -> Result<()> {
    let states = [
        ("invalid", "registering"),
        ("refused", "registering"),
        ("faulty", "provisioned"),
        ("silent", "inspecting"),
        ("twin", "registering"),
        ("locked", "provisioned"),
        ("failed", "provisioning"),
        ("fine", "provisioned"),
    ];
    let site = Cluster::shared().stage(|namespace| {
        upstream(
            namespace,
            states.into_iter().flat_map(|(name, state)| {
                [bmc_secret(namespace, name), host(namespace, name, state)]
            }),
        )
    })?;
    site.serve("ironic", ironic.port);
    let node = |name: &str| format!("{}~{name}", site.namespace);
    let enroll = |name, more: Value| {
        ironic.call("POST", "nodes", &json!({"name": node(name), "driver": "redfish"}).with(more))
    };

    let bmc = Stub::start(None, |_| ("401 Unauthorized".into(), "{}".into()))?;
    let login = json!({"redfish_address": format!("http://127.0.0.1:{}", bmc.port), "redfish_username": "root", "redfish_password": BMC_PASSWORD});
    for (name, more) in [("invalid", json!({})), ("refused", json!({"driver_info": login}))] {
        enroll(name, more)?;
        ironic.call(
            "PUT",
            &format!("nodes/{}/states/provision", node(name)),
            &json!({"target": "manage"}),
        )?;
        wait_until("the node to fail", || {
            let node = ironic.call("GET", &format!("nodes/{}", node(name)), &Value::Null)?;
            Ok(node["last_error"].is_string() && node["reservation"].is_null())
        })?;
    }
    for (name, fields) in [
        ("faulty", "provision_state='active', maintenance=1, fault='power failure'"),
        (
            "locked",
            "provision_state='active', reservation='gone', updated_at='2090-01-01 11:00:00'",
        ),
        ("failed", "provision_state='deploy failed'"),
        ("silent", "provision_state='inspect wait', provision_updated_at='2090-01-01 11:00:00'"),
        (
            "fine",
            r#"provision_state='clean wait', provision_updated_at='2090-01-01 11:00:00', clean_step='{"interface": "raid", "step": "create_configuration"}'"#,
        ),
    ] {
        enroll(name, json!({}))?;
        ironic.sql(&format!("UPDATE nodes SET {fields} WHERE name='{}'", node(name)))?;
    }
    let orphan = enroll("gone", json!({}))?;
    ironic.call("POST", "ports", &json!({"node_uuid": orphan["uuid"], "address": site.host("twin")?["spec"]["bootMACAddress"]}))?;
    // A whole page of others comes first.
    ironic.add_copies(1005, "'other~' || rowid")?;

    let asked_of_the_bmc = bmc.requests().len();
    let report = site.report("");
    let expected = [
        "ironic-node-error",
        "bmc-unauthorized",
        "ironic-node-fault",
        "ramdisk-silent",
        "ironic-node-orphaned",
        "ironic-node-locked",
        "ironic-node-error",
    ];
    for ((name, _), code) in states.into_iter().zip(expected) {
        assert_eq!(report.causes(name), [code], "{:#}", report.json);
        assert_eq!(report.finding(code)["severity"], "error");
    }
    assert!(report.causes("fine").is_empty());
    report.says("ironic-node-error", "redfish_address");
    let timeline = site.report("invalid").json["hosts"][0]["story"]["timeline"].take();
    assert!(column(&timeline, "source").contains(&"ironic"), "{timeline:#}");
    assert_eq!(bmc.requests().len(), asked_of_the_bmc);
    ironic.sql("DELETE FROM nodes WHERE id < 0")
}
