//! Applies on a fleet, with waves, `--on`, failures and outages.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Object;
use unstuck_core::report::Verb;

use super::sketches::{Sketch, history, local, manifests_of};
use super::world::{CLUSTERS, Cluster, options, try_plan};
use crate::kinds::Job;
use crate::plan::next::{End, History, NextStep};
use crate::plan::rollout::{Ending, Rollout, Turn};
use crate::plan::waves::Canary;
use crate::plan::{self, ClusterPlan, Options};
use crate::report::Code;

const COUNT: usize = CLUSTERS.len();

#[derive(Clone, Copy, Debug, PartialEq)]
enum Upset {
    None,
    StepFails,
    /// The step ends and its Job is cleaned up, and then the cluster is back.
    ShortOutage,
    /// The cluster is not back in time.
    LongOutage,
}

/// One apply, and what happens to it.
#[derive(Clone, Debug, Default)]
struct Attempt {
    on: Vec<&'static str>,
    canary: Vec<Canary>,
    max_parallel: usize,
    keep_going: bool,
    offline: Option<usize>,
    /// Whose move it is, with what happens if that cluster has a step running.
    moves: Vec<(usize, Upset)>,
}

fn attempt() -> impl Strategy<Value = Attempt> {
    let on = prop::sample::select(vec![vec![], vec![], vec!["*st"], vec!["west", "n?rth"]]);
    let canaries = [Canary::Count(1), Canary::Count(2), Canary::Named("west".into())];
    let canary = prop::sample::subsequence(canaries.to_vec(), 0..2);
    let upset = prop_oneof![
        8 => Just(Upset::None),
        2 => Just(Upset::StepFails),
        2 => Just(Upset::ShortOutage),
        1 => Just(Upset::LongOutage),
    ];
    let offline = prop::option::weighted(0.3, 0..COUNT);
    (on, canary, 0..3usize, any::<bool>(), offline, vec((0..COUNT, upset), 0..80)).prop_map(
        |(on, canary, max_parallel, keep_going, offline, moves)| Attempt {
            on,
            canary,
            max_parallel,
            keep_going,
            offline,
            moves,
        },
    )
}

#[derive(Default)]
struct Fleet {
    clusters: [Cluster; COUNT],
    /// How often each step has succeeded on each cluster, since the last edit.
    successes: HashMap<(usize, Name), usize>,
}

/// One cluster's part, as an apply goes through it.
struct Run<'a> {
    part: &'a ClusterPlan,
    cluster: usize,
    history: History,
    written: Vec<Mutation>,
    ending: Option<Ending>,
}

impl Fleet {
    fn apply(&mut self, steps: &[Sketch], attempt: &Attempt) {
        for (index, cluster) in self.clusters.iter_mut().enumerate() {
            cluster.is_offline = attempt.offline == Some(index);
        }
        let options = Options {
            on: attempt.on.iter().map(|it| it.to_string()).collect(),
            canary: attempt.canary.clone(),
            max_parallel: NonZeroUsize::new(attempt.max_parallel),
            keep_going: attempt.keep_going,
            ..options(COUNT)
        };
        let (plan, problems) = try_plan(&manifests_of(steps), &options, &self.clusters);
        let lacks_canary =
            attempt.offline == Some(1) && attempt.canary.contains(&Canary::Named("west".into()));
        let refuses = problems.findings.iter().any(|it| it.code == Code::CanaryUnreached);
        assert_eq!((refuses, problems.has_errors()), (lacks_canary, lacks_canary), "{problems:?}");
        if lacks_canary {
            return;
        }
        let position = |part: &ClusterPlan| {
            CLUSTERS.iter().position(|(name, _)| *name == part.shown.cluster).unwrap()
        };
        let taken = match attempt.on[..] {
            [] => vec![0, 1, 2, 3],
            ["*st"] => vec![0, 1],
            _ => vec![1, 2],
        };
        let reached = taken.into_iter().filter(|it| attempt.offline != Some(*it)).collect_vec();
        assert_eq!(plan.parts.iter().map(position).collect_vec(), reached);

        let run = |part| {
            let (history, written) = Default::default();
            Run { part, cluster: position(part), history, written, ending: None }
        };
        let mut runs = plan.parts.iter().map(run).collect_vec();
        let mut rollout = Rollout::new(&plan.parts, attempt.keep_going);
        let calm = (0..COUNT).cycle().map(|who| (who, Upset::None)).take(2000);
        for (who, upset) in attempt.moves.iter().copied().chain(calm) {
            if rollout.is_over() {
                break;
            }
            let index = who % runs.len();
            if runs[index].ending.is_none() {
                let turn = rollout.turn(index);
                runs[index].ending = self.advance(&mut runs, index, turn, upset, steps, attempt);
                runs[index].ending.into_iter().for_each(|ending| rollout.end(index, ending));
            }
        }
        assert!(rollout.is_over());
        for Run { part, written, ending, .. } in &runs {
            let planned = part.writes.iter().filter(|it| it.object.kind == Job::KIND);
            let planned = planned.cloned().collect_vec();
            assert!(planned.starts_with(written));
            assert!(*ending != Some(Ending::Done) || planned == *written);
        }
        let is_upset = |run: &Run| matches!(run.ending, Some(Ending::Failed | Ending::Lost));
        let is_cause = |run: &Run| {
            is_upset(run)
                && (run.part.shown.canary
                    || (run.ending == Some(Ending::Failed) && !attempt.keep_going))
        };
        let is_held = |run: &Run| run.ending == Some(Ending::Held);
        assert!(runs.iter().any(is_cause) || !runs.iter().any(is_held), "held for no reason");
    }

    /// One move of a runner.
    fn advance(
        &mut self,
        runs: &mut [Run],
        index: usize,
        turn: Turn,
        upset: Upset,
        steps: &[Sketch],
        attempt: &Attempt,
    ) -> Option<Ending> {
        if turn == Turn::Wait {
            return None;
        }
        let run = &mut runs[index];
        let at = run.cluster;
        let cluster = &mut self.clusters[at];
        match cluster.next(run.part, &mut run.history) {
            NextStep::Write(write) => {
                let is_job = write.object.kind == Job::KIND;
                let is_start = is_job && write.verb() == Verb::Create;
                if matches!(turn, Turn::Held(_)) && (is_start || run.written.is_empty()) {
                    return Some(Ending::Held);
                }
                let is_tick = write.object.name == "nav.unstuck" && write.verb() == Verb::Patch;
                assert!(is_tick || run.part.writes.contains(&write), "{write} was not planned");
                assert!(cluster.take(&write), "{write} was refused");
                run.written.extend(is_job.then(|| write.clone()));
                if is_start {
                    let own = local(steps, at);
                    assert!(own.iter().any(|(step, _)| write.object.name == format!("nav-{step}")));
                    assert_may_start(runs, index, attempt);
                }
                None
            }
            NextStep::Follow { .. } => {
                let succeeds = upset != Upset::StepFails;
                if let Some(step) = cluster.finish(succeeds).filter(|_| succeeds) {
                    *self.successes.entry((at, step)).or_default() += 1;
                }
                if matches!(upset, Upset::ShortOutage | Upset::LongOutage) {
                    cluster.clean_up();
                }
                (upset == Upset::LongOutage).then_some(Ending::Lost)
            }
            NextStep::End(End::Done) => Some(Ending::Done),
            NextStep::End(End::Failed { .. }) => Some(Ending::Failed),
            other => panic!("{other:?}"),
        }
    }
}

/// The rules of a rollout, stated apart from [`Rollout`].
fn assert_may_start(runs: &[Run], index: usize, attempt: &Attempt) {
    let has_failure = runs.iter().any(|run| run.ending == Some(Ending::Failed));
    assert!(attempt.keep_going || !has_failure, "a step starts after a failure");
    let canaries = || runs.iter().filter(|run| run.part.shown.canary);
    let has_passed = canaries().all(|run| run.ending == Some(Ending::Done));
    assert!(runs[index].part.shown.canary || has_passed, "a step starts before the canaries");
    let working = runs.iter().filter(|run| run.part.runs_steps()).count();
    let retries = |run: &&Run| run.part.retries && !attempt.keep_going;
    let retried = runs.iter().filter(retries).count() % working;
    match attempt.canary[..] {
        [Canary::Count(count)] => assert_eq!(canaries().count(), count.min(working).max(retried)),
        [Canary::Named(_)] => assert!(canaries().all(|run| run.cluster == 1 || retries(&run))),
        _ => assert_eq!(canaries().count(), retried),
    }
    let busy = runs.iter().filter(|run| run.ending.is_none() && !run.written.is_empty()).count();
    assert!(attempt.max_parallel == 0 || busy <= attempt.max_parallel, "{busy} are at work");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_rollout_keeps_to_its_plan_and_runs_no_step_twice(history in history(), attempts in vec(vec(attempt(), 1..3), 4)) {
        let mut fleet = Fleet::default();
        for (steps, attempts) in history.iter().zip(&attempts) {
            fleet.successes.clear();
            attempts.iter().for_each(|attempt| fleet.apply(steps, attempt));
            prop_assert!(fleet.successes.values().all(|count| *count == 1), "{:?}", fleet.successes);
        }
        let last = &history[history.len() - 1];
        fleet.apply(last, &Attempt::default());
        prop_assert!(fleet.successes.values().all(|count| *count == 1), "{:?}", fleet.successes);
        let (plan, _) = try_plan(&manifests_of(last), &options(COUNT), &fleet.clusters);
        prop_assert!(plan::changes(&[plan]).is_empty());
    }
}
