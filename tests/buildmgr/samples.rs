//! robolaunch's public manifests, from the folder `UNSTUCK_SHARED`. Their commands install
//! packages, so they get an image whose pods are only recorded.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;
use unstuck_harness::objects::Edit;
use unstuck_harness::robolaunch::owned_by;

use super::lab::*;

const RECORDED: &str = "--image example.com/recorded:1";

/// Makes the samples `samples/` in the lab's folder.
fn link(lab: &Lab) -> Result<PathBuf> {
    let shared = env::var_os("UNSTUCK_SHARED").context("UNSTUCK_SHARED is not set")?;
    let folder = fs::canonicalize(shared)?.join("samples/buildmgr");
    std::os::unix::fs::symlink(&folder, lab.path("samples"))?;
    Ok(folder)
}

/// The flags that make the two clusters the instances of these names.
fn as_instances(cloud: &str, arm: &str) -> String {
    format!(
        "--member {cloud}=cloud --member {arm}=arm --instance {cloud}={cloud} --instance {arm}={arm}"
    )
}

#[test]
#[ignore = "needs UNSTUCK_SHARED"]
fn public_samples_split_between_their_instances_and_lose_their_stray() -> Result<()> {
    let lab = Lab::bare("my-fleet")?;
    let folder = link(&lab)?;
    let apply =
        |file: &str, flags: &str| format!("apply -f samples/{file} --yes {RECORDED} {flags}");

    let flags = as_instances("robot-cloud-02", "robot-cloudy-01");
    lab.run(&apply("federatedbuildmanager-selector.yaml", &flags)).exits(0);
    assert_eq!([lab.cloud.jobs(), lab.arm.jobs()], ["build-cloudy-rosdep-cloudy", ""]);
    lab.run("delete build-cloudy --yes").exits(0);

    let hybrid =
        "-f samples/federatedbuildmanager-cloudy-hybrid.yaml -f samples/federatedrobot-cloudy.yaml";
    let members = "--member cloud-instance=cloud --member cloudy-mini-agv=arm";
    let plan =
        lab.read_only(&format!("plan {hybrid} {members} {RECORDED} -o json")).exits(0).json();
    for cluster in ["cloud-instance", "cloudy-mini-agv"] {
        assert_eq!(steps(&plan, cluster).matches(":create").count(), 4);
    }

    let (file, flags) = (
        "buildmanager-instances-with-status.yaml",
        as_instances("robot-cloud-02", "cloudy-mini-agv"),
    );
    lab.run(&apply(file, &flags)).exits(0);
    assert_eq!(
        lab.cloud.ran(),
        "rosdep-cloudy rosdep-cloudy compress-pkgs build-cloudy build-2-cloudy"
    );
    assert_eq!(lab.arm.ran(), "rosdep-physical camera-pkgs build-physical micro-ros-physical");
    lab.read_only(&apply(file, &flags)).exits(0);
    lab.run("delete build-cloudy --yes").exits(0);

    let reported: Value = serde_yaml::from_str(&fs::read_to_string(folder.join(file))?)?;
    let manager = lab.arm.create(&reported)?;
    for job in ["build-cloudy-rosdep-cloudy", "build-cloudy-rosdep-physical"] {
        lab.arm.add(foreign_job(job).with(owned_by(&manager)))?;
    }
    lab.arm.add(foreign_job("build-cloudy-rosdep-cloudy-2"))?;
    let flags = "--member cloudy-mini-agv=arm --instance cloudy-mini-agv";
    let status = lab.read_only(&format!("status {flags}")).exits(3);
    status.says("The Job build-cloudy-rosdep-cloudy is on cloudy-mini-agv");
    lab.run(&format!("repair --yes {flags}")).exits(0);
    assert_eq!(lab.arm.jobs(), "build-cloudy-rosdep-cloudy-2 build-cloudy-rosdep-physical");
    Ok(())
}

#[test]
#[ignore = "needs UNSTUCK_SHARED"]
fn public_samples_of_a_single_cluster_plan_or_hold_no_build() -> Result<()> {
    let lab = Lab::bare("samples")?;
    link(&lab)?;
    let plan = |files: &str| lab.read_only(&format!("plan {RECORDED} -f samples/{files}"));
    plan("buildmanager-arcelik.yaml").exits(0).says("3 to create");
    plan("buildmanager-arcelik.yaml -f samples/robot-arcelik.yaml").exits(0).says("3 to create");
    plan("robot-arcelik-compact.yaml").exits(0).says("+ create");
    for file in ["robot-arcelik.yaml", "robot-minimal.yaml", "federatedrobot-cloudy.yaml"] {
        plan(file).fails_with("hold no BuildManager");
    }
    Ok(())
}
