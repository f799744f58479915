//! Waves, `--on`, and reports on many clusters.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::wait_until;

use super::lab::*;
use crate::run::{Ran, Run, column, direct, each, time_out_at};

#[test]
fn a_saved_plan_runs_in_its_waves() -> Result<()> {
    let lab = Lab::open("waves")?;
    lab.describe(&federated(&[quick("a", CLOUD), step("x", ARM, GATE)]))?;
    lab.read_only(&format!("{PLAN} --canary {ARM} --save-plan out"))
        .exits(0)
        .says("Wave 1, canary: arm. Wave 2: cloud.");
    lab.read_only(&format!("{PLAN} --max-parallel 1")).says("Wave 1: cloud. Wave 2: arm.");
    for flags in ["--canary cloud", "--max-parallel 2", "--on arm"] {
        lab.read_only(&format!("apply --plan out --yes {flags}")).exits(2);
    }
    assert!(lab.read_only(&format!("{APPLY} --canary amr")).exits(2).stderr.contains("cloud, arm"));
    lab.arm.link.cut();
    lab.read_only("apply --plan out --yes")
        .exits(1)
        .says("ahead of a canary, and arm could not be planned");
    lab.arm.link.mend();

    let mut apply = lab.start("apply --plan out --yes");
    apply.until("step 1 of 1: x")?;
    assert!(lab.cloud.attempts().iter().all(|write| !write.took_effect));
    lab.arm.open_gate()?;
    apply.end().exits(0);
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a", "x"]);
    Ok(())
}

#[test]
fn on_leaves_the_other_clusters_alone() -> Result<()> {
    let lab = Lab::open("narrowed")?;
    let build = |command| federated(&[step("a", CLOUD, command), step("x", ARM, command)]);
    lab.describe(&build("true"))?;
    lab.apply("");
    lab.describe(&build("echo edited"))?;
    let before = lab.arm.attempts();
    lab.arm.link.cut();
    lab.read_only(&format!("{PLAN} --on rover-*")).exits(2);
    let report = lab.apply("--on cl*");
    assert_eq!((column(&report["instances"], "cluster"), codes(&report)), (vec!["cloud"], vec![]));
    lab.arm.link.mend();
    assert_eq!(lab.arm.attempts(), before);
    lab.read_only("status").exits(3).says("arm is behind: it has revision 1");

    lab.apply("--on arm");
    lab.read_only("status").exits(0);
    lab.read_only(PLAN).says("No changes.");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a a", "x x"]);
    Ok(())
}

#[test]
fn a_member_that_stays_away_holds_the_next_wave_only_as_a_canary() -> Result<()> {
    let lab = Lab::open("away")?;
    lab.describe(&federated(&[step("a", CLOUD, GATE), quick("x", ARM)]))?;
    let lose_cloud = |flags: &str| {
        let ran = time_out_at("for it to come back", |time| {
            lab.cloud.link.mend();
            let mut apply = lab.start(&format!("{APPLY} {flags} --timeout {time}"));
            // It may time out first.
            let _ = apply.until("step 1 of 1: a");
            lab.cloud.link.cut();
            apply.end()
        });
        ran.exits(1).says("nav-a on cloud may still be running")
    };
    lose_cloud("--canary 1").says("The canary cloud did not finish");
    assert_eq!(lab.arm.ran(), "");
    lose_cloud("--max-parallel 1");
    lab.arm.until_ran("x")?;

    lab.cloud.link.mend();
    lab.cloud.open_gate()?;
    lab.apply("");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a", "x"]);
    Ok(())
}

#[test]
fn a_job_that_the_server_forbids_holds_the_next_wave() -> Result<()> {
    let lab = Lab::open("forbidden")?;
    let none = json!({"count/jobs.batch": "0"});
    let quota = item("v1", "ResourceQuota", "", "jobs").with(json!({"spec": {"hard": none}}));
    lab.cloud.patch_status(&lab.cloud.add(quota)?, &json!({"hard": none, "used": none}))?;
    lab.describe(&federated(&[quick("test", CLOUD), quick("flash", ARM)]))?;
    wait_until("the quota to hold", || {
        Ok(lab.run(&format!("{APPLY} --dry-run=server")).stdout.contains("exceeded quota"))
    })?;
    let ran = lab.run(&format!("{APPLY} --max-parallel 1")).exits(1).says("started on arm");
    assert!(ran.stderr.contains("exceeded quota") && !ran.stdout.contains("running"), "{ran:?}");
    assert_eq!(lab.arm.ran(), "");
    Ok(())
}

#[test]
fn stop_reaches_the_next_wave_while_the_first_is_away() -> Result<()> {
    let lab = Lab::open("stopped-away")?;
    lab.describe(&federated(&[quick("a", CLOUD), quick("x", ARM)]))?;
    lab.apply("");
    lab.describe(&federated(&[step("a", CLOUD, GATE), step("x", ARM, "true")]))?;
    let mut apply = lab.start(&format!("{APPLY} --max-parallel 1"));
    apply.until("step 1 of 1: a")?;
    lab.cloud.link.cut();
    lab.run("stop nav --yes --member arm=arm --member cloud=cloud").exits(1);
    lab.cloud.open_gate()?;
    lab.cloud.link.mend();
    apply.end().exits(3).says("was stopped on arm");
    assert_eq!(lab.arm.ran(), "x");
    Ok(())
}

#[test]
fn two_builds_that_start_at_once_take_turns_on_a_volume() -> Result<()> {
    let lab = Lab::open("turns")?;
    for name in ["a", "b"] {
        let steps =
            [step(&format!("{name}1"), CLOUD, "sleep 0.3"), quick(&format!("{name}2"), CLOUD)];
        lab.write(name, &plain(&steps).with(named(name)))?;
    }
    let both = ["a", "b"].map(|name| (name, lab.start(&format!("apply -f {name} --yes"))));
    // The slower one may plan only once the other has begun.
    let ended = both.map(|(name, apply)| (name, apply.end()));
    for (name, ran) in ended.into_iter().filter(|(_, ran)| ran.code != Some(0)) {
        ran.exits(3).says("has not ended");
        lab.run(&format!("apply -f {name} --yes")).exits(0);
    }
    assert!(["a1 a2 b1 b2", "b1 b2 a1 a2"].contains(&&*lab.cloud.ran()), "{}", lab.cloud.ran());
    Ok(())
}

#[test]
fn a_build_whose_robot_is_gone_is_behind_and_does_not_run_without_it() -> Result<()> {
    let lab = Lab::open("robotless")?;
    lab.describe(&plain(&[quick("a", CLOUD)]))?;
    lab.apply("");
    lab.kubectl("delete robot rover").output()?;
    assert_eq!(codes(&lab.read_only("status -o json").exits(3).json()), ["instance-behind"]);
    assert_eq!(
        codes(&lab.read_only(&format!("{APPLY} -o json")).exits(3).json()),
        ["robot-missing"]
    );
    Ok(())
}

fn offline(build: &Value, flags: &str) -> Ran {
    let mut plan = direct("buildmgr");
    plan.args(["plan", "-f", "-", "--offline"])
        .args(flags.split_whitespace())
        .feed(&build.to_string())
}

fn rovers() -> Vec<String> {
    (1..=50).map(|number| format!("rover-{number}")).collect()
}

fn fits_a_screen(ran: Ran) -> Ran {
    let lines: Vec<_> = ran.stdout.lines().collect();
    assert!(
        lines.len() <= 24 && lines.iter().all(|line| line.chars().count() <= 80),
        "{}",
        ran.stdout
    );
    ran
}

#[test]
fn the_plan_for_fifty_robots_fits_a_screen() {
    let rovers = rovers();
    let clusters: Vec<_> = [CLOUD].into_iter().chain(rovers.iter().map(String::as_str)).collect();
    let on_rovers = |name| quick(name, "").with(json!({"instances": rovers}));
    let build = federated(&[quick("test", CLOUD), on_rovers("compile"), on_rovers("flash")])
        .with(placed_on(&clusters));
    let flags = "--canary rover-7 --max-parallel 5";
    fits_a_screen(offline(&build, flags).exits(0))
        .says("cluster cloud-1 50 like rover-1")
        .says("Wave 1, canary: rover-7.")
        .says("Waves 4 to 11: the other 40 clusters, 5 at a time.");
    offline(&build, "--canary 1").says("No canary runs compile and flash");
    let report = offline(&build, &format!("{flags} -o json")).json();
    assert_eq!(each(&report["instances"]).filter(|it| it["wave"] == 11).count(), 5);
}

#[test]
fn the_status_of_fifty_robots_fits_a_screen() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut status = direct("buildmgr");
    status.arg("status");
    let members: serde_json::Map<_, _> = rovers().into_iter().map(|it| (it, json!(""))).collect();
    for (index, rover) in rovers().iter().enumerate() {
        let number = if index < 45 { 2 } else { 1 };
        let state = json!({
            "version": 2,
            "cluster": rover,
            "members": members,
            "applied": {"number": number, "digest": format!("{number}"), "time": format!("2026-01-0{number}T00:00:00Z")},
            "steps": [{"name": "a", "instances": []}],
            "records": [{"step": "a", "fingerprint": "", "run": 1, "done": true}],
        });
        let labels = json!({"buildmgr.unstuck.dev/build": "nav"});
        let map = item("v1", "ConfigMap", "fleet", "nav.unstuck").with(
            json!({"metadata": {"labels": labels}, "data": {"state.json": state.to_string()}}),
        );
        let job = foreign_job("other").with(json!({"metadata": {"namespace": "fleet"}}));
        let path = folder.path().join(rover);
        fs::write(
            &path,
            json!({"apiVersion": "v1", "kind": "List", "items": [map, job]}).to_string(),
        )?;
        status.arg("--from").arg(format!("{rover}={}", path.display()));
    }
    fits_a_screen(status.run().exits(3))
        .says("45 like rover-1 5 like rover-46 revision 2 1")
        .says("rover-46 is behind")
        .says("Likewise rover-47, rover-48, rover-49, rover-50;");
    Ok(())
}

#[test]
fn a_placeholder_is_refused_wherever_it_stands() {
    let build = || federated(&[quick("a", CLOUD)]).with(placed_on(&[CLOUD]));
    let template = |content: Value| build().with(json!({"spec": {"template": content}}));
    let selected = json!({"name": "a", "workspace": "ws", "command": "true", "selector": {"robolaunch.io/cloud-instance": "<X>"}});
    offline(&build(), "").exits(0);
    for build in [
        build().with(json!({"metadata": {"namespace": "<X>"}})),
        build().with(named("<X>")),
        build().with(placed_on(&[CLOUD, "<X>"])),
        build().with(json!({"metadata": {"labels": {"team": "<X>"}}})),
        template(json!({"metadata": {"labels": {"robolaunch.io/target-robot": "<X>"}}})),
        template(json!({"metadata": {"labels": {"<X>": "a"}}})),
        template(json!({"spec": {"steps": [quick("a", "<X>")]}})),
        template(json!({"spec": {"steps": [selected]}})),
        plain(&[quick("a", "<X>")]),
    ] {
        assert!(
            codes(&offline(&build, "-o json").exits(3).json()).contains(&"name-invalid"),
            "{build}"
        );
        offline(&build, "").says("\"<X>\"");
    }
    let placeholder = quick("a", CLOUD).with(json!({"workspace": "<X>"}));
    offline(&plain(&[placeholder]), "").exits(3).says("placeholder");
    offline(&build(), "--instance <X>").exits(2);
    let context = "admin@rover";
    offline(&build().with(placed_on(&[context])), &format!("--member {context}={context}"))
        .exits(0);
}
