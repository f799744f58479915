//! `--watch` in a pipe, through restarts of everything that it watches.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unstuck_harness::{
    ControlPlane,
    metal3::{
        self, Ironic,
        layouts::{OPERATOR, htpasswd},
        objects::*,
    },
    objects::{item, location},
};

use super::stage::{Cluster, assert_discreet, the, upstream};
use crate::run::{Run, column};

struct Watch {
    child: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
}

impl Watch {
    fn start(mut command: Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let (stdout, (sender, lines)) =
            (child.stdout.take().context("stdout is piped")?, mpsc::channel());
        thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, lines, seen: Vec::new() })
    }

    /// The next line that has the phrase, whatever its spacing.
    fn until(&mut self, phrase: &str) -> Result<String> {
        let patience = std::time::Instant::now() + Duration::from_secs(180);
        loop {
            let line = self
                .lines
                .recv_timeout(patience.saturating_duration_since(std::time::Instant::now()));
            let line = line
                .ok()
                .filter(|_| std::time::Instant::now() < patience)
                .with_context(|| format!("no {phrase:?} after:\n{}", self.seen.join("\n")))?;
            assert_discreet(&line);
            self.seen.push(Vec::from_iter(line.split_whitespace()).join(" "));
            if self.seen.last().is_some_and(|line| line.contains(phrase)) {
                return Ok(line);
            }
        }
    }

    fn count(&self, phrase: &str) -> usize {
        self.seen.iter().filter(|line| line.contains(phrase)).count()
    }

    fn interrupt(mut self) -> Result<Option<i32>> {
        Command::new("/bin/sh")
            .args(["-c", &format!("kill -s INT {}", self.child.id())])
            .run()
            .exits(0);
        Ok(self.child.wait()?.code())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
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
    let mut watch = Watch::start(site.command("--watch --repeat 1s"))?;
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
    watch.until("the cluster: in sight again")?;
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
    assert_eq!(watch.interrupt()?, Some(0));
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
    let mut watch = Watch::start(site.command("--watch --repeat 0.2s --no-probe -o json"))?;
    let report: Value = serde_json::from_str(&watch.until("schemaVersion")?)?;
    assert_eq!(column(&report["findings"], "code"), ["provisioner-not-ready"]);
    log("11:59:30");
    watch.until("logged this 2 times")?;
    for _ in 0..5 {
        assert!(watch.until("schemaVersion")?.contains("logged this 2 times"));
    }
    assert_eq!(watch.interrupt()?, Some(3));
    Ok(())
}
