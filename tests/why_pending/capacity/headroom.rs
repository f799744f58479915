//! Scales generated workloads by their headroom, under the real controllers and scheduler.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use unstuck_harness::objects::location;
use unstuck_harness::oracle::{LiveCluster, SCALABLE, Scene};

use crate::run::{Run, through_kubectl};

/// How many cases run, unless `UNSTUCK_TEST_HEADROOM_CASES` asks for more.
const CASES: usize = 16;

/// Gives the rule that was said to end the headroom, and whether the figure was exact.
fn prove(scene: &mut Scene) -> Result<String> {
    let args = format!("-n {} --capacity -o json", scene.namespace());
    let report = scene.observe(|| through_kubectl(scene.plane, &args).run())?.exits(0).json();
    let entry = &report["workloads"][0];
    let (replicas, headroom) = entry["replicas"]
        .as_u64()
        .zip(entry["headroom"].as_u64())
        .with_context(|| format!("{entry}"))?;
    let scale = |scene: &Scene, replicas: u64| {
        scene.plane.patch(&location(&scene.subject), &json!({"spec": {"replicas": replicas}}))
    };
    if headroom > 0 {
        scale(scene, replicas + headroom)?;
        scene.finish(None).with_context(|| format!("not all were placed: {entry}"))?;
    }

    let path = format!(
        "/api/v1/namespaces/{}/pods?labelSelector=app%3Dweb&fieldSelector=spec.nodeName%21%3D",
        scene.namespace()
    );
    let before = scene.plane.list(&path)?.len();
    scale(scene, replicas + headroom + 1)?;
    scene.rest()?;
    let has_grown = scene.plane.list(&path)?.len() > before;
    let is_lower_bound = entry["isLowerBound"] == true;
    ensure!(is_lower_bound || !has_grown, "one more was placed: {entry}{}", scene.waiting()?);
    let how = match (is_lower_bound, has_grown) {
        (false, _) => "exact",
        (true, false) => "a lower bound, and no more fitted",
        (true, true) => "a lower bound, and more fitted",
    };
    Ok(format!("{}: {how}", entry["limitedBy"].as_str().unwrap_or_default()))
}

#[test]
fn every_replica_of_the_headroom_is_placed_and_no_more() -> Result<()> {
    let wanted = env::var("UNSTUCK_TEST_HEADROOM_CASES").map_or(Ok(CASES), |it| it.parse())?;
    // Three in four are of the first family, which has the most kinds of rule.
    let family = |seed: usize| SCALABLE[[0, 0, 0, 1, 0, 0, 0, 2][seed % 8]];
    let (seeds, tally) = (Mutex::new(0..wanted), Mutex::new(BTreeMap::<String, usize>::new()));
    let next = || seeds.lock().ok()?.next();
    let work = || -> Result<Vec<String>> {
        let (mut live, mut failed) = (LiveCluster::of_workloads()?, Vec::new());
        let has_devices = live.plane().has("The headroom of workloads with devices", 34)?;
        while let Some(seed) = next() {
            let family = Some(family(seed))
                .filter(|it| has_devices || !it.ends_with("devices"))
                .unwrap_or(SCALABLE[0]);
            match live.play(family, seed as u64, prove) {
                Ok(outcome) => tally
                    .lock()
                    .into_iter()
                    .for_each(|mut it| *it.entry(outcome.clone()).or_default() += 1),
                Err(error) => {
                    eprintln!("{family}-{seed}: {error:#}\n");
                    failed.push(format!("{family}-{seed}"));
                }
            }
        }
        Ok(failed)
    };
    let failed = thread::scope(|scope| -> Result<_> {
        let second = (wanted > CASES).then(|| scope.spawn(work));
        Ok([
            work()?,
            second.map_or(Ok(Vec::new()), |it| it.join().expect("the second plane's cases end"))?,
        ]
        .concat())
    })?;
    tally.into_inner()?.iter().for_each(|(outcome, count)| println!("{count:6} {outcome}"));
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
    Ok(())
}
