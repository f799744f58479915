//! What a step's Job is made of, seen from inside the step.

use std::fs;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::{ROBOTS, TARGET_ROBOT};
use unstuck_harness::worker::{REAL_IMAGE, Worker};

use super::lab::*;
use crate::run::{Run, plugin_folder};

#[test]
fn steps_get_the_robots_setting_and_their_env_unmangled() -> Result<()> {
    let lab = Lab::open("setting")?;
    lab.arm.add(item("v1", "ConfigMap", "", "tuning").with(json!({"data": {"gain": "0.5 dB"}})))?;
    let env = json!({"env": [
        {"name": "SPACED", "value": "a  b; echo 'c' \"d\" `e` $f"},
        {"name": "GAIN", "valueFrom": {"configMapKeyRef": {"name": "tuning", "key": "gain"}}},
        {"name": "PHRASE", "value": SECRET},
    ]});
    let first = r#"printf '%s\n' "$SPACED" "$GAIN" "$FLEET" "$RMW_IMPLEMENTATION" >seen"#;
    let second = "# a comment\n[ $$$$ -gt 1 ] && echo pid >>seen\n\
                  cat >>seen <<'END'\n$$$$ $(date) $HOME\nEND\n[ \"$PWD\" = \"$WORKSPACE\" ]\n";
    let steps = [script("first", ARM, first).with(env), step("second", ARM, second)];
    lab.describe(&plain(&steps))?;
    lab.apply("--context arm");

    let seen = lab.arm.worker.claim(lab.namespace, "rover-workspace").join("ws/seen");
    assert_eq!(
        fs::read_to_string(seen)?,
        "a  b; echo 'c' \"d\" `e` $f\n0.5 dB\nnorth yard\nrmw_test\npid\n$$ $(date) $HOME\n"
    );
    let job = lab.arm.get(&lab.arm.job_path("nav-first"))?;
    let pod = &job["spec"]["template"]["spec"];
    assert_eq!(pod["nodeSelector"], tenancy(ARM));
    assert_eq!(pod["containers"][0]["image"], REAL_IMAGE);
    assert_eq!(pod["containers"][0]["securityContext"]["runAsUser"], 1000);
    assert_eq!(lab.arm.names("v1", "ConfigMap"), "nav-scripts nav.unstuck tuning");

    // No line of a step may run in a directory that it did not ask for.
    let astray = step("astray", ARM, "true\necho went on").with(json!({"workspace": "no such"}));
    lab.describe(&plain(&[astray]))?;
    let ran = lab.run(&format!("{APPLY} --context arm")).exits(3).says("No such file");
    assert!(!ran.stdout.contains("| went on"));
    Ok(())
}

#[test]
fn plain_kubernetes_needs_only_an_image_and_an_instance() -> Result<()> {
    let plane = ControlPlane::builder().controllers(&["job"]).start()?;
    let worker = Worker::start(&plane, json!({}))?;
    let scoped = json!({"name": "here", "instances": ["lone"], "command": "echo in $PWD",
        "scope": {"scopeType": "Path", "path": "/"}});
    let build = plain(&[scoped, quick("there", "other"), quick("last", "lone")]).to_string();
    let run = |args: &str| {
        let mut kubectl = plane.kubectl_with_plugins(plugin_folder());
        kubectl.arg("buildmgr").args(args.split_whitespace()).feed(&build)
    };
    run("apply -f - --yes --instance lone").exits(3).says("give --image");
    run("apply -f - --yes --image any").exits(3).says("give --instance local=NAME");
    run(&format!("apply -f - --yes --instance lone --image {REAL_IMAGE}")).exits(0);
    assert_eq!(worker.starts("default").len(), 2);
    assert_eq!(run("logs nav here").exits(0).stdout, "in /\n");
    let status = run("status -o json").exits(0).json();
    assert_eq!(steps(&status, "local"), "here:succeeded there:skipped last:succeeded");
    run("delete nav --yes").exits(0);
    run("status").exits(0).says("No build in namespace default");
    Ok(())
}

#[test]
fn a_job_gets_the_user_and_the_access_of_its_robots_release() -> Result<()> {
    let lab = Lab::bare("releases")?;
    let grant = |kind| json!({"additionalConfigs": {"GRANT_PERMISSION": {"configType": kind, "value": "/opt"}}});
    let volumes = json!({"volumeStatuses": {"var": {"created": true}}});
    let recent = json!({"uid": 1001, "persistentDirs": []});
    let cases = [
        (json!({"buildManagerTemplate": {}}), &volumes, None, vec![]),
        (json!({}), &volumes, Some(1000), vec![]),
        (grant("Env"), &recent, Some(1001), vec!["/etc/robolaunch"]),
        (grant("Operator"), &recent, Some(1001), vec!["/opt", "/etc/robolaunch"]),
    ];
    for (index, (spec, status, user, paths)) in cases.into_iter().enumerate() {
        let name = format!("robot{index}");
        let status = status.clone().with(json!({"image": "example.com/recorded:1"}));
        let robot = json!({"metadata": {"labels": tenancy(CLOUD)}, "spec": spec, "status": status});
        lab.cloud.add(item(ROBOTS, "Robot", "", &name).with(robot))?;
        let metadata = json!({"name": name, "labels": {TARGET_ROBOT: name}});
        lab.describe(&plain(&[quick("a", CLOUD)]).with(json!({"metadata": metadata})))?;
        lab.apply("");
        let job = lab.cloud.get(&lab.cloud.job_path(&format!("{name}-a")))?;
        let container = &job["spec"]["template"]["spec"]["containers"][0];
        let lines = container["command"][2].as_str().unwrap_or_default().lines();
        let granted: Vec<_> =
            lines.filter_map(|it| Some(it.split_once("robolaunch:rwx ")?.1)).collect();
        assert_eq!((container["securityContext"]["runAsUser"].as_u64(), granted), (user, paths));
    }
    Ok(())
}
