//! Each step lands on its own instance, and on no other.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::CLOUD_INSTANCE;

use super::lab::*;
use crate::run::each;

#[test]
fn a_cloud_step_stays_off_the_robot_that_carries_the_clouds_label() -> Result<()> {
    let lab = Lab::open("selector")?;
    let selector = json!({CLOUD_INSTANCE: CLOUD});
    let only = json!({"name": "deps", "workspace": "ws", "command": "true", "selector": selector});
    lab.describe(&federated(&[only]))?;
    lab.run(APPLY).exits(0).says("Skip deps on arm: only for cloud-1.").says("Done on 2 clusters.");
    assert_eq!([lab.cloud.jobs(), lab.arm.jobs()], ["nav-deps", ""]);
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["deps", ""]);
    Ok(())
}

#[test]
fn eight_steps_split_in_order_as_planned_and_a_second_apply_writes_nothing() -> Result<()> {
    let lab = Lab::open("split")?;
    let on = |instance| move |name| quick(name, instance);
    let halves = [["d", "c", "b", "a"].map(on(CLOUD)), ["h", "g", "f", "e"].map(on(ARM))];
    lab.describe(&plain(&halves.concat()))?;
    let members = "--member cloud=cloud --member arm=arm";
    let plan = lab.read_only(&format!("{PLAN} {members} -o json --exit-code")).exits(4).json();
    assert_eq!(plan["summary"], json!({"toBeCreated": 8, "toBeDeleted": 0, "unchanged": 0}));

    let applied = lab.apply(members);
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["d c b a", "h g f e"]);
    for (instance, cluster) in each(&plan["instances"]).zip([&lab.cloud, &lab.arm]) {
        let created = each(&instance["steps"]).filter(|step| step["action"] == "create");
        let planned = created.map(|step| format!("create {}", step["job"]).replace('"', ""));
        assert_eq!(cluster.job_writes(), planned.collect::<Vec<_>>());
    }
    assert_eq!(applied["summary"], plan["summary"]);

    lab.read_only(&format!("apply -f build.json {members}")).exits(0).says("No changes.");
    lab.read_only(&format!("{PLAN} {members} --exit-code")).exits(0);
    Ok(())
}

#[test]
fn selectors_namespace_placement_and_overrides_decide_what_a_cluster_gets() -> Result<()> {
    let lab = Lab::open("placed")?;
    let everywhere = quick("all", CLOUD).with(json!({"instances": [CLOUD, ARM]}));
    let registered = |name: &str, tier: &str| {
        item("core.kubefed.io/v1beta1", "KubeFedCluster", "kubefed", name)
            .with(json!({"metadata": {"labels": {"tier": tier}}}))
    };
    let registry = [registered("cloud", "core"), registered("arm", "edge")];
    lab.write("clusters.json", &json!({"kind": "List", "items": registry}))?;
    let clusters = |placement: Value, more: &str| -> Result<String> {
        let mut build = federated(std::slice::from_ref(&everywhere));
        build["spec"]["placement"] = placement;
        lab.describe(&build)?;
        let plan =
            lab.read_only(&format!("{PLAN} -f clusters.json -o json {more}")).exits(0).json();
        Ok(crate::run::column(&plan["instances"], "cluster").join(" "))
    };
    assert_eq!(clusters(json!({"clusterSelector": {"matchLabels": {"tier": "edge"}}}), "")?, "arm");
    assert_eq!(clusters(json!({"clusterSelector": {}}), "")?, "arm cloud");
    assert_eq!(clusters(json!({"clusters": [], "clusterSelector": {}}), "")?, "");
    lab.write("namespace.json", &federated_namespace(lab.namespace, &["cloud"]))?;
    assert_eq!(clusters(json!({"clusterSelector": {}}), "-f namespace.json")?, "cloud");

    let command = json!({"path": "/spec/steps/0/command", "value": "echo overridden"});
    let overrides = json!([{"clusterName": "arm", "clusterOverrides": [command]}]);
    let build = federated(&[everywhere]).with(json!({"spec": {"overrides": overrides}}));
    lab.describe(&build)?;
    lab.apply("");
    lab.run("logs nav all").exits(0).says("[cloud] this is all").says("[arm] overridden");

    lab.describe(&build.with(placed_on(&["cloud"])))?;
    lab.run(APPLY).exits(0).says("no longer placed here");
    assert_eq!([lab.arm.jobs(), lab.arm.names("v1", "ConfigMap")], ["", ""]);
    lab.read_only(APPLY).exits(0);
    Ok(())
}
