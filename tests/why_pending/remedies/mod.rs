//! Every remedy that is marked `verified`, applied to a real control plane.

mod tally;

use std::env;

use anyhow::{Result, ensure};
use serde_json::Value;
use unstuck_harness::{
    objects::name,
    oracle::{self, Expected, Finish, Rehearsal, Scene, WORKLOADS},
};

use self::tally::Tally;
use crate::run::{Run, each, through_kubectl};

/// How many cases are run unless `UNSTUCK_TEST_REMEDY_CASES` says. One in four is a workload.
const CASES: usize = 12;

#[test]
fn verified_remedies_place_the_pod() -> Result<()> {
    let corpus = oracle::load(oracle::corpus())?;
    let stuck =
        corpus.iter().filter(|case| matches!(case.expected, Expected::Unschedulable { .. }));
    let mut seeds = Vec::new();
    for case in stuck {
        seeds.push((case.name[case.family().len() + 1..].parse()?, case.family()));
    }
    seeds.sort_by_key(|(seed, _)| *seed);
    prove(Rehearsal::of_pods()?, seeds.into_iter(), cases()? - cases()? / 4)
}

#[test]
fn verified_remedies_see_the_rollout_through() -> Result<()> {
    let seeds = (0..1000).flat_map(|seed| WORKLOADS.map(|family| (seed, family)));
    prove(Rehearsal::of_workloads()?, seeds, cases()? / 4)
}

fn cases() -> Result<usize> {
    Ok(env::var("UNSTUCK_TEST_REMEDY_CASES").map_or(Ok(CASES), |cases| cases.parse())?)
}

/// Takes the seeds in order, until enough of them have been unschedulable.
fn prove<'f>(
    mut rehearsal: Rehearsal,
    seeds: impl Iterator<Item = (u64, &'f str)>,
    cases: usize,
) -> Result<()> {
    let (mut tally, only) = (Tally::default(), env::var("UNSTUCK_TEST_REMEDY_ONLY").ok());
    for (seed, family) in seeds {
        let case = format!("{family}-{seed}");
        let is_wanted = match &only {
            Some(only) => only.split(',').any(|name| name == case),
            None => tally.cases() < cases,
        };
        if is_wanted && let Err(error) = prove_case(&mut rehearsal, family, seed, &mut tally) {
            tally.fail(&case, format!("{error:#}"));
        }
    }
    println!("{tally}");
    assert!(tally.failed.is_empty(), "these cases failed: {:?}", tally.failed);
    assert!(only.is_some() || tally.applied() > 0);
    Ok(())
}

/// Names and scoring differ from one staging to the next, so each gets a report of its own, and
/// applies the remedy that stands at the next place in it.
fn prove_case(rehearsal: &mut Rehearsal, family: &str, seed: u64, tally: &mut Tally) -> Result<()> {
    let mut has_undo = false;
    for place in 0.. {
        let count = rehearsal.play(family, seed, |scene| {
            let Some(finding) = finding(scene)? else { return Ok(0) };
            let remedies = verified(&finding);
            if place == 0 {
                tally.case(family, text(&finding["code"]), !remedies.is_empty());
            }
            if let Some(remedy) = remedies.get(place) {
                has_undo |= patches_workload(remedy);
                tally.remedy(&format!("{family}-{seed}"), remedy, apply(remedy, scene));
            }
            Ok(remedies.len())
        })?;
        if place + 1 >= count {
            break;
        }
    }
    if has_undo { rehearsal.play(family, seed, |scene| fix_and_undo(scene)) } else { Ok(()) }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn target(scene: &Scene) -> String {
    let kind = text(&scene.subject["kind"]).to_lowercase();
    format!("-n {} {kind}/{} -o json", scene.namespace(), name(&scene.subject))
}

/// The first finding about the subject, if it has a pod that is unschedulable.
fn finding(scene: &Scene) -> Result<Option<Value>> {
    let report = scene.observe(|| through_kubectl(scene.plane, &target(scene)).run())?.json();
    let is_stuck = each(&report["pods"]).any(|pod| pod["verdict"] == "unschedulable");
    Ok(is_stuck.then(|| report["findings"][0].clone()))
}

fn verified(finding: &Value) -> Vec<&Value> {
    each(&finding["remedies"]).filter(|remedy| remedy["verified"] == true).collect()
}

fn patches_workload(remedy: &Value) -> bool {
    let patches = |command: &Value| text(command).contains(" web -n ");
    each(&remedy["commands"]).any(patches) && remedy["newNodes"].is_null()
}

fn shell(command: &str, scene: &Scene) -> Result<()> {
    let output = scene.run(scene.plane.command("sh", &[]).args(["-c", command]))?;
    ensure!(output.status.success(), "`{command}`: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn apply(remedy: &Value, scene: &mut Scene) -> Result<Finish> {
    scene.supply(remedy)?;
    each(&remedy["commands"]).try_for_each(|command| shell(text(command), scene))?;
    let finish = scene.finish()?;
    if let Some(node) = &finish.node {
        let node = node.strip_prefix("new-").map_or(node.clone(), |n| format!("(new node {n})"));
        ensure!(each(&remedy["landsOn"]).any(|foretold| *foretold == node), "it landed on {node}");
    }
    Ok(finish)
}

/// Has `--fix` patch the workload, and runs the undo that it reports.
fn fix_and_undo(scene: &Scene) -> Result<()> {
    let finding = finding(scene)?.unwrap_or_default();
    let Some(remedy) = verified(&finding).into_iter().find(|remedy| patches_workload(remedy))
    else {
        return Ok(());
    };
    let before = scene.plane.refresh(&scene.subject)?["spec"].take();
    let args =
        format!("{} --fix --yes --timeout 10s --remedy {}", target(scene), text(&remedy["id"]));
    let output = scene.run(&mut through_kubectl(scene.plane, &args))?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let write = each(&report["writes"]).find(|write| write["object"]["name"] == "web");
    ensure!(write.is_some(), "--fix wrote nothing: {}", String::from_utf8_lossy(&output.stderr));
    write.iter().try_for_each(|write| shell(text(&write["undo"]), scene))?;
    let after = scene.plane.refresh(&scene.subject)?["spec"].take();
    ensure!(before == after, "the undo of {} left\n{after}\nof\n{before}", remedy["id"]);
    Ok(())
}
