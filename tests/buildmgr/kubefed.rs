//! Builds that KubeFed carries to the operators.

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::Edit;
use unstuck_harness::robolaunch::{FEDERATED, KubeFed, Operator, ROBOTS};
use unstuck_harness::wait_until;

use super::lab::*;

#[test]
fn only_the_host_is_written_to_and_the_members_are_followed() -> Result<()> {
    let lab = Lab::alone("kubefed")?;
    let _cloud = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let _arm = Operator::start(&lab.arm, lab.namespace, Operator::FIXED)?;
    let members = [("cloud", &**lab.cloud), ("arm", &**lab.arm)];
    let _kubefed = KubeFed::start(&lab.cloud, lab.namespace, &members)?;
    let command = json!({"path": "/spec/steps/1/command", "value": "echo overridden"});
    let overrides = json!([{"clusterName": "arm", "clusterOverrides": [command]}]);
    let build = federated(&[quick("a", CLOUD), quick("x", ARM)])
        .with(json!({"spec": {"overrides": overrides}}));
    lab.describe(&build)?;
    lab.read_only(APPLY).exits(3).says("no FederatedNamespace");

    lab.cloud.add(federated_namespace(lab.namespace, &["cloud", "arm"]))?;
    lab.read_only(&format!("{APPLY} --canary 1")).exits(3).says("to all its clusters at once");
    lab.run(APPLY).exits(0).says("run by KubeFed and the operator");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a", "x"]);
    assert_eq!((lab.cloud.attempts().len(), lab.arm.attempts().len()), (1, 0));
    lab.read_only(APPLY).exits(0).says("No changes.");
    lab.run("logs nav x").exits(0).says("overridden");
    assert_eq!(steps(&lab.run("status -o json").exits(0).json(), "arm"), "a:skipped x:succeeded");

    lab.write("member.json", &plain(&[quick("x", ARM)]))?;
    lab.read_only("apply -f member.json --context arm --yes").exits(3).says("would revert");
    lab.read_only("delete nav --context arm --yes").exits(3).says("would bring it back");

    lab.describe(&build.with(placed_on(&["cloud"])))?;
    lab.read_only(PLAN).says("it is for arm-1, and the instance is cloud-1.");
    assert_eq!(steps(&lab.apply(""), "arm"), "x:delete");
    wait_until("the build to leave the arm", || Ok(lab.arm.jobs().is_empty()))?;

    lab.run("delete nav --yes").exits(0);
    wait_until("the build to go", || {
        let left =
            [(FEDERATED, "FederatedBuildManager"), (ROBOTS, "BuildManager"), ("batch/v1", "Job")];
        Ok(left.iter().all(|(version, kind)| lab.cloud.names(version, kind).is_empty()))
    })?;
    assert_eq!(lab.cloud.ran(), "a");
    Ok(())
}
