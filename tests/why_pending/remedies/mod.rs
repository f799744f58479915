//! Every remedy that is marked `verified`, and every drain, done to a real control plane.

mod apply;
mod drains;
mod harm;
mod tally;

use std::sync::Mutex;
use std::{env, thread};

use anyhow::Result;
use serde_json::Value;
use unstuck_harness::ControlPlane;
use unstuck_harness::oracle::{self, BYSTANDERS, DRAINS, Expected, LiveCluster, WORKLOADS};

use self::apply::Way;
use self::tally::Tally;
use crate::run::each;

/// A family and a seed.
type Case<'f> = (&'f str, u64);

/// The corpus's unschedulable seeds of some families.
fn stuck(corpus: &[oracle::Case], is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Case<'_>>> {
    let mut cases = Vec::new();
    for case in corpus.iter().filter(|case| is_wanted(case.family())) {
        if matches!(case.expected, Expected::Unschedulable { .. }) {
            cases.push((case.family(), case.name[case.family().len() + 1..].parse()?));
        }
    }
    cases.sort_by_key(|(_, seed)| *seed);
    Ok(cases)
}

#[test]
fn verified_remedies_place_the_pod() -> Result<()> {
    let corpus = oracle::load(oracle::corpus())?;
    prove(LiveCluster::of_pods, stuck(&corpus, |it| !it.ends_with("devices"))?, 9, remedies)
}

#[test]
fn verified_remedies_free_devices() -> Result<()> {
    if !ControlPlane::builder().scheduler(false).start()?.has("Device allocation", 34)? {
        return Ok(());
    }
    let corpus = oracle::load(oracle::corpus())?;
    prove(LiveCluster::of_pods, stuck(&corpus, |it| it.ends_with("devices"))?, 9, remedies)
}

#[test]
fn verified_remedies_see_the_rollout_through() -> Result<()> {
    prove(LiveCluster::of_workloads, seeds(&WORKLOADS), 3, remedies)
}

#[test]
fn verified_remedies_harm_no_bystander_unannounced() -> Result<()> {
    prove(LiveCluster::of_workloads, seeds(&BYSTANDERS), 8, remedies)
}

#[test]
fn real_drains_do_what_was_announced() -> Result<()> {
    prove(LiveCluster::of_workloads, seeds(&DRAINS), 8, |live, (family, seed), tally| {
        tally.count("cases", true);
        live.play(family, seed, |scene| drains::prove(&format!("{family}-{seed}"), scene, tally))
    })
}

fn seeds<'f>(families: &[&'f str]) -> Vec<Case<'f>> {
    (0..2000).flat_map(|seed| families.iter().map(move |family| (*family, seed))).collect()
}

/// Takes the cases in order until enough of them have counted: `share`, unless the environment asks
/// for more, which two control planes then divide between them.
fn prove(
    start: fn() -> Result<LiveCluster>,
    mut cases: Vec<Case>,
    share: usize,
    prove_case: fn(&mut LiveCluster, Case, &Tally) -> Result<()>,
) -> Result<()> {
    let wanted = env::var("UNSTUCK_TEST_REMEDY_CASES").map_or(Ok(share), |cases| cases.parse())?;
    let only = env::var("UNSTUCK_TEST_REMEDY_ONLY").ok();
    let name = |(family, seed): Case| format!("{family}-{seed}");
    if let Some(only) = &only {
        cases.retain(|case| only.split(',').any(|it| it == name(*case)));
    }
    let (tally, cases) = (Tally::default(), Mutex::new(cases.into_iter()));
    let next =
        || cases.lock().ok()?.next().filter(|_| only.is_some() || tally.get("cases") < wanted);
    let work = || -> Result<()> {
        let mut live = start()?;
        while let Some(case) = next() {
            if let Err(error) = prove_case(&mut live, case, &tally) {
                tally.fail(&name(case), format!("{error:#}"));
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let second = (wanted > share).then(|| scope.spawn(work));
        work().and(second.map_or(Ok(()), |it| it.join().expect("the second plane's cases end")))
    })?;
    println!("{tally}");
    assert!(tally.failed().is_empty(), "these cases failed: {:?}", tally.failed());
    assert!(only.is_some() || tally.get("remedies through --fix") + tally.get("drains") > 0);
    Ok(())
}

/// Names and scoring differ from one staging to the next, so each gets a report of its own, and
/// applies the remedy that stands at the next place in it. For every other seed, a last staging tries
/// the printed commands of one of them.
fn remedies(live: &mut LiveCluster, (family, seed): Case, tally: &Tally) -> Result<()> {
    let case = format!("{family}-{seed}");
    let mut play = |place: usize, way| {
        live.play(family, seed, |scene| {
            let Some(finding) = apply::finding(scene)? else { return Ok(0) };
            let mut remedies: Vec<_> =
                each(&finding["remedies"]).filter(|remedy| remedy["verified"] == true).collect();
            if (place, way) == (0, Way::Fix) {
                tally.case(text(&finding["code"]), !remedies.is_empty());
            }
            remedies.retain(|remedy| way == Way::Fix || !apply::needs_supplies(remedy));
            let place = if way == Way::Fix { place } else { place % remedies.len().max(1) };
            if let Some(remedy) = remedies.get(place) {
                let before = scene.waiting()?;
                match apply::apply(remedy, way, scene) {
                    Ok(applied) => tally.remedy(&case, remedy, &applied),
                    Err(error) => {
                        let after = scene.waiting()?;
                        tally.fail(
                            &case,
                            format!("{error:#}\n{remedy}\nbefore:{before}\nafter:{after}"),
                        );
                    }
                }
            }
            Ok(remedies.len())
        })
    };
    let mut place = 0;
    while play(place, Way::Fix)? > place + 1 {
        place += 1;
    }
    if place > 0 && seed.is_multiple_of(2) {
        play(seed as usize / 2, Way::Commands)?;
    }
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
