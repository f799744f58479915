//! OpenShift's Provisioning, ClusterOperator, Machines and certificate requests.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::metal3::layouts;
use unstuck_harness::metal3::machines::*;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::Edit;

use super::machines::serving;
use super::scenes::PAUSED;
use super::stage::{from_dump, the, with_secrets};
use crate::run::column;

fn installed(more: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let own = [provisioning(), cluster_operator("", "")];
    with_secrets(layouts::openshift("a").into_iter().chain(own).chain(more).collect())
}

#[test]
fn a_pending_certificate_request_is_matched_to_its_machine_until_it_is_approved() -> Result<()> {
    let cluster = serving("v1beta2")?;
    let plane = &cluster.plane;
    plane.create(&provisioning())?;
    let operator = plane.create(&cluster_operator("", ""))?;
    let site = cluster.stage(|namespace| {
        let addresses = json!({"status": {"phase": "Provisioned", "addresses": [{"type": "InternalDNS", "address": "worker-7"}]}});
        let own = vec![
            taken_host(namespace, "x", "provisioned", ("Machine", "m")),
            openshift_machine(namespace, "m").with(given(namespace, "x")).with(addresses),
        ];
        with_secrets([layouts::openshift(namespace), own].concat())
    })?;
    plane.create(&certificate_request("csr-other", "localhost")?)?;
    site.report("--no-probe").says("node-missing", "pending for localhost");

    plane.create(&certificate_request("csr-own", "worker-7")?)?;
    let code = "certificate-request-pending";
    let report =
        site.report("--no-probe").has_errors(&[code]).says(code, "certificate approve csr-own");
    assert_eq!(report.finding(code)["remedies"][0]["risk"], "review");
    assert!(!report.finding(code).to_string().contains("csr-other"));
    plane.run_kubectl(&["certificate", "approve", "csr-own"])?;
    assert_eq!(site.report("--no-probe").causes("m"), ["node-missing"]);

    let code = "cluster-operator-degraded";
    plane.patch_status(
        &operator,
        &cluster_operator("InvalidConfiguration", "provisioningIP is not in the range")["status"],
    )?;
    let report = site
        .report("--no-probe")
        .says(code, "not in the range")
        .says(code, "provisioning-configuration");
    assert_eq!(report.finding(code)["severity"], "warning");
    Ok(())
}

#[test]
fn only_a_request_that_the_kubelet_still_waits_for_is_to_be_approved() -> Result<()> {
    let causes = |requests: &[Value]| {
        let own = [
            taken_host("a", "x", "provisioned", ("Machine", "m")),
            openshift_machine("a", "m").with(given("a", "x")).with(joined()),
        ];
        let objects = with_secrets([&layouts::openshift("a")[..], &own, requests].concat());
        from_dump(&objects, "machine/m").causes("m").join(" ")
    };
    let request = |name, time| -> Result<Value> {
        Ok(certificate_request(name, "worker-0")?
            .with(json!({"metadata": {"creationTimestamp": time}})))
    };
    let serving = json!({"spec": {"signerName": "kubernetes.io/kubelet-serving", "username": "system:node:worker-0"}});
    let approved = json!({"status": {"conditions": [condition("Approved", "True", "", "")]}});
    assert_eq!(causes(&[request("expired", JUST_NOW)?]), "certificate-request-pending");
    assert_eq!(
        causes(&[request("second", JUST_NOW)?.with(serving)]),
        "certificate-request-pending"
    );
    assert_eq!(causes(&[request("stale", "2001-01-01T00:00:00Z")?]), "");
    assert_eq!(causes(&[request("old", JUST_NOW)?, request("new", JUST_NOW)?.with(approved)]), "");
    Ok(())
}

#[test]
fn its_provider_has_tests_of_its_own() {
    let waiting = |change| {
        let said = json!({"status": {"errorReason": "InsufficientResources", "errorMessage": "No available BareMetalHost found"}});
        from_dump(
            &installed([
                openshift_machine("a", "m").with(said),
                host("a", "x", "available").with(change),
            ]),
            "machine/m",
        )
    };
    let external = waiting(json!({"spec": {"externallyProvisioned": true}}));
    assert_eq!(column(&external.json["machines"][0]["funnel"], "test"), ["externallyProvisioned"]);
    assert_eq!(external.causes("m"), ["no-available-host"]);
    for ignored in [PAUSED, "capm3.metal3.io/unhealthy"] {
        assert_eq!(waiting(annotation(ignored, "")).json["machines"][0]["funnel"], json!([]));
    }
}

#[test]
fn no_step_edits_what_the_provisioning_generates() {
    let code = "namespace-not-watched";
    let elsewhere = from_dump(&installed([new_host("b", "x")]), "")
        .has_errors(&[code])
        .says(code, "watchAllNamespaces");
    assert!(!elsewhere.finding(code)["remedies"].to_string().contains("set env"));

    let mut stopped = installed([host("a", "x", "provisioned")]);
    the(&mut stopped, "Deployment", "metal3-baremetal-operator")["spec"]["replicas"] = json!(0);
    let stopped = from_dump(&stopped, "")
        .has_errors(&["operator-down"])
        .says("operator-down", "Provisioning");
    assert!(!stopped.finding("operator-down")["remedies"].to_string().contains("scale"));

    from_dump(&with_secrets(vec![cluster_operator("", ""), new_host("a", "x")]), "")
        .has_errors(&["operator-down"])
        .says("operator-down", "Create Provisioning");
}
