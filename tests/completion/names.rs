//! Live names, through the real kubectl from a real API server.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::json;

use super::assert_offers;
use super::stage::STAGE;

#[track_caller]
fn offers(cases: &[(&str, &str)]) {
    assert_offers(|line| STAGE.ask(line), cases);
}

#[test]
fn flags_that_are_already_typed_pick_the_cluster_and_the_namespace() {
    let other = STAGE.plane.kubeconfig().display();
    offers(&[
        ("why-pending ", "lonely"),
        ("why-pending -n shop ", "waiting-1 waiting-2"),
        ("why-pending -nshop ", "waiting-1 waiting-2"),
        ("why-pending -n metal --namespace=shop ", "waiting-1 waiting-2"),
        ("why-pending --context shop ", "waiting-1 waiting-2"),
        ("why-pending -A ", "lonely waiting-1 waiting-2"),
        ("why-pending -A=false ", "lonely"),
        ("why-pending --context guest ", ""),
        ("why-pending --user nobody ", ""),
        ("why-pending --as stranger ", ""),
        ("why-pending --context absent ", ""),
        ("why-pending --request-timeout soon ", ""),
        ("why-pending -n s", "shop"),
        ("rebalance plan --namespace=me", "metal"),
        ("buildmgr --context ", "guest local shop"),
        ("bmo-status --context=s", "shop"),
        (&format!("why-pending --kubeconfig {other} --context "), "local"),
        ("why-pending --cluster ", "real"),
        ("why-pending --user ", "admin nobody"),
    ]);
}

#[test]
fn pending_pods_workloads_and_nodes() {
    offers(&[
        ("why-pending -n shop waiting-1 ", "waiting-2"),
        ("why-pending -n shop pod/", "pod/waiting-1 pod/waiting-2"),
        ("why-pending -n shop dep", "deployment/"),
        ("why-pending -n shop deploy/", "deploy/web"),
        ("why-pending -n shop deployments.apps ", "web"),
        ("why-pending -n shop ks/", ""),
        ("why-pending -n shop secret/", ""),
        ("why-pending --without-node ", "node-a node-b"),
        ("why-pending --without-node node/", "node/node-a node/node-b"),
        ("why-pending --without-node top", "topology.kubernetes.io/zone=east"),
    ]);
}

#[test]
fn hosts_of_every_namespace_unless_one_is_given() {
    offers(&[
        ("bmo-status ", "alder birch"),
        ("bmo-status -n metal ", "alder"),
        ("bmo-status --fix alder ", "birch"),
        ("bmo-status bmh/a", "bmh/alder"),
        ("bmo-status bmh a", "alder"),
        ("bmo-status metal/", ""),
    ]);
}

#[test]
fn bound_workloads_and_rebalancers() {
    offers(&[
        ("rebalance -n shop ", "cancel deployment/web explain gc plan statefulset/db status ttl"),
        ("rebalance plan ", "deployment/api"),
        ("rebalance cancel -A deploy/", "deploy/api deploy/web"),
        ("rebalance -n shop sts ", "db"),
        ("rebalance -n shop deployment/web ", "statefulset/db"),
        ("rebalance plan clusterrole/", "clusterrole/system:reader"),
        ("rebalance status ", "nightly"),
        ("rebalance status workloadrebalancer/", "workloadrebalancer/nightly"),
        ("rebalance ttl n", "nightly"),
        ("rebalance ttl nightly ", ""),
        ("rebalance --name ", ""),
    ]);
}

#[test]
fn builds_their_steps_and_their_clusters() {
    offers(&[
        ("buildmgr status ", ""),
        ("buildmgr status -n shop ", "direct nav"),
        ("buildmgr --member edge=shop delete ", "direct nav"),
        ("buildmgr -n shop stop buildmanager/n", "buildmanager/nav"),
        ("buildmgr -n shop logs nav ", "compile install"),
        ("buildmgr -n shop logs direct ", "fetch"),
        ("buildmgr -n shop logs direct fetch ", ""),
        ("buildmgr -n shop logs direct --on ", "edge rover"),
        ("buildmgr -n shop --member ", "edge="),
        ("buildmgr --member edge=", "edge=guest edge=local edge=shop"),
        ("buildmgr plan -f examples/buildmgr/build.yaml --member ", "cloud-1= rover-7="),
    ]);
}

#[test]
fn a_credential_plugin_that_needs_no_answer_is_used() -> Result<()> {
    let status = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": STAGE.plane.admin_token()},
    });
    let login = STAGE.plane.folder().join("login");
    fs::write(&login, format!("#!/bin/sh\necho refreshing >&2\necho '{status}'\n"))?;
    fs::set_permissions(&login, fs::Permissions::from_mode(0o700))?;
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": login});
    let config = STAGE.plane.write_kubeconfig("robot", json!({"exec": exec}))?;
    offers(&[(&format!("why-pending --kubeconfig {} ", config.display()), "lonely")]);
    Ok(())
}
