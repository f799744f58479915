//! Applies on one cluster that are interrupted, or doubled.

use std::collections::VecDeque;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unstuck_core::Name;
use unstuck_core::mutation::{Change, Mutation};
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;

use super::sketches::{Sketch, history, local, manifests_of};
use super::world::{Cluster, options, plan_for};
use crate::kinds::Job;
use crate::plan::next::{End, History, NextStep};
use crate::plan::{self, ClusterPlan, Plan};
use crate::report::Action;

fn plan_of(steps: &[Sketch], clusters: &[Cluster; 2]) -> Plan {
    plan_for(&manifests_of(steps), &options(2), clusters)
}

/// What has to run: everything from the first step that did not run, in this form and order, before.
fn due(before: &[(Name, u8)], now: &[(Name, u8)]) -> Vec<Name> {
    let mut ran = before.iter();
    now.iter()
        .skip_while(|step| ran.any(|old| old == *step))
        .map(|(name, _)| name.clone())
        .collect()
}

/// Makes one write, and checks what must hold after any.
fn write(cluster: &mut Cluster, write: &Mutation, allowed: &[(Name, u8)]) -> bool {
    let is_taken = cluster.take(write);
    if let (Change::Create(_), true) = (&write.change, write.object.kind == Job::KIND) {
        assert!(
            allowed.iter().any(|(step, _)| write.object.name == format!("nav-{step}")),
            "{write} is on the wrong instance"
        );
    }
    is_taken
}

/// Applies for at most `moves`. Gives the Jobs that were written, and the steps that succeeded.
fn apply(
    part: &ClusterPlan,
    cluster: &mut Cluster,
    allowed: &[(Name, u8)],
    moves: usize,
    fails: bool,
) -> (Vec<Mutation>, Vec<Name>, Option<End>) {
    let mut history = History::default();
    let mut written = Vec::new();
    let mut ran = Vec::new();
    for _ in 0..moves {
        match cluster.next(part, &mut history) {
            NextStep::Write(next) => {
                assert!(write(cluster, &next, allowed), "{next} was refused");
                assert!(cluster.running().len() <= 1, "two steps run together");
                let is_tick = next.object.name == "nav.unstuck" && next.verb() == Verb::Patch;
                assert!(is_tick || part.writes.contains(&next), "{next} was not planned");
                written.extend((next.object.kind == Job::KIND).then_some(next));
            }
            NextStep::Follow { .. } => {
                ran.extend(if fails { None } else { cluster.finish(!fails) })
            }
            NextStep::Wait(what) => panic!("waits for {what}"),
            NextStep::End(end) => return (written, ran, Some(end)),
        }
    }
    (written, ran, None)
}

fn assert_settled(steps: &[Sketch], clusters: &[Cluster; 2]) {
    let plan = plan_of(steps, clusters);
    for (part, cluster) in plan.parts.iter().zip(clusters) {
        assert_eq!(cluster.next(part, &mut History::default()), NextStep::End(End::Done));
    }
    assert!(plan::changes(&[plan]).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn apply_does_what_plan_said_however_it_is_interrupted(history in history(), upsets in vec((0..12usize, 0..5u8), 0..24)) {
        let mut clusters = <[Cluster; 2]>::default();
        let mut before = Vec::new();
        let mut upsets = upsets.into_iter();
        for steps in history {
            for index in 0..clusters.len() {
                let allowed = local(&steps, index);
                let mut ran = Vec::new();
                let cuts = upsets.by_ref().take(3).collect_vec();
                for (moves, upset) in cuts.into_iter().chain([(usize::MAX, 0)]) {
                    let plan = plan_of(&steps, &clusters);
                    let part = &plan.parts[index];
                    let cluster = &mut clusters[index];
                    let planned = part.writes.iter().filter(|write| write.object.kind == Job::KIND).cloned().collect_vec();
                    let shown = |actions: [Action; 2]| part.shown.steps.iter().filter(|step| actions.contains(&step.action)).map(|step| &step.job).sorted().collect_vec();
                    let sent = |verb| planned.iter().filter(|write| write.verb() == verb).map(|write| &write.object.name).sorted().collect_vec();
                    prop_assert_eq!(shown([Action::Create, Action::Replace]), sent(Verb::Create));
                    prop_assert_eq!(shown([Action::Delete, Action::Replace]), sent(Verb::Delete));

                    let (written, succeeded, end) = apply(part, cluster, &allowed, moves, upset == 1);
                    prop_assert!(planned.starts_with(&written));
                    prop_assert!(end != Some(End::Done) || written == planned);
                    prop_assert!(moves < usize::MAX || end == Some(End::Done));
                    ran.extend(succeeded);
                    match (upset, end) {
                        // The Job goes on while nobody watches.
                        (2, None) => ran.extend(cluster.finish(true)),
                        (3, Some(End::Done)) => cluster.clean_up(),
                        (4, None) => {
                            ran.extend(cluster.finish(true));
                            cluster.clean_up();
                        }
                        _ => {}
                    }
                }
                prop_assert_eq!(ran, due(&local(&before, index), &allowed));
            }
            assert_settled(&steps, &clusters);
            before = steps;
        }
    }

    /// Each apply looks, and writes only at its next turn, so it can act on what is no longer so.
    #[test]
    fn two_applies_at_once_double_nothing(history in history(), delay in 0..12usize, turns in vec(0..5usize, 0..150), differ: bool) {
        let mut clusters = <[Cluster; 2]>::default();
        let last = history.len() - 1;
        let builds = [&history[if differ { 0 } else { last }], &history[last]];
        let mut plans = vec![plan_of(builds[0], &clusters)];
        let mut memories = <[History; 2]>::default();
        let mut pending = [None, None];
        let mut turns = VecDeque::from(turns);
        let mut ended = [None, None];
        let mut ran = Vec::new();
        for round in 0.. {
            prop_assert!(round < 2000, "they never end");
            if round == delay {
                plans.push(plan_of(builds[1], &clusters));
            }
            let cluster = &mut clusters[0];
            let turn = turns.pop_front().unwrap_or(round % 5);
            let who = turn % 2;
            match (plans.get(who), pending[who].take()) {
                (_, held) if turn == 4 || who >= plans.len() || ended[who].is_some() => {
                    pending[who] = held;
                    ran.extend((turn == 4).then(|| cluster.finish(true)).flatten());
                }
                (_, Some(held)) => drop(write(cluster, &held, &local(builds[who], 0))),
                (plan, None) => match cluster.next(&plan.unwrap().parts[0], &mut memories[who]) {
                    NextStep::Write(next) => pending[who] = Some(next),
                    NextStep::End(end) => ended[who] = Some(end),
                    _ => {}
                },
            }
            prop_assert!(differ || cluster.running().len() <= 1);
            if ended.iter().all(Option::is_some) {
                break;
            }
        }
        if !differ {
            prop_assert_eq!(ended, [Some(End::Done), Some(End::Done)]);
            prop_assert_eq!(ran, due(&[], &local(builds[1], 0)));
        }
        prop_assert!(clusters[0].running().len() <= 1);
        for index in 0..clusters.len() {
            let plan = plan_of(builds[1], &clusters);
            prop_assert_eq!(apply(&plan.parts[index], &mut clusters[index], &local(builds[1], index), usize::MAX, false).2, Some(End::Done));
        }
        assert_settled(builds[1], &clusters);
    }
}
