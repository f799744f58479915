//! The ways to name workloads, and servers that lack a part of Karmada.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{binding, rebalancer, workload};
use unstuck_harness::karmada::{CLUSTERS, REBALANCERS};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::{ControlPlane, custom, wait_until};

use super::stage::{Stage, balanced, finding};
use crate::run::{Run, column, plugin_folder};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[test]
fn workloads_are_named_as_in_kubectl() -> Result<()> {
    let stage = Stage::new()?;
    let (scene, other) = (stage.scene("shop")?, stage.scene("other")?);
    scene.add("web")?;
    scene.add("api")?;
    other.add("web")?;
    let role = workload("rbac.authorization.k8s.io/v1", "ClusterRole", "", "system:demo");
    scene.bind(&binding(&role, json!({}), &[("member1", 0)]))?;
    custom::install(scene.plane, "example.com", "v1", "Proxy")?;
    let edge = item("example.com/v1", "Proxy", "shop", "edge");
    scene.plane.create(&edge.with(json!({"metadata": {"labels": {"tier": "front"}}})))?;
    let short = json!({"spec": {"names": {"shortNames": ["px"]}}});
    scene.plane.patch(&format!("{DEFINITIONS}/proxies.example.com"), &short)?;
    let proxy = workload("example.com/v1", "Proxy", "shop", "edge");
    scene.bind(&binding(&proxy, json!({}), &[("member1", 0)]))?;

    let names = |report: Value| column(&report["workloads"], "name").join(" ");
    for (args, expected) in [
        ("deploy/web", "web"),
        ("Deployment/web deployments.apps/api", "web api"),
        ("deployments.v1.apps web api", "web api"),
        ("clusterroles/system:demo", "system:demo"),
        ("proxies/edge", "edge"),
        ("px/edge", "edge"),
        ("-l tier=front", "edge"),
        ("-l tier=back", ""),
        ("", "api web"),
        ("-A", "web api web system:demo"),
    ] {
        let report = scene.report(&format!("plan {args} --karmada-version 1.18"), 0);
        assert_eq!(names(report), expected, "{args}");
    }
    for args in ["deploy/ghost", "sts/web", "deployments.example.com/web"] {
        let report = scene.report(args, 1);
        assert_eq!(report["writes"], json!([]));
        finding(&report, "binding-not-found");
    }
    for args in ["", "web", "deploy/web --all", "deploy/web -l a=b", "deploy/web -A"] {
        scene.run(&format!("{args} --yes")).exits(2);
    }

    let manifest = item("apps/v1", "Deployment", "", "api");
    let ran = scene.command("-f - --yes -o json").feed(&manifest.to_string());
    assert_eq!(ran.exits(0).json()["workloads"][0]["after"], balanced());
    let manifest = rebalancer("by-hand", &[other.workload("web")], Some(3600));
    scene.command("-f - --yes").feed(&manifest.to_string()).exits(0);
    assert_eq!(other.rebalancers()?[0]["spec"]["ttlSecondsAfterFinished"], 3600);
    let report = scene.report("clusterrole/system:demo --wait healthy", 0);
    assert_eq!(report["workloads"][0]["after"], json!({"member1": 0, "member2": 0}));
    assert!(!scene.is_triggered("web")?);
    Ok(())
}

#[test]
fn a_karmada_that_lacks_a_kind_still_serves() -> Result<()> {
    let stage = Stage::new()?;
    let scene = stage.scene("shop")?;
    scene.add("web")?;
    let remove = |name, path| {
        scene.plane.delete(&format!("{DEFINITIONS}/{name}"))?;
        wait_until("the kind to go", || Ok(scene.plane.find(path)?.is_none()))
    };
    remove("workloadrebalancers.apps.karmada.io", REBALANCERS)?;
    let ran = scene.run("deploy/web --yes").exits(1);
    assert!(ran.stderr.contains("--direct"), "{ran:?}");
    assert_eq!(scene.report("deploy/web --direct", 0)["workloads"][0]["after"], balanced());
    for command in ["status", "gc", "cancel"] {
        scene.report(command, 0);
    }

    remove("clusters.cluster.karmada.io", CLUSTERS)?;
    finding(&scene.report("deploy/web --direct", 3), "availability-unknown");
    scene.report("plan", 1);
    Ok(())
}

#[test]
fn a_server_that_is_not_karmada_is_told_apart() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    let mut config: Value = serde_json::from_str(&fs::read_to_string(plane.kubeconfig())?)?;
    for name in ["karmada-host", "karmada-apiserver"] {
        let context = config["contexts"][0].clone().with(json!({"name": name}));
        config["contexts"].push(context);
    }
    fs::write(plane.kubeconfig(), config.to_string())?;
    for args in
        ["plan -A", "deploy/web", "-l a=b", "status", "status -w", "cancel", "gc", "ttl x 5"]
    {
        let mut command = plane.kubectl_with_plugins(plugin_folder());
        let ran = command.args(["rebalance", "--yes"]).args(args.split(' ')).run();
        ran.fails_with("as it has no ResourceBindings; try --context karmada-apiserver\n");
    }
    Ok(())
}

#[test]
fn a_subcommand_after_the_workloads_is_no_name_of_one() {
    for subcommand in ["cancel", "plan"] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_kubectl-rebalance"));
        command.env("KUBECONFIG", "/dev/null").args(["deploy", "web", subcommand, "--yes"]);
        let ran = command.run().exits(2);
        assert!(ran.stderr.contains("a subcommand comes before the workloads"), "{ran:?}");
    }
}
