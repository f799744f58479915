//! `--save` of a dump, the file itself, and the files of earlier releases.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};

use super::packing::gunzip;
use super::samples::{self, CANARY, list};
use crate::run::{Ran, Run, column, each, in_repository};

/// The version of the files that `--save` writes.
const FORMAT: u32 = 2;

/// Puts the canary wherever an object can hold a credential.
pub fn plant(object: &mut Value) {
    let url = format!("https://ci:{CANARY}@git.example.com/a.git?token={CANARY}");
    let applied = json!({"spec": {"password": CANARY}}).to_string();
    object.merge(json!({"metadata": {"annotations": {
        "kubectl.kubernetes.io/last-applied-configuration": applied,
        "example.com/source": url,
    }}}));
    let login = format!("{CANARY}:1234");
    let env = [("PHRASE", CANARY), ("REPOSITORY", &url), ("LOGIN", &login), ("HOOK_URL", CANARY)];
    for pointer in ["/spec/containers", "/spec/template/spec/containers", "/spec/steps"] {
        for runner in
            object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
        {
            env.iter().for_each(|(name, value)| {
                runner["env"].push(json!({"name": name, "value": value}))
            });
        }
    }
    let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut);
    for condition in conditions.into_iter().flatten().filter(|own| own["type"] != "PodScheduled") {
        condition["message"] =
            format!("cannot fetch {url} with -o user=me,password={CANARY}").into();
    }
    let statuses = object.pointer_mut("/status/containerStatuses").and_then(Value::as_array_mut);
    for status in statuses.into_iter().flatten() {
        status["lastState"] = json!({"terminated": {"exitCode": 0, "message": CANARY}});
    }
    match object["kind"].as_str().unwrap_or_default() {
        "Kustomization" => object["spec"]["postBuild"] = json!({"substitute": {"phrase": CANARY}}),
        "Cluster" => {
            object["spec"].merge(json!({"proxyURL": url, "proxyHeader": {"X-Auth": CANARY}}))
        }
        "Robot" => {
            object["spec"]["additionalConfigs"]["PHRASE"] =
                json!({"configType": "Env", "value": CANARY})
        }
        "Secret" => object["data"]["phrase"] = BASE64_STANDARD.encode(CANARY).into(),
        "BareMetalHost" => object["spec"]["image"]["url"] = url.into(),
        "Pod" => object["spec"]["containers"][0]["args"].push(format!("-p{CANARY}").into()),
        _ => {}
    }
}

/// A Secret and a ConfigMap that hold the canary.
pub fn hoards(namespace: &str) -> [Value; 2] {
    let mut hoards = [("Secret", BASE64_STANDARD.encode(CANARY)), ("ConfigMap", CANARY.into())]
        .map(|(kind, value)| {
            item("v1", kind, namespace, "hoard").with(json!({"data": {"phrase": value}}))
        });
    hoards.iter_mut().for_each(plant);
    hoards
}

#[track_caller]
pub fn assert_clean(text: &str) {
    for canary in [CANARY, BASE64_STANDARD.encode(CANARY).trim_end_matches('=')] {
        let line = text.lines().find(|line| line.contains(canary));
        assert_eq!(line, None, "a secret shows");
    }
}

/// Checks that a replay printed just what the run that saved `file` did, and that nothing leaked.
#[track_caller]
pub fn assert_replayed(saving: &Ran, replay: &Ran, file: &Path) {
    assert!(!saving.stdout.is_empty(), "{saving:?}");
    assert_eq!((replay.code, &replay.stdout), (saving.code, &saving.stdout), "{}", replay.stderr);
    let saved = gunzip(&fs::read(file).expect("it was saved"));
    for text in [&saving.stdout, &saving.stderr, &replay.stderr, &saved] {
        assert_clean(text);
    }
}

#[test]
fn a_saved_dump_replays_the_same_and_no_canary_shows() {
    for mut sample in samples::all() {
        sample.objects.iter_mut().for_each(plant);
        let namespace = sample.objects.iter().find_map(|own| own["metadata"]["namespace"].as_str());
        sample.objects.extend(hoards(namespace.unwrap_or_default()));
        sample.write("dump.json", list(&sample.objects).to_string());
        let more: &[_] = match sample.plugin {
            "why-pending" => &["--audit -o wide", "--without-node titan-11 -o json"],
            _ => &[],
        };
        for flags in ["-o json", "-o yaml", "-o wide", ""].iter().chain(more) {
            let plain = sample.run(&format!("{flags} --from dump.json"));
            let saving = sample.run(&format!("{flags} --from dump.json --save saved --yes"));
            assert_replayed(&plain, &saving, &sample.path("saved"));
            let replay = sample.run(&format!("{flags} --from saved --save again --yes"));
            assert_replayed(&saving, &replay, &sample.path("again"));
            let again = sample.run(&format!("{flags} --from again"));
            assert_replayed(&saving, &again, &sample.path("again"));
        }
    }
}

#[test]
fn the_file_is_private_and_replaces_another_only_with_consent() -> Result<()> {
    for sample in samples::all() {
        let reference = sample.reference("--now 2027-01-02T03:04:05Z --save saved");
        assert_eq!(fs::metadata(sample.path("saved"))?.permissions().mode() & 0o777, 0o600);
        assert_eq!(sample.report("saved"), reference);
        let head = format!("{{\"unstuckSnapshot\":{FORMAT},");
        assert!(gunzip(&fs::read(sample.path("saved"))?).starts_with(&head));
        let piped = sample
            .plugin(&format!("{} -o json --from -", sample.command))
            .feed(&gunzip(&fs::read(sample.path("saved"))?));
        assert_eq!(piped.json(), reference.1);

        sample.write("mine", "my notes");
        sample.run("--from reference.json --save mine").fails_with("mine exists");
        sample.run("--from absent.json --save mine --yes").fails_with("cannot read absent.json");
        assert_eq!(fs::read_to_string(sample.path("mine"))?, "my notes");
        sample.run("--from reference.json --save no/saved").fails_with("cannot write no/saved");
        sample
            .run("--from reference.json --save ./reference.json --yes")
            .fails_with("also an input");
        sample.run("--from reference.json --from saved").fails_with("read alone");
        assert_eq!(fs::read_dir(sample.path(""))?.count(), 3, "a draft was left behind");
    }
    samples::fleet().plugin("gc --save saved").run().exits(2);
    samples::build().plugin("delete nav --save saved").run().exits(2);
    Ok(())
}

/// With `UNSTUCK_NEW_FIXTURES=1`, tests write those that are missing.
pub fn offer_as_fixture(file: &Path, name: &str) -> Result<()> {
    let fixture = in_repository(&format!("tests/dumps/fixtures/{name}-{FORMAT}.gz"));
    if env::var_os("UNSTUCK_NEW_FIXTURES").is_some() && !fixture.exists() {
        fs::copy(file, fixture)?;
    }
    Ok(())
}

/// These files never change: users have such files too.
#[test]
fn files_of_every_format_still_replay() {
    (1..=FORMAT).for_each(fixtures_replay);
}

fn fixtures_replay(format: u32) {
    let from = |name| {
        format!(
            "-o json --from {}",
            in_repository(&format!("tests/dumps/fixtures/{name}-{format}.gz")).display()
        )
    };
    let report = samples::incident().run(&from("why-pending")).exits(3).json();
    assert_eq!(column(&report["findings"], "code")[0], "priority-deadlock");
    let remedy = &report["findings"][0]["remedies"][0];
    assert_eq!(remedy["verified"], true);
    assert!(remedy["commands"].to_string().contains("--context="), "{remedy}");

    let report = samples::fleet().run(&from("rebalance")).exits(0).json();
    assert_eq!(report["workloads"][0]["predicted"], json!({"member1": 2, "member2": 4}));

    let report =
        samples::build().plugin(&format!("plan {}", from("buildmgr"))).run().exits(0).json();
    let actions = each(&report["instances"]).map(|own| column(&own["steps"], "action").join(" "));
    assert_eq!(actions.collect::<Vec<_>>(), ["keep skip skip", "skip keep replace"]);

    let report = samples::hosts().run(&from("bmo-status")).exits(3).json();
    assert_eq!(column(&report["findings"], "code"), ["data-secret-missing", "ironic-unreachable"]);

    samples::fleet().run(&from("why-pending")).fails_with("it was saved by kubectl why-pending");
}
