//! What a release has stored must open in every later one. The fixtures are never rewritten.

use serde_json::{Value, json};

use super::world::{Cluster, manifests, options, plan_for, try_plan};
use crate::plan::next::{End, History, NextStep};
use crate::plan::saved::Saved;
use crate::plan::{self, Plan};
use crate::report::{Action, Code};

const PLAN_1: &str = include_str!("../../../fixtures/plan-1.json");
/// The ConfigMaps of both clusters after that plan was applied.
const STATE_1: &str = include_str!("../../../fixtures/state-1.json");
const PLAN_2: &str = include_str!("../../../fixtures/plan-2.json");
/// After that plan's canary has finished, and the other cluster's last Job has started and gone.
const STATE_2: &str = include_str!("../../../fixtures/state-2.json");

fn clusters_in(state: &str) -> [Cluster; 2] {
    let mut clusters = <[Cluster; 2]>::default();
    [clusters[0].objects, clusters[1].objects] =
        serde_json::from_str::<[Vec<Value>; 2]>(state).unwrap();
    clusters
}

fn actions(plan: &Plan) -> Vec<Action> {
    let steps = plan.parts.iter().flat_map(|part| &part.shown.steps);
    steps.map(|step| step.action).filter(|action| *action != Action::Skip).collect()
}

#[test]
fn a_plan_in_format_1_applies_until_a_cluster_outdates_it() {
    let saved = Saved::read(PLAN_1).unwrap();
    let manifests = saved.manifests().unwrap();
    let mut clusters = <[Cluster; 2]>::default();
    let plans = [plan_for(&manifests, &saved.options, &clusters)];
    assert_eq!(saved.differences(&plans), [""; 0]);

    assert!(plans[0].parts[1].writes.iter().all(|write| clusters[1].take(write)));
    let differences = saved.differences(&[plan_for(&manifests, &saved.options, &clusters)]);
    assert_eq!(differences, ["west now needs other actions for nav-flash"]);
    assert!(
        Saved::read(&PLAN_1.replace("\"version\": 1", "\"version\": 3"))
            .is_err_and(|why| why.contains("newer"))
    );
}

#[test]
fn steps_that_format_1_records_as_done_do_not_run_again() {
    let saved = Saved::read(PLAN_1).unwrap();
    let clusters = clusters_in(STATE_1);
    let changes =
        plan::changes(&[plan_for(&saved.manifests().unwrap(), &saved.options, &clusters)]);
    assert_eq!((changes.is_empty(), changes.summary.unchanged), (true, 3));
}

#[test]
fn the_first_change_moves_a_state_to_format_2_and_runs_only_what_is_new() {
    let saved = Saved::read(PLAN_1).unwrap();
    let mut clusters = clusters_in(STATE_1);
    let mut manifest: Value = serde_json::from_str(PLAN_1).unwrap();
    let steps = manifest["manifests"][0]["spec"]["steps"].as_array_mut().unwrap();
    steps.push(json!({"name": "new", "workspace": "ws", "command": "make", "instances": ["arm"]}));
    let manifests = manifests(steps);
    let mut ran = Vec::new();
    for (part, cluster) in
        plan_for(&manifests, &saved.options, &clusters).parts.iter().zip(&mut clusters)
    {
        let mut history = History::default();
        loop {
            match cluster.next(part, &mut history) {
                NextStep::Write(write) => assert!(cluster.take(&write)),
                NextStep::Follow { .. } => ran.extend(cluster.finish(true)),
                end => break assert_eq!(end, NextStep::End(End::Done)),
            }
        }
        assert!(json!(cluster.objects).to_string().contains(r#"\"version\":2"#));
    }
    assert_eq!(ran, ["new"]);
    assert!(plan::changes(&[plan_for(&manifests, &saved.options, &clusters)]).is_empty());
}

#[test]
fn a_plan_in_format_2_keeps_its_waves() {
    let saved = Saved::read(PLAN_2).unwrap();
    let plans = [plan_for(&saved.manifests().unwrap(), &saved.options, &<[Cluster; 2]>::default())];
    assert_eq!(saved.differences(&plans), [""; 0]);
    let waves: Vec<_> = plans[0].parts.iter().map(|it| (it.shown.wave, it.shown.canary)).collect();
    assert_eq!(waves, [(Some(1), true), (Some(2), false)]);
}

#[test]
fn format_2_tells_a_finished_step_from_one_whose_end_is_unknown() {
    let manifests = Saved::read(PLAN_2).unwrap().manifests().unwrap();
    let (plan, problems) = try_plan(&manifests, &options(2), &clusters_in(STATE_2));
    assert_eq!(actions(&plan), [Action::Keep; 3]);
    let codes: Vec<_> = problems.findings.iter().map(|finding| finding.code).collect();
    assert!(codes.contains(&Code::StepOutcomeUnknown), "{codes:?}");
}
