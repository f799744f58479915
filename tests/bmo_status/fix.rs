//! `--fix` writes what is safe, and anything else only when it is asked for by name.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::audit;
use unstuck_harness::metal3::Stub;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::{Edit, location};

use super::scenes::{DETACHED, HOST_FINALIZER, NO_ROUTE, PAUSED, REFUSED_LOGIN};
use super::stage::{Cluster, Site, from_dump, ready_at, upstream, with_secrets};
use crate::run::{Run, column, each, in_repository};

const RETRY: &str = "bmo-status.unstuck.dev/retry";
const SECRET_FINALIZER: &str = "baremetalhost.metal3.io/secret";

fn backing_off(namespace: &str, name: &str, state: &str) -> Value {
    host(namespace, name, state).with(failure("registration error", 9, NO_ROUTE))
}

fn stage(hosts: impl FnOnce(&str) -> Vec<Value>) -> Result<Site<'static>> {
    Cluster::shared().stage(|namespace| with_secrets(upstream(namespace, hosts(namespace))))
}

fn written(site: &Site) -> Result<Vec<String>> {
    let writes = audit::writes(&site.cluster.plane, &site.namespace, "bmo-status")?;
    Ok(writes.into_iter().filter(|write| write.took_effect).map(|write| write.name).collect())
}

#[test]
fn only_the_safe_remedies_are_applied_and_only_once() -> Result<()> {
    let site = stage(|namespace| {
        let left = |name| secret(namespace, name, json!({})).with(deletion(SECRET_FINALIZER));
        let two = json!({"metadata": {"finalizers": ["example.com/other", SECRET_FINALIZER]}});
        vec![
            backing_off(namespace, "steady", "provisioned"),
            backing_off(namespace, "to-power-off", "provisioned")
                .with(json!({"spec": {"online": false}})),
            backing_off(namespace, "to-reinstall", "provisioned")
                .with(json!({"spec": {"image": {"url": "http://192.0.2.2/new"}}})),
            backing_off(namespace, "to-reboot", "provisioned")
                .with(annotation("reboot.metal3.io", "")),
            backing_off(namespace, "to-delete", "provisioned").with(deletion(HOST_FINALIZER)),
            backing_off(namespace, "to-inspect", "registering"),
            host(namespace, "to-lock-out", "provisioned").with(failure(
                "registration error",
                9,
                REFUSED_LOGIN,
            )),
            backing_off(namespace, "paused", "provisioned").with(annotation(PAUSED, "")),
            host(namespace, "user", "provisioned")
                .with(json!({"spec": {"userData": {"name": "still-used"}}})),
            left("left").with(two),
            left("still-used"),
            subscription(namespace, "orphan", "gone")
                .with(deletion("bmceventsubscription.metal3.io")),
            subscription(namespace, "never-created", "user")
                .with(deletion("bmceventsubscription.metal3.io")),
            subscription(namespace, "with-host", "user")
                .with(json!({"status": {"subscriptionID": "7"}}))
                .with(deletion("bmceventsubscription.metal3.io")),
        ]
    })?;
    site.run("--no-probe --fix").exits(2);
    site.run("--no-probe --fix --dry-run").exits(3).says("dry run");
    site.run("--no-probe --fix --dry-run=server").exits(3).says("dry run");
    site.run("--no-probe --fix --yes steady typo").exits(1);
    assert!(written(&site)?.is_empty());

    let report = site.report("--no-probe --fix --yes");
    let mut names = Vec::from_iter(
        each(&report.json["writes"]).filter_map(|write| write["object"]["name"].as_str()),
    );
    assert_eq!(written(&site)?, names);
    names.sort();
    assert_eq!(names, ["left", "never-created", "orphan", "steady"]);
    assert_eq!(
        site.get("v1", "Secret", "left")?.unwrap_or_default()["metadata"]["finalizers"],
        json!(["example.com/other"])
    );
    assert_eq!(site.get("metal3.io/v1alpha1", "BMCEventSubscription", "orphan")?, None);
    assert_eq!(site.host("to-delete")?["metadata"]["finalizers"], json!([HOST_FINALIZER]));

    site.run("--no-probe --fix --yes").exits(3).says("nothing was written");
    assert_eq!(written(&site)?.len(), 4);
    let undo = column(&report.json["writes"], "undo").concat();
    site.cluster.plane.command("/bin/sh", &[]).args(["-c", &undo]).run().exits(0);
    assert!(site.host("steady")?["metadata"]["annotations"][RETRY].is_null());
    Ok(())
}

#[test]
fn a_dangerous_remedy_needs_its_id_and_its_host() -> Result<()> {
    let site = stage(|namespace| {
        vec![
            host(namespace, "paused", "provisioned").with(annotation(PAUSED, "metal3.io/capm3")),
            host(namespace, "offline", "available")
                .with(json!({"spec": {"online": false, "image": image()}})),
            host(namespace, "fenced", "provisioned").with(annotation("reboot.metal3.io/fence", "")),
            host(namespace, "dirty", "deprovisioning").with(failure(
                "provisioning error",
                1,
                "Cleaning failed: no",
            )),
            host(namespace, "kept", "provisioned")
                .with(annotation(DETACHED, r#"{"deleteAction":"delay","force":true}"#))
                .with(deletion(HOST_FINALIZER)),
        ]
    })?;
    for (name, verb, field, after) in [
        ("paused", "unpause", "/metadata/annotations", Value::Null),
        ("offline", "set-online", "/spec/online", json!(true)),
        ("fenced", "power-on", "/metadata/annotations", Value::Null),
        ("dirty", "skip-cleaning", "/spec/automatedCleaningMode", json!("disabled")),
        (
            "kept",
            "delete-detached",
            "/metadata/annotations",
            json!({DETACHED: r#"{"deleteAction":"delete","force":true}"#}),
        ),
    ] {
        let remedy = format!("--no-probe --fix --remedy {verb}:{}/{name}", site.namespace);
        site.run(&format!("{remedy} --yes")).exits(2);
        site.run(&format!("{remedy} {name}")).exits(2);
        site.run(&format!("--no-probe --fix --yes {name}")).says("nothing was written");
        assert!(!written(&site)?.contains(&name.into()));
        site.run(&format!("{remedy} {name} --yes")).says("Written to");
        assert_eq!(
            site.host(name)?
                .pointer(field)
                .filter(|value| **value != json!({}))
                .unwrap_or(&Value::Null),
            &after
        );
        site.run(&format!("{remedy} {name} --yes")).says("no longer applies");
    }
    site.run("--no-probe --fix --yes --remedy typo").exits(2);
    assert_eq!(written(&site)?.len(), 5);
    Ok(())
}

/// Ironic is asked between the first look and the write, which makes it the place to interfere.
#[test]
fn a_host_that_changes_after_it_was_judged_safe_is_left_alone() -> Result<()> {
    let site = stage(|namespace| vec![backing_off(namespace, "x", "provisioned")])?;
    let path = location(&site.host("x")?);
    let ironic = Stub::start(None, move |target| {
        Cluster::shared()
            .plane
            .patch(&path, &json!({"spec": {"online": false}}))
            .expect("the host can be changed");
        ready_at("1.100", target)
    })?;
    let ran =
        site.run(&format!("--fix --yes --ironic-url http://127.0.0.1:{}", ironic.port)).exits(1);
    assert!(ran.stderr.contains("has changed since it was shown"), "{ran:?}");
    assert!(written(&site)?.is_empty());
    Ok(())
}

#[test]
fn a_retry_is_not_safe_where_ironic_saw_another_power_state() -> Result<()> {
    let site = stage(|namespace| vec![backing_off(namespace, "x", "provisioned")])?;
    let nodes = json!({"nodes": [{"uuid": "id-of-x", "power_state": "power off"}]}).to_string();
    let ironic = Stub::start(None, move |target| {
        if target.starts_with("/v1/nodes") {
            ("200 OK".into(), nodes.clone())
        } else {
            ready_at("1.100", target)
        }
    })?;
    site.serve("ironic", ironic.port);
    let report = site.report("").says("retry-backoff", "will power on");
    assert_eq!(report.finding("retry-backoff")["remedies"][0]["risk"], "disruptive");
    Ok(())
}

#[test]
fn the_first_version_of_our_annotation_is_understood() -> Result<()> {
    let mark = std::fs::read_to_string(in_repository("plugins/bmo-status/fixtures/retry-1.json"))?;
    let host = backing_off("a", "x", "provisioned").with(annotation(RETRY, &mark));
    let report = from_dump(&upstream("a", [bmc_secret("a", "x"), host]), "")
        .says("retry-backoff", "has been asked for");
    assert_eq!(report.finding("retry-backoff")["remedies"], json!([]));
    Ok(())
}

#[test]
fn a_retry_is_not_safe_while_the_bmc_may_reject_the_login() {
    let host = host("a", "x", "provisioned").with(failure("registration error", 9, REFUSED_LOGIN));
    let report = from_dump(&with_secrets(upstream("a", [host])), "").says("retry-backoff", "lock");
    let remedy = &report.finding("retry-backoff")["remedies"][0];
    assert_eq!([&remedy["risk"], &remedy["appliedBy"]], ["review", "named"]);
}

#[test]
fn the_risk_of_unblocking_a_host_includes_its_pending_firmware_change() {
    let risk = |is_changed: &str| {
        let conditions = [
            condition("ChangeDetected", is_changed, "Success", ""),
            condition("Valid", "True", "Success", ""),
        ];
        let settings = metal3("HostFirmwareSettings", "a", "x")
            .with(json!({"spec": {"settings": {"ProcTurboMode": "Disabled"}}, "status": {"conditions": conditions}}));
        let paused = host("a", "x", "available").with(annotation(PAUSED, ""));
        let report = from_dump(&with_secrets(upstream("a", [paused, settings])), "");
        report.finding("host-paused")["remedies"][0].clone()
    };
    assert!(risk("True").to_string().contains("firmware"), "{:#}", risk("True"));
    assert_eq!(risk("True")["risk"], "destructive");
    assert!(!risk("False").to_string().contains("firmware"));
}
