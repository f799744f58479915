//! Webhooks and policies: by a dry run, and by their signs where the server cannot be asked.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, container, item};
use unstuck_harness::{ControlPlane, audit, wait_until, webhook};

use super::{ask, cluster, codes, deployment, dump, predicted, scheduled, with_spec};
use crate::access::roles;
use crate::run::{Ran, column};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn namespace(name: &str, labels: Value) -> Value {
    objects::namespace(name).with(json!({"metadata": {"labels": labels}}))
}

/// The server takes a moment to load a new webhook or policy.
fn wait_for_admission(
    plane: &ControlPlane,
    pod: &Value,
    is_in_force: impl Fn(Result<Value>) -> bool,
) -> Result<()> {
    let path = objects::collection(pod) + "?dryRun=All";
    wait_until("admission", || Ok(is_in_force(plane.call("POST", &path, Some(pod)))))
}

#[track_caller]
fn assert_unknown(ran: Ran, why: &str) {
    let report = ran.exits(1).says(why).json();
    assert_eq!(codes(&report), ["verdict-unknown"]);
    assert!(column(&report["pods"], "verdict").iter().all(|verdict| *verdict == "unknown"));
}

#[test]
fn an_injected_sidecar_is_counted_or_makes_the_verdict_unknown() -> Result<()> {
    let plane =
        cluster(ControlPlane::builder().audit().controllers(&["deployment", "replicaset"]))?;
    let opt_in = json!({"mesh": "on"});
    plane.create(&namespace("shop", opt_in.clone()))?;
    let selector = json!({"namespaceSelector": {"matchLabels": opt_in}});
    plane.create(&webhook::start("mesh", selector, |_| {
        let proxy = container("proxy", &[("cpu", "500m")]);
        Ok(json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]))
    })?)?;
    wait_for_admission(&plane, &objects::pod("shop", "probe", &[]), |pod| {
        pod.is_ok_and(|pod| pod["spec"]["containers"][1].is_object())
    })?;

    let (web, plain) =
        (deployment("shop", "web", 5, "500m"), deployment("default", "web", 5, "500m"));
    let report = ask(&plane, "", &[&web]).exits(3).json();
    assert_eq!(predicted(&report), (4, 1));
    ask(&plane, "--strict", &[&plain]).exits(0);
    let writes = audit::writes(&plane, "shop", "why-pending")?;
    assert!(!writes.is_empty() && writes.iter().all(|write| !write.took_effect), "{writes:?}");

    // No dry run shows the webhook yet where the manifests set the label.
    let label = "opts in to the mutating webhook mesh by its label mesh";
    assert_unknown(ask(&plane, "", &[&namespace("default", opt_in.clone()), &plain]), label);
    let elsewhere = deployment("new", "web", 1, "500m");
    assert_unknown(ask(&plane, "", &[&namespace("new", opt_in), &elsewhere]), label);

    roles::install(&plane)?;
    roles::grant(&plane, "reader", "why-pending-read", "")?;
    assert_unknown(ask(&plane, "--as reader", &[&web]), label);
    ask(&plane, "--as reader", &[&plain]).exits(0).says("cannot create resource");
    roles::grant(&plane, "reader", "dry-run", "shop")?;
    assert_eq!(ask(&plane, "--as reader", &[&web]).exits(3).json()["pods"], report["pods"]);

    let offline = dump(&plane, "nodes,ns,mutatingwebhookconfigurations")? + " --assume-complete";
    assert_unknown(ask(&plane, &offline, &[&web]), label);
    ask(&plane, &offline, &[&plain]).exits(0);

    plane.create(&web)?;
    assert_eq!(scheduled(&plane, "web", 5)?, predicted(&report));
    for types in ["nodes,pods,rs", "nodes,pods,deploy"] {
        let flags = if types.ends_with("rs") { " --assume-complete" } else { "" };
        let ran =
            ask(&plane, &(dump(&plane, types)? + flags), &[&deployment("shop", "api", 1, "0")]);
        assert_unknown(ran, "has a container proxy that its template lacks");
    }
    Ok(())
}

#[test]
fn a_denial_is_reported_and_without_a_dry_run_its_source_is_unchecked() -> Result<()> {
    let plane = cluster(ControlPlane::builder().scheduler(false))?;
    plane.create(&webhook::start("images", json!({}), |pod| {
        let container = &pod["spec"]["containers"][0];
        match container["name"] == "unsigned" {
            true => Err(format!("not signed: {container}")),
            false => Ok(json!([])),
        }
    })?)?;
    let pods = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
    plane.create(&item(ADMISSION, "ValidatingAdmissionPolicy", "", "names").with(json!({"spec": {
        "matchConstraints": {"resourceRules": [pods]},
        "validations": [{"expression": "object.spec.containers[0].name != 'banned'", "message": "that name is banned"}],
    }})))?;
    let binding = json!({"spec": {"policyName": "names", "validationActions": ["Deny"]}});
    plane
        .create(&item(ADMISSION, "ValidatingAdmissionPolicyBinding", "", "names").with(binding))?;
    plane.create(&namespace(
        "strict",
        json!({"pod-security.kubernetes.io/enforce": "restricted"}),
    ))?;

    let web = deployment("default", "web", 1, "1");
    let env = json!({"env": [{"name": "TOKEN", "value": "canary-7f3a9c"}]});
    let named = |name| json!({"containers": [container(name, &[]).with(env.clone())]});
    for name in ["unsigned", "banned"] {
        let pod = objects::pod("default", "probe", &[]).with(json!({"spec": named(name)}));
        wait_for_admission(&plane, &pod, |answer| answer.is_err())?;
    }
    ask(&plane, "--strict", &[&web]).exits(0);
    for (workload, message) in [
        (with_spec(&web, named("unsigned")), "denied the request: not signed"),
        (with_spec(&web, named("banned")), "that name is banned"),
        (with_spec(&web, named("Not_A_Label")), "spec.containers[0].name: Invalid value"),
        (deployment("strict", "web", 1, "1"), "violates PodSecurity"),
    ] {
        let ran = ask(&plane, "", &[&workload]).exits(3).says(message);
        assert_eq!(codes(&ran.json()), ["admission-denied"]);
        assert!(!ran.stdout.contains("canary"), "{ran:?}");
    }

    let types = "nodes,ns,mutatingwebhookconfigurations,validatingadmissionpolicies";
    let offline = dump(&plane, types)? + " --assume-complete";
    let report = ask(&plane, &offline, &[&web]).exits(0).json();
    assert_eq!(
        column(&report["unchecked"], "reason"),
        ["a dump cannot run them, so mutating webhook images, policy names were not run"]
    );
    Ok(())
}

#[test]
fn a_refusal_for_what_the_same_manifests_create_is_no_failure() -> Result<()> {
    let builder = ControlPlane::builder().scheduler(false);
    let plane = cluster(builder.apiserver_flag("--enable-admission-plugins=ServiceAccount"))?;
    let account = |namespace, name| item("v1", "ServiceAccount", namespace, name);
    plane.create(&account("default", "default"))?;
    plane.create(&namespace(
        "strict",
        json!({"pod-security.kubernetes.io/enforce": "restricted"}),
    ))?;
    plane.create(&account("strict", "default"))?;
    let web = |namespace| {
        with_spec(&deployment(namespace, "web", 1, "1"), json!({"serviceAccountName": "web"}))
    };

    for (manifests, code) in [
        (vec![web("default")], "reference-missing"),
        (vec![account("strict", "web"), web("default")], "reference-missing"),
        (vec![account("default", "web"), web("default")], "would-schedule"),
        (vec![account("new", "web"), web("new")], "reference-missing"),
        (vec![objects::namespace("new"), account("new", "web"), web("new")], "would-schedule"),
        // The rest of the pod is still checked.
        (vec![account("strict", "web"), web("strict")], "admission-denied"),
    ] {
        let ran = ask(&plane, "", &manifests.iter().collect::<Vec<_>>());
        assert_eq!(codes(&ran.json()), [code], "{manifests:?}");
        ran.exits(if code == "would-schedule" { 0 } else { 3 });
    }

    // A pod that exists is not refused for its own name.
    let bare = objects::pod("default", "bare", &[]);
    plane.create(&bare)?;
    ask(&plane, "--strict", &[&bare]).exits(0);
    Ok(())
}
