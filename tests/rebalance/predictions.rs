//! The plugin against what Karmada's real scheduler and controller did.

use serde_json::{Value, json};
use unstuck_harness::oracle;

use super::dumps::{alone, captured, members, placement, plan};
use super::stage::{finding, results};
use crate::run::{Run, column, in_repository};

#[test]
fn each_captured_pair_is_predicted() {
    for (pair, code) in [
        ("binding", 0),
        ("binding-affinities", 0),
        ("binding-noclusterfit", 3),
        ("clusterbinding", 0),
    ] {
        let (before, after) =
            (captured(&format!("{pair}-before")), captured(&format!("{pair}-after")));
        let report = plan(&before, &members(), "--karmada-version 1.12.1").exits(code).json();
        let workload = &report["workloads"][0];
        assert_eq!(workload["before"], placement(&before), "{pair}");
        assert_eq!(workload["predicted"], placement(&after), "{pair}");
        assert_eq!(workload["alternatives"], Value::Null, "{pair}");
    }
}

/// Decisions of karmada-scheduler 1.18.2.
#[test]
fn each_recorded_decision_is_predicted() -> anyhow::Result<()> {
    let cases: Vec<Value> = oracle::load_lines(in_repository("tests/corpus/karmada.jsonl.xz"))?;
    for case in &cases {
        let text = |field: &str| case["workload"][field].as_str().unwrap_or_default();
        let args = format!(
            "plan {}/{} -n shop --from - -o json --karmada-version 1.18.2",
            text("kind"),
            text("name")
        );
        let dump = json!({"apiVersion": "v1", "kind": "List", "items": case["objects"]});
        let ran = alone(&args).feed(&dump.to_string());
        assert_eq!(ran.json()["workloads"][0]["predicted"], case["after"], "{}", case["name"]);
        if case["condition"]["status"] == "False" && case["condition"]["reason"] != "NoClusterFit" {
            let said = case["condition"]["message"].as_str().unwrap_or_default();
            assert!(
                ran.stdout.contains(said.trim_end_matches('.')),
                "{}: no {said:?}",
                case["name"]
            );
        }
    }
    assert_eq!(cases.len(), 312);
    Ok(())
}

#[test]
fn failures_are_predicted_in_the_words_of_the_scheduler() {
    for (name, code) in [
        ("binding-noclusterfit-after", "no-cluster-fits"),
        ("binding-not-enough-capacity", "too-little-room"),
    ] {
        let binding = captured(name);
        let report = plan(&binding, &members(), "--karmada-version 1.12.1").exits(3).json();
        let said = binding["status"]["conditions"][0]["message"].as_str().unwrap_or_default();
        assert!(finding(&report, code)["message"].to_string().contains(said), "{report:#}");
    }
}

#[test]
fn without_a_release_every_outcome_is_given() {
    let binding = captured("binding-affinities-before");
    let report = plan(&binding, &members(), "").exits(3).json();
    assert_eq!(report["workloads"][0]["alternatives"], json!([{"member2": 6}, {"member1": 6}]));
    finding(&report, "availability-low");
}

fn status(files: &[&str]) -> Value {
    let from = files.iter().map(|name| format!(" --from examples/rebalance/captured/{name}.yaml"));
    let args = format!("status -o json --now 2026-12-25T05:00:00Z{}", from.collect::<String>());
    alone(&args).run().json()
}

#[test]
fn each_captured_rebalancer_has_its_state() {
    for (name, state) in [
        ("many", "finished"),
        ("no-controller", "unanswered"),
        ("retrying", "retrying"),
        ("edited-retrying", "retrying"),
        ("edited-2-after", "finished"),
        ("odd-references", "finished"),
        ("ttl-bug", "expired"),
        ("ttl-zero-bug", "expired"),
    ] {
        let report = status(&[&format!("rebalancer-{name}")]);
        assert_eq!(column(&report["rebalancers"], "state"), [state], "{name}");
    }
}

#[test]
fn successful_is_not_taken_for_rescheduled() {
    assert_eq!(results(&status(&["rebalancer-ttl-bug", "binding-triggered"])), ["triggered"]);
    assert_eq!(results(&status(&["rebalancer-ttl-bug", "binding-after"])), ["rescheduled"]);
    finding(&status(&["binding-noclusterfit-after"]), "reschedule-failed");
    finding(&status(&["binding-future-trigger"]), "trigger-pending");
    finding(&status(&["rebalancer-no-binding"]), "binding-not-found");
}

#[test]
fn the_example_fleet_has_a_move_and_a_refusal() {
    let report = alone("plan --from examples/rebalance/fleet.yaml -o json").run().exits(3).json();
    assert_eq!(column(&report["workloads"], "name"), ["checkout", "web"]);
    assert_eq!(results(&report), ["refused", "planned"]);
    alone("plan --from examples/rebalance/fleet.yaml")
        .run()
        .says("shop/checkout: refused; it would be on no cluster")
        .says("1 of 3 workloads would move, and 1 is refused.");
    // A namespace that the dump does not cover is unknown, not empty.
    alone("plan -n other --from examples/rebalance/fleet.yaml").run().exits(1);
    alone("--all --yes --from examples/rebalance/fleet.yaml").run().exits(2);
}
