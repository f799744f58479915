//! What a release has stored must open in every later one. The fixtures are never rewritten.

use serde_json::Value;

use super::world::{Cluster, plan_for};
use crate::plan;
use crate::plan::saved::Saved;

const PLAN_1: &str = include_str!("../../../fixtures/plan-1.json");
/// The ConfigMaps of both clusters after that plan was applied.
const STATE_1: &str = include_str!("../../../fixtures/state-1.json");

#[test]
fn a_plan_in_format_1_applies_until_a_cluster_outdates_it() {
    let saved = Saved::read(PLAN_1).unwrap();
    let manifests = saved.manifests().unwrap();
    let mut clusters = <[Cluster; 2]>::default();
    let plans = [plan_for(&manifests, &saved.options, &clusters)];
    assert_eq!(saved.differences(&plans, &[]), [""; 0]);

    assert!(plans[0].parts[1].writes.iter().all(|write| clusters[1].take(write)));
    let differences = saved.differences(&[plan_for(&manifests, &saved.options, &clusters)], &[]);
    assert_eq!(differences, ["west now needs other actions for nav-flash"]);
    assert!(
        Saved::read(&PLAN_1.replace("\"version\": 1", "\"version\": 2"))
            .is_err_and(|why| why.contains("newer"))
    );
}

#[test]
fn steps_that_format_1_records_as_done_do_not_run_again() {
    let saved = Saved::read(PLAN_1).unwrap();
    let mut clusters = <[Cluster; 2]>::default();
    [clusters[0].objects, clusters[1].objects] =
        serde_json::from_str::<[Vec<Value>; 2]>(STATE_1).unwrap();
    let changes =
        plan::changes(&[plan_for(&saved.manifests().unwrap(), &saved.options, &clusters)]);
    assert_eq!((changes.is_empty(), changes.summary.unchanged), (true, 3));
}
