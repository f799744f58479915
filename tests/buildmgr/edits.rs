//! What runs again after an edit, and what does not.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::Edit;

use super::lab::*;

#[test]
fn an_edit_runs_its_step_and_those_after_it() -> Result<()> {
    let lab = Lab::open("edits")?;
    let apply = |build: &[&Value], flags: &str| -> Result<String> {
        lab.describe(&plain(&build.iter().copied().cloned().collect::<Vec<_>>()))?;
        Ok(steps(&lab.apply(flags), "cloud"))
    };
    let [a, b, c, new] = ["a", "b", "c", "new"].map(|name| quick(name, CLOUD));
    apply(&[&a, &b], "")?;
    assert_eq!(apply(&[&a, &b, &c], "")?, "a:keep b:keep c:create");
    assert_eq!(apply(&[&a, &b, &new, &c], "")?, "a:keep b:keep new:create c:replace");
    assert_eq!(apply(&[&a, &b, &c], "")?, "a:keep b:keep c:keep new:delete");

    let b = script("b", CLOUD, &format!("API_TOKEN={SECRET} echo https://me:{SECRET}@example.com"))
        .with(json!({"env": [{"name": "PHRASE", "value": SECRET}]}));
    lab.describe(&plain(&[a.clone(), b.clone(), c.clone()]))?;
    lab.read_only(PLAN).exits(0).says("- echo this is b").says("+ env: PHRASE=***");
    assert_eq!(apply(&[&a, &b, &c], "")?, "a:keep b:replace c:replace");
    lab.run("logs nav b").exits(0).says("https://***@example.com");
    assert_eq!(apply(&[&a, &b, &c], "--rerun c")?, "a:keep b:keep c:replace");
    assert_eq!(lab.cloud.ran(), "a b c new c b c c");
    Ok(())
}

#[test]
fn a_finished_step_outlives_its_job() -> Result<()> {
    let lab = Lab::open("cleaned")?;
    lab.describe(&plain(&[quick("a", CLOUD)]))?;
    lab.apply("");
    lab.kubectl("delete jobs --all").output()?;
    lab.read_only(APPLY).exits(0).says("its Job was cleaned up");
    lab.run("logs nav a").fails_with("its log went with its Job");
    lab.describe(&plain(&[quick("a", CLOUD), quick("b", CLOUD)]))?;
    lab.apply("");
    assert_eq!([lab.cloud.ran(), lab.cloud.jobs()], ["a b", "nav-b"]);
    assert_eq!(steps(&lab.run("status -o json").json(), "cloud"), "a:succeeded b:succeeded");
    Ok(())
}

#[test]
fn the_pod_of_a_replaced_step_ends_before_the_next_begins() -> Result<()> {
    let lab = Lab::open("overtaken")?;
    lab.describe(&plain(&[step("a", CLOUD, GATE), quick("never", CLOUD)]))?;
    let first = lab.start(APPLY);
    lab.cloud.until_ran("a")?;
    lab.describe(&plain(&[quick("a", CLOUD), quick("b", CLOUD)]))?;
    lab.apply("");
    assert!(!first.end().exits(3).says("went no further").stdout.contains("failed"));
    assert_eq!(lab.cloud.ran(), "a a b");
    Ok(())
}
