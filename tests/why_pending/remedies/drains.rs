//! `--without-node` against the real `kubectl drain`.

use anyhow::{Result, ensure};
use serde_json::Value;
use unstuck_harness::objects::name;
use unstuck_harness::oracle::Scene;

use super::tally::Tally;
use super::{harm, text};
use crate::run::{Run, each, through_kubectl};

pub fn prove(case: &str, scene: &mut Scene, tally: &Tally) -> Result<()> {
    let args = format!("--without-node {} -o json", name(&scene.subject));
    let report = scene.observe(|| through_kubectl(scene.plane, &args).run())?.json();
    let outcome = drain(&report, scene, tally);
    if let Err(error) = outcome {
        let findings: Vec<_> = each(&report["findings"]).map(|it| text(&it["message"])).collect();
        tally.fail(
            case,
            format!("{error:#}\n{findings:#?}\n{}{}", report["impact"], scene.waiting()?),
        );
    }
    Ok(())
}

fn drain(report: &Value, scene: &mut Scene, tally: &Tally) -> Result<()> {
    let severity = |code: &str| {
        let findings = each(&report["findings"]).filter(|finding| finding["code"] == code);
        let findings =
            findings.filter(|it| !text(&it["message"]).contains("if it were created again"));
        findings.map(|finding| text(&finding["severity"])).min()
    };
    let (blocked, stranded) = (severity("budget-blocks-drain"), severity("pod-stranded"));
    let waiting_before = scene.unbound()?;
    // A drain repeats a refused eviction every five seconds.
    let timeout = if blocked.is_some() { "7s" } else { "90s" };
    let command = format!("{} --timeout {timeout}", text(&report["drainCommand"]));
    let start = scene.start()?;
    let output = scene.run(scene.plane.command("sh", &[]).args(["-c", &command]))?;
    let history = scene.since(&start)?;
    harm::check(&report["impact"], &history)?;

    let (is_drained, errors) = (output.status.success(), String::from_utf8_lossy(&output.stderr));
    let is_held = errors.contains("disruption budget");
    ensure!(is_drained || (is_held && blocked.is_some()), "`{command}`: {errors}");
    ensure!(!is_drained || blocked != Some("error"), "no budget blocked it");
    // Room that a failed Job frees can go to a pod that was waiting, or let a StatefulSet make its next.
    let waiting = scene.unbound()?;
    let is_new = |pod: &Value| {
        waiting_before.iter().all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"])
    };
    let (has_stranded, are_more) =
        (waiting.iter().any(is_new), waiting.len() > waiting_before.len());
    let preempts = severity("would-preempt").is_some();
    ensure!(!are_more || stranded.is_some() || preempts, "it stranded a pod unannounced");
    ensure!(has_stranded || !is_drained || stranded != Some("error"), "it stranded no pod");
    ensure!(history.failed_jobs.is_empty() || severity("job-fails").is_some(), "a Job failed");
    let is_outage = |(app, ready): (&String, &unstuck_harness::oracle::Ready)| {
        let serves = !app.starts_with("job-") && !app.starts_with("pod-");
        serves && ready.before > 0 && ready.fewest == 0
    };
    let has_outage = history.ready.iter().any(is_outage);
    ensure!(!has_outage || severity("workload-unavailable").is_some(), "a workload went down");

    tally.count("drains", true);
    tally.count("blocked by a budget", !is_drained);
    tally.count("stranded a pod", has_stranded);
    tally.count("took a workload to zero", has_outage);
    tally.harm(&report["impact"], &history);
    Ok(())
}
