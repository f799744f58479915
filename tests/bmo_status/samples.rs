//! The bundled dumps of reported failures give the answers of their `SOURCE.md`.

use serde_json::json;
use unstuck_harness::objects::Edit;

use super::stage::{Report, alone, discreet, from_dump};
use crate::run::{Run, column, each};

fn sample(name: &str) -> Report {
    let from = format!("--from examples/bmo-status/{name}.yaml");
    discreet(alone(&format!("{from} -o wide")).run());
    Report::new(discreet(alone(&format!("{from} -o json")).run()))
}

#[test]
fn user_data_secret_missing() {
    let report = sample("user-data-secret-missing").has_errors(&["data-secret-missing"]);
    assert_eq!(report.finding("data-secret-missing")["object"]["name"], "alder-cloud-init");
    report.says("data-secret-missing", "spec.userData");
}

#[test]
fn bmc_secret_controlled_by_other_host() {
    let report = sample("bmc-secret-controlled-by-other-host").has_errors(&["bmc-secret-shared"]);
    assert_eq!(
        (report.causes("elm"), report.causes("dogwood")),
        (vec!["bmc-secret-shared"], vec![])
    );
    report.says("bmc-secret-shared", "shared-bmc-login is controlled by the host dogwood");
}

#[test]
fn paused_and_status_lost_after_move() {
    let report =
        sample("paused-and-status-lost-after-move").has_errors(&["host-paused", "status-lost"]);
    assert_eq!(report.finding("host-paused")["remedies"][0]["risk"], "destructive");
    assert!(report.causes("teak").is_empty());
    report.says("status-lost", "provision the running server again");
}

#[test]
fn healthy_provisioned_hosts() {
    assert!(sample("healthy-provisioned-hosts").shows_nothing().codes("info").is_empty());
}

#[test]
fn a_dump_refuses_whatever_would_connect_or_write() {
    for flag in ["--fix", "--watch", "--ironic-url http://127.0.0.1:1"] {
        alone(&format!("--from examples/bmo-status/healthy-provisioned-hosts.yaml {flag}"))
            .run()
            .exits(2);
    }
}

#[test]
fn a_setting_from_a_secret_is_unknown() {
    let variable = json!({"name": "WATCH_NAMESPACE", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}});
    for (field, source, expected) in [
        ("env", json!({"name": "OTHER", "value": "a"}), "ok"),
        ("env", variable, "unknown"),
        ("envFrom", json!({"secretRef": {"name": "a"}}), "unknown"),
    ] {
        let mut objects = crate::dumps::samples::hosts().objects;
        let operator = objects.iter_mut().find(|object| {
            object["kind"] == "Deployment"
                && object["metadata"]["name"] == "baremetal-operator-controller-manager"
        });
        let operator = operator.expect("the sample has one");
        operator["spec"]["template"]["spec"]["containers"][0][field].push(source);
        let report = from_dump(&objects, "").json;
        let check = each(&report["checks"]).find(|check| check["name"] == "Operator's namespaces");
        assert_eq!(check.expect("it is checked")["result"], expected, "{report:#}");
        let is_listed = column(&report["unchecked"], "what")
            .contains(&"the settings of baremetal-operator-controller-manager");
        assert_eq!(is_listed, expected == "unknown", "{report:#}");
    }
}
