//! The writes of `repair`, `stop` and `delete`.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::report::{Severity, Verb};

use super::{Row, Scope, Standing, findings};
use crate::hint::Hints;
use crate::kinds::{ConfigMap, Job, Manager, Pod};
use crate::model::build::TARGET_ROBOT;
use crate::model::job::Progress;
use crate::model::ledger::{self, Ledger};
use crate::model::mutations;
use crate::model::site::Member;
use crate::model::step::{job_name, scripts_name};
use crate::report::{Action, Changes, Code, Instance, Planned, Remarks, Route, State};

/// The builds in scope, as they were read.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub members: &'a [Member],
    pub standings: &'a [Standing<'a>],
    pub scope: &'a Scope,
    pub hints: &'a Hints,
}

#[derive(Default)]
pub struct Chores {
    pub changes: Changes,
    /// The writes for each cluster, in order. KubeFed's host comes first.
    pub writes: Vec<(Name, Vec<Mutation>)>,
}

impl Chores {
    /// `each` gives a row's action and reason, and a standing's writes.
    fn of(
        standings: &[Standing],
        action: impl Fn(&Row) -> Option<(Action, String)>,
        mut writes: impl FnMut(&Standing) -> Vec<Mutation>,
    ) -> Self {
        let (mut instances, mut all) = (Vec::new(), Vec::new());
        for standing in standings {
            let planned = |row: &Row| {
                let idle = if row.job.is_some() { Action::Keep } else { Action::Skip };
                let (action, reason) = action(row).unwrap_or_else(|| {
                    (
                        idle,
                        if row.state == State::Skipped {
                            row.reason.clone()
                        } else {
                            row.state.word()
                        },
                    )
                });
                Planned {
                    name: row.step.clone(),
                    job: job_name(standing.build, &row.step),
                    action,
                    reason,
                    diff: Vec::new(),
                    saved_diff: Vec::new(),
                }
            };
            let writes = writes(standing);
            let is_other =
                |write: &&Mutation| write.object.kind != Job::KIND || write.verb() != Verb::Delete;
            instances.push(Instance {
                other_writes: writes.iter().filter(is_other).map(Mutation::to_string).collect(),
                ..standing.with(standing.rows.iter().map(planned).collect())
            });
            all.push((standing.member.cluster.clone(), writes));
        }
        all.retain(|(_, writes)| !writes.is_empty());
        Self { changes: Changes::new(instances, Vec::new()), writes: all }
    }
}

/// A Job, and its pods that are still at work, which must not wait for the garbage collector.
fn removal(job: &Job, standing: &Standing) -> Vec<Mutation> {
    let pods = standing
        .site
        .pods_of(job)
        .into_iter()
        .filter(|pod| !pod.is_finished() && !pod.metadata.is_terminating());
    [job.handle()]
        .into_iter()
        .chain(pods.map(|pod| Handle::new(Pod::KIND, &pod.metadata)))
        .map(Mutation::delete)
        .collect()
}

pub fn repair(&Found { standings, hints, .. }: &Found, remarks: &mut Remarks) -> Chores {
    let is_litter = |row: &Row| matches!(row.state, State::Stray | State::Removed);
    remarks
        .findings
        .extend(standings.iter().flat_map(|standing| findings::litter(standing, hints)));
    remarks.findings.iter_mut().for_each(|finding| finding.remedies.clear());
    let action = |row: &Row| {
        is_litter(row).then(|| {
            (
                Action::Delete,
                if row.state == State::Stray {
                    format!("it is a stray: {}", row.reason)
                } else {
                    row.reason.clone()
                },
            )
        })
    };
    Chores::of(standings, action, |standing| {
        let jobs = standing
            .rows
            .iter()
            .filter(|row| is_litter(row))
            .filter_map(|row| row.job)
            .flat_map(|job| removal(job, standing));
        let renewal = findings::stale_scripts(standing)
            .map(|(map, data)| mutations::compare_and_swap(map, "/data", data));
        let is_orphan =
            standing.manager.is_none() && standing.ledger.is_none() && standing.rows.is_empty();
        jobs.chain(renewal)
            .chain(
                standing.scripts().filter(|_| is_orphan).map(|map| Mutation::delete(map.handle())),
            )
            .collect()
    })
}

/// Tells an apply that is under way to create no further Job.
fn stopped(standing: &Standing, change: impl Fn(&mut Ledger)) -> Option<Mutation> {
    let (map, old) = standing.ledger.as_ref()?;
    let mut ledger = Ledger { stopped: true, ..old.clone() };
    change(&mut ledger);
    (ledger != *old).then(|| {
        Ledger { revision: old.revision + 1, ..ledger }.write(
            Some(map),
            standing.site.namespace,
            standing.build,
        )
    })
}

pub fn stop(&Found { standings, .. }: &Found, _: &mut Remarks) -> Chores {
    let is_running = |job: &&Job| job.progress() == Progress::Running;
    let action = |row: &Row| {
        row.job
            .filter(is_running)
            .map(|_| (Action::Stop, "its Job is suspended, which ends its pod".to_owned()))
    };
    Chores::of(standings, action, |standing| {
        let is_open =
            standing.rows.iter().any(|row| matches!(row.state, State::Running | State::Waiting))
                && standing.rows.iter().all(|row| row.state != State::Failed);
        let halts =
            standing.rows.iter().filter_map(|row| row.job).filter(is_running).map(Job::halt);
        stopped(standing, |_| {}).filter(|_| is_open).into_iter().chain(halts).collect()
    })
}

pub fn delete(&Found { members, standings, scope, .. }: &Found, remarks: &mut Remarks) -> Chores {
    let on_hosts = members
        .iter()
        .filter_map(|member| Some((member, member.seen.as_ref().ok()?)))
        .flat_map(|(member, snapshot)| {
            scope.federated(snapshot).into_iter().map(move |build| (member, build))
        });
    let on_hosts = on_hosts.filter(|(_, build)| !build.metadata.is_terminating()).collect_vec();
    let has_host = members
        .iter()
        .filter_map(|member| member.seen.as_ref().ok())
        .any(|snapshot| !scope.federated(snapshot).is_empty());
    let is_partial = !remarks.failures.is_empty();
    let action = |row: &Row| row.job.map(|_| (Action::Delete, "the build is deleted".to_owned()));
    let mut chores = Chores::of(standings, action, |standing| {
        let (site, build, cluster, object) =
            (standing.site, standing.build, &standing.member.cluster, standing.object());
        if standing.route() == Route::Kubefed && !has_host {
            remarks.refuse(Code::OwnedByKubefed, &object, format!("KubeFed manages {build} on {cluster} and would bring it back; run this with --context set to KubeFed's host."));
        }
        let robot = standing
            .manager
            .filter(|manager| manager.json["status"]["active"] == true)
            .and_then(|manager| manager.label(TARGET_ROBOT));
        let older = site.all::<Manager>().filter(|other| {
            other.name() != build && robot.is_some() && other.label(TARGET_ROBOT) == robot
        });
        if let Some(older) = older.max_by_key(|other| other.metadata.created) {
            remarks.warn(
                Code::SupersedesBuild,
                &older.reference(),
                format!(
                    "On {cluster}, the operator then takes up {} again, and reruns all its steps.",
                    older.name()
                ),
            );
        }
        let forget =
            |ledger: &mut Ledger| (ledger.records, ledger.steps) = (Vec::new(), Vec::new());
        // The ledger goes last, so that a delete that was cut off can be repeated.
        let is_running =
            standing.rows.iter().any(|row| matches!(row.state, State::Running | State::Waiting));
        let mut writes = stopped(standing, forget)
            .filter(|_| is_partial || is_running)
            .into_iter()
            .collect_vec();
        writes.extend(standing.manager.map(|manager| Mutation::delete(manager.handle())));
        let jobs = standing
            .rows
            .iter()
            .filter_map(|row| row.job)
            .chain(site.jobs_of(build, None))
            .unique_by(|job| job.name());
        writes.extend(jobs.flat_map(|job| removal(job, standing)));
        let scripts = standing.scripts().or(site
            .get::<ConfigMap>(&scripts_name(build))
            .filter(|map| ledger::is_marked(map, build)));
        let maps = scripts
            .into_iter()
            .chain(standing.ledger.iter().map(|(map, _)| *map).filter(|_| !is_partial));
        writes.extend(maps.map(|map| Mutation::delete(map.handle())));
        if is_partial && standing.ledger.is_some() {
            remarks.add(
                Code::MembersKept,
                Severity::Info,
                &object,
                format!(
                    "The list of members stays in ConfigMap {} until a delete reaches them all.",
                    ledger::name(build)
                ),
            );
        }
        writes
    });
    let first = on_hosts
        .iter()
        .map(|(member, build)| (member.cluster.clone(), vec![Mutation::delete(build.handle())]))
        .collect_vec();
    chores.changes.host_writes =
        first.iter().flat_map(|(_, writes)| writes).map(Mutation::to_string).collect();
    chores.writes.splice(0..0, first);
    chores
}
