//! The stand-ins against what Karmada's real scheduler and controller did.

use serde_json::{Value, json};
use unstuck_harness::karmada::controller::{self, Next};
use unstuck_harness::karmada::{Controller, clock, scheduler};
use unstuck_harness::objects::Edit;

use super::dumps::{captured, members};

fn time(stamp: &Value) -> i64 {
    clock::seconds(stamp).unwrap_or_default()
}

/// Gives `before` the trigger of `after`, and expects one pass to do the rest.
#[track_caller]
fn check_scheduler(before: Value, after: &Value) {
    let trigger = &after["spec"]["rescheduleTriggeredAt"];
    let generation = before["metadata"]["generation"].as_i64().unwrap_or_default() + 1;
    let triggered = before.with(
        json!({"metadata": {"generation": generation}, "spec": {"rescheduleTriggeredAt": trigger}}),
    );
    let now = time(trigger).max(time(&after["status"]["lastScheduledTime"]));
    let mut result = scheduler::pass(&triggered, &members(), now);
    result["metadata"]["resourceVersion"] = after["metadata"]["resourceVersion"].clone();
    assert_eq!(result, *after);
}

#[test]
fn the_scheduler_reproduces_each_pair() {
    for pair in ["binding", "binding-affinities", "binding-noclusterfit", "clusterbinding"] {
        check_scheduler(captured(&format!("{pair}-before")), &captured(&format!("{pair}-after")));
    }
}

#[test]
fn the_scheduler_passes_over_a_stale_trigger_and_keeps_a_placement_without_room() {
    let stale = captured("binding-stale-trigger");
    let earlier =
        json!({"metadata": {"generation": 3}, "status": {"schedulerObservedGeneration": 3}});
    check_scheduler(stale.clone().with(earlier), &stale);

    let failed = captured("binding-not-enough-capacity");
    let earlier = json!({"metadata": {"generation": 2}, "status": {"conditions": []}});
    check_scheduler(failed.clone().with(earlier), &failed);
}

/// One pass over the spec of `after`, from the status of `before`.
#[track_caller]
fn check_controller(before: Option<&str>, after: &str, controller: Controller) -> Next {
    let (mut start, after) = (Value::Null, captured(&format!("rebalancer-{after}")));
    start.merge(after.clone());
    start["status"] =
        before.map_or(Value::Null, |name| captured(&format!("rebalancer-{name}"))["status"].take());
    let has_binding = |workload: &Value| match workload["name"].as_str()? {
        "locked" => None,
        "ghost" | "" => Some(false),
        _ => Some(workload["namespace"].is_string() || workload["kind"] == "ClusterRole"),
    };
    let now = time(&after["status"]["finishTime"]);
    let (status, next) = controller::pass(&start, controller, now, has_binding);
    assert_eq!(status, after["status"]);
    next
}

#[test]
fn both_controllers_reproduce_each_status() {
    for controller in [Controller::Fixed, Controller::Faulty] {
        for name in
            ["many", "no-binding", "odd-references", "edited-1-before", "ttl-later-1-before"]
        {
            assert_eq!(check_controller(None, name, controller), Next::Nothing);
        }
        assert_eq!(check_controller(None, "retrying", controller), Next::Retry);
        check_controller(Some("edited-1-before"), "edited-2-after", controller);
        let next = check_controller(Some("ttl-later-1-before"), "ttl-later-2-after", controller);
        assert!(matches!(next, Next::Expire(_)));
    }
}

#[test]
fn only_the_fixed_controller_starts_a_timer_at_the_first_finish() {
    for (name, expiry) in
        [("ttl-bug", "2026-12-25T04:12:00Z"), ("ttl-zero-bug", "2026-12-25T04:12:01Z")]
    {
        assert_eq!(check_controller(None, name, Controller::Faulty), Next::Nothing);
        assert_eq!(
            check_controller(None, name, Controller::Fixed),
            Next::Expire(time(&json!(expiry)))
        );
    }
}
