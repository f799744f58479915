//! The model against decisions of the real scheduler.

use std::env;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::oracle::{self, Case, Expected, FAMILIES, Recorder, Scores};

use crate::run::{Run, alone, column, each};

fn disagreement(case: &Case) -> Option<String> {
    let args = format!("--from - -n shop target -o json --scheduler-version {}", case.scheduler);
    let report = alone(&args).feed(&case.dump()).json();
    let pod = &report["pods"][0];
    let sorted = |list: &Value| {
        let mut names: Vec<_> = each(list).filter_map(Value::as_str).collect();
        names.sort_unstable();
        json!(names)
    };
    let (verdict, preemption) = (&pod["verdict"], &pod["preemption"]);
    let ours = match verdict.as_str() {
        Some("fits") if let Expected::Scored { node, .. } = &case.expected => {
            let mut scores: Scores =
                serde_json::from_value(pod["scores"].clone()).unwrap_or_default();
            scores.values_mut().for_each(|of_node| of_node.retain(|_, score| *score != 0));
            let preferred = &pod["preferredNodes"];
            let node = each(preferred).find(|it| *it == node).unwrap_or(preferred);
            json!({"verdict": "scored", "node": node, "scores": scores})
        }
        Some("fits") => json!({"verdict": verdict, "feasibleNodes": pod["feasibleNodes"]}),
        Some("preempts") => {
            json!({"verdict": verdict, "node": preemption["node"], "victims": sorted(&preemption["victims"])})
        }
        _ => json!({"verdict": verdict, "message": pod["predictedMessage"]}),
    };
    let is_error = column(&report["findings"], "severity").contains(&"error");
    let agrees = ours == json!(case.expected) && is_error == (verdict == "unschedulable");
    (!agrees).then(|| {
        format!("{}\n  scheduler: {}\n  plugin:    {ours}", case.name, json!(case.expected))
    })
}

#[test]
fn agrees_with_every_recorded_decision_of_each_supported_release() -> Result<()> {
    let mut cases = oracle::load(oracle::corpus())?;
    cases.extend(oracle::load(oracle::older_corpus())?);
    for minor in 31..=34 {
        let is_recorded =
            cases.iter().any(|case| case.scheduler.starts_with(&format!("v1.{minor}.")));
        assert!(is_recorded, "no case is from Kubernetes 1.{minor}");
    }
    let wrong: Vec<_> = cases.iter().filter_map(disagreement).collect();
    assert!(wrong.is_empty(), "{} cases differ:\n{}", wrong.len(), wrong.join("\n"));
    Ok(())
}

/// The seed is in no corpus. `UNSTUCK_TEST_SEED` picks another, and `now` takes it from the clock.
#[test]
fn agrees_with_the_live_scheduler_on_fresh_seeds() -> Result<()> {
    let first = match env::var("UNSTUCK_TEST_SEED").as_deref() {
        Ok("now") => SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs(),
        Ok(seed) => seed.parse()?,
        Err(_) => 1_000_000,
    };
    let (mut recorder, mut wrong) = (Recorder::start()?, Vec::new());
    if !recorder.plane().has("Agreement to the letter", 31)? {
        return Ok(());
    }
    for family in FAMILIES {
        if recorder.plane().has(family, oracle::first_minor(family))? {
            for seed in [first, first + 1] {
                wrong.extend(disagreement(&recorder.record(family, seed)?));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
