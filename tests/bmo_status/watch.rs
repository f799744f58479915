//! `--watch` in a pipe, through restarts of everything that it watches.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::layouts::{OPERATOR, htpasswd};
use unstuck_harness::metal3::objects::*;
use unstuck_harness::metal3::{self, Ironic};
use unstuck_harness::objects::{item, location};

use super::stage::{Cluster, assert_no_secret, the, upstream};
use crate::run::column;
use crate::running::Running;

/// Finds phrases whatever the width of the columns.
struct Watch(Running);

fn has(line: &str, phrase: &str) -> bool {
    Vec::from_iter(line.split_whitespace()).join(" ").contains(phrase)
}

impl Watch {
    fn until(&mut self, phrase: &str) -> Result<String> {
        self.0.next_line(phrase, |line| has(line, phrase))
    }

    fn count(&self, phrase: &str) -> usize {
        self.0.lines_passed().iter().filter(|line| has(line, phrase)).count()
    }

    fn interrupt(self, code: i32) {
        assert_no_secret(&self.0.signal("INT").exits(code).stdout);
    }
}

#[test]
fn it_repeats_a_cause_says_when_it_clears_and_survives_restarts() -> Result<()> {
    let (mut ironic, cluster) =
        (Ironic::start()?, Cluster::on(ControlPlane::builder().scheduler(false).start()?)?);
    let site =
        cluster.stage(|namespace| upstream(namespace, [host(namespace, "x", "available")]))?;
    let (plane, namespace) = (&cluster.plane, &site.namespace);
    site.serve("ironic", ironic.port);
    ironic.set_htpasswd(&format!("IRONIC_HTPASSWD={}", htpasswd()))?;
    let mut watch = Watch(Running::start(site.command("--watch --repeat 1s"), &[]));
    watch.until("new ironic-unauthorized")?;
    watch.until("new bmc-secret-missing")?;
    for _ in 0..2 {
        let line = watch.until("still ironic-unauthorized")?;
        assert!(line.starts_with(NOW) && line.contains(" for "), "{line}");
    }

    // That Ironic is away does not show that it would accept the login.
    ironic.stop()?;
    watch.until("new ironic-unreachable")?;
    watch.until("may still hold")?;
    assert_eq!(watch.count("cleared"), 0);
    ironic.resume()?;
    watch.until("cleared ironic-unauthorized")?;

    plane.stop_apiserver();
    watch.until("unchecked the cluster")?;
    watch.until("still bmc-secret-missing")?;
    plane.resume_apiserver()?;
    watch.until("the cluster: readable again")?;
    assert_eq!(watch.count("cleared bmc-secret-missing"), 0);

    let pod = format!("{OPERATOR}-0");
    plane.delete_now(&location(&item("v1", "Pod", namespace, &pod)))?;
    watch.until("new operator-down")?;
    metal3::stage(plane, the(&mut upstream(namespace, []), "Pod", &pod))?;
    watch.until("cleared operator-down")?;

    plane.create(&bmc_secret(namespace, "x"))?;
    watch.until("cleared bmc-secret-missing")?;
    plane.patch_status(&site.host("x")?, &json!({"provisioning": {"state": "inspecting"}}))?;
    watch.until("x is now inspecting")?;
    watch.interrupt(0);
    Ok(())
}

#[test]
fn as_json_each_line_is_a_whole_report_and_the_log_is_counted_once() -> Result<()> {
    let site = Cluster::shared().stage(|namespace| {
        upstream(namespace, [unready_host(namespace, "x"), bmc_secret(namespace, "x")])
    })?;
    let log = |time: &str| {
        site.log(
            false,
            &json!({"ts": format!("2090-01-01T{time}Z"), "msg": "provisioner is not ready"})
                .to_string(),
        )
    };
    log("11:59:00");
    let mut watch =
        Watch(Running::start(site.command("--watch --repeat 0.2s --no-probe -o json"), &[]));
    let report: Value = serde_json::from_str(&watch.until("schemaVersion")?)?;
    assert_eq!(column(&report["findings"], "code"), ["provisioner-not-ready"]);
    log("11:59:30");
    watch.until("logged this 2 times")?;
    for _ in 0..5 {
        assert!(watch.until("schemaVersion")?.contains("logged this 2 times"));
    }
    watch.interrupt(3);
    Ok(())
}
