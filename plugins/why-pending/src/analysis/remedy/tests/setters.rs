//! A field is changed where it is set.

use super::*;
use crate::fixtures::with_metadata;

/// The remedy for a pod that asks for 5 cpu, where its template has `template`.
fn smaller(template: &str, of_workload: &str, for_pod: &str) -> Remedy {
    let mut objects = workload("Deployment", 1, template, "");
    objects[0] = with_metadata(of_workload, &objects[0]);
    objects.push(with_metadata(for_pod, &owned("ReplicaSet", &pod("web-1", "5", ""))));
    objects.push(node("a", "", ""));
    remedy(&objects, "lower-request")
}

#[test]
fn a_patch_is_printed_only_if_it_would_take_effect_and_last() {
    let plain = "generation: 1";
    assert_eq!(smaller("5", plain, plain).commands.len(), 1);
    let vpa =
        "annotations: {vpaUpdates: 'Pod resources updated by sizer: container 0: cpu request'}";
    let helm = "annotations: {meta.helm.sh/release-name: shop}";
    let operator = "labels: {app.kubernetes.io/managed-by: shop-operator}";
    for (remedy, place) in [
        (smaller("1", plain, vpa), "In VerticalPodAutoscaler shop/sizer"),
        (smaller("1", plain, plain), "In the webhook or policy that changes the pods of"),
        (smaller("5", helm, plain), "In the values of Helm release shop"),
        (smaller("5", operator, plain), "In the settings from which shop-operator makes"),
    ] {
        assert!(remedy.summary.starts_with(place) && remedy.commands.is_empty(), "{remedy:#?}");
        assert_says(&remedy, "No command is given");
    }
}

#[test]
fn a_container_that_a_webhook_adds_is_named() {
    let proxy = "containers: [{name: istio-proxy, resources: {requests: {cpu: 2}}}, ";
    let mut objects = workload("Deployment", 1, "3", "");
    objects.extend([
        node("a", "", ""),
        owned("ReplicaSet", &pod("web-1", "3", "")).replace("containers: [", proxy),
    ]);
    assert_says(&remedy(&objects, "lower-request"), "A webhook adds istio-proxy");
}
