//! Applies one remedy to a staged case, and checks all that it promised.

use anyhow::{Result, ensure};
use serde_json::Value;
use unstuck_harness::objects::name;
use unstuck_harness::oracle::{Finish, History, Scene};
use unstuck_harness::wait_for;

use super::{harm, text};
use crate::run::{Run, each, through_kubectl};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// `--fix`, unless the remedy needs nodes or storage, which no write can give.
    Fix,
    /// Its printed commands, through a shell.
    Commands,
}

pub struct Applied {
    pub way: Way,
    pub finish: Finish,
    pub history: History,
}

fn target(scene: &Scene) -> String {
    let kind = text(&scene.subject["kind"]).to_lowercase();
    format!("-n {} {kind}/{} -o json", scene.namespace(), name(&scene.subject))
}

/// The first finding about the subject, if it has a pod that is unschedulable.
pub fn finding(scene: &Scene) -> Result<Option<Value>> {
    let report = scene.observe(|| through_kubectl(scene.plane, &target(scene)).run())?.json();
    let is_stuck = each(&report["pods"]).any(|pod| pod["verdict"] == "unschedulable");
    Ok(is_stuck.then(|| report["findings"][0].clone()))
}

pub fn needs_supplies(remedy: &Value) -> bool {
    ["newNodes", "newVolumes", "newStorage"].iter().any(|field| !remedy[field].is_null())
}

pub fn apply(remedy: &Value, way: Way, scene: &mut Scene) -> Result<Applied> {
    let way = if needs_supplies(remedy) { Way::Commands } else { way };
    let (start, spec) = (scene.start()?, scene.plane.refresh(&scene.subject)?["spec"].take());
    // Each node that has no room for its daemon gets a finding and remedies of its own.
    let lacking = scene.unbound()?.iter().filter(|pod| name(pod).starts_with("web-")).count();
    let lacks_several = scene.subject["kind"] == "DaemonSet" && lacking > 1;
    let only_on = lacks_several.then(|| text(&remedy["landsOn"][0]));
    let mut report = Value::Null;
    match way {
        Way::Fix => report = fix(remedy, scene)?,
        Way::Commands => {
            scene.supply(remedy)?;
            each(&remedy["commands"]).try_for_each(|command| shell(text(command), scene))?;
        }
    }
    let finish = scene.finish(only_on)?;
    if let Some(node) = &finish.node {
        let node = node.strip_prefix("new-").map_or(node.clone(), |n| format!("(new node {n})"));
        ensure!(each(&remedy["landsOn"]).any(|foretold| *foretold == node), "it landed on {node}");
    }

    let history = scene.since(&start)?;
    harm::check(&remedy["impact"], &history)?;
    ensure!(history.exceeded.is_empty(), "it exceeded {:?}", history.exceeded);
    let (risk, is_destructive) = (text(&remedy["risk"]), harm::is_destructive(&history));
    ensure!(risk == "destructive" || !is_destructive, "it lost work or data");
    for named in each(&report["stopped"]) {
        let is_true = history.stopped.iter().any(|pod| named["name"] == name(pod));
        ensure!(is_true && named["announced"] == true, "--fix says that it stopped {named}");
    }

    let is_subject = |write: &&Value| write["object"]["name"] == "web" && write["verb"] == "patch";
    if let Some(write) = each(&report["writes"]).find(is_subject) {
        shell(text(&write["undo"]), scene)?;
        let after = scene.plane.refresh(&scene.subject)?["spec"].take();
        ensure!(spec == after, "the undo left\n{after}\nof\n{spec}");
    }
    Ok(Applied { way, finish, history })
}

/// It may run out of time, as the scheduler overlooks some changes.
fn fix(remedy: &Value, scene: &mut Scene) -> Result<Value> {
    let output = wait_for("--fix to get as far as writing", || {
        let args =
            format!("{} --fix --yes --timeout 10s --remedy {}", target(scene), text(&remedy["id"]));
        let output = scene.run(&mut through_kubectl(scene.plane, &args))?;
        let is_too_slow = output.stdout.is_empty()
            && String::from_utf8_lossy(&output.stderr).contains("took more than");
        Ok((!is_too_slow).then_some(output))
    })?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let errors = String::from_utf8_lossy(&output.stderr);
    let result = &report["findings"][0];
    let has_worked = !matches!(text(&result["code"]), "fix-refused" | "fix-failed");
    ensure!(
        has_worked && report["writes"][0].is_object(),
        "--fix: {}\n{errors}",
        result["message"]
    );
    Ok(report)
}

fn shell(command: &str, scene: &mut Scene) -> Result<()> {
    let output = scene.run(scene.plane.command("sh", &[]).args(["-c", command]))?;
    ensure!(output.status.success(), "`{command}`: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
