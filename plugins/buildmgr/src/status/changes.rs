//! The writes of `repair`, `stop` and `delete`.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::report::{Severity, Verb};

use super::{BuildStatus, Row, Scope, findings};
use crate::hint::Hints;
use crate::kinds::{BuildManager, ConfigMap, Job, Pod};
use crate::model::build::TARGET_ROBOT;
use crate::model::job::Progress;
use crate::model::mutations;
use crate::model::state::{self, BuildState};
use crate::model::step::{job_name, scripts_name};
use crate::model::view::Member;
use crate::report::{Action, Changes, Code, Instance, Planned, Problems, Route, State};

/// The builds in scope, as they were read.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub members: &'a [Member],
    pub statuses: &'a [BuildStatus<'a>],
    pub scope: &'a Scope,
    pub hints: &'a Hints,
}

#[derive(Default)]
pub struct ChangeSet {
    pub changes: Changes,
    /// The writes for each cluster, in order. KubeFed's host comes first.
    pub writes: Vec<(Name, Vec<Mutation>)>,
    pub ending: Vec<EndingJob>,
}

/// A Job that is suspended or deleted, and may have a pod at work.
#[derive(Clone)]
pub struct EndingJob {
    pub cluster: Name,
    pub step: Name,
    pub job: Handle,
    pub pod: Option<Handle>,
}

impl ChangeSet {
    /// `each` gives a row's action and reason, and a build's writes.
    fn new(
        statuses: &[BuildStatus],
        action: impl Fn(&Row) -> Option<(Action, String)>,
        mut writes: impl FnMut(&BuildStatus) -> Vec<Mutation>,
    ) -> Self {
        let mut instances = Vec::new();
        let mut all = Vec::new();
        let mut ending = Vec::new();
        for status in statuses {
            ending.extend(status.rows.iter().filter_map(|row| {
                let job = row
                    .job
                    .filter(|job| action(row).is_some() || job.progress() == Progress::Stopped)?;
                let pod =
                    job.active_pod(status.view).map(|it| Handle::new(Pod::KIND, &it.metadata));
                (pod.is_some() || job.progress() == Progress::Running).then(|| EndingJob {
                    cluster: status.member.cluster.clone(),
                    step: row.step.clone(),
                    job: job.handle(),
                    pod,
                })
            }));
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
                    job: job_name(status.build, &row.step),
                    action,
                    reason,
                    diff: Vec::new(),
                    saved_diff: Vec::new(),
                }
            };
            let writes = writes(status);
            let is_other =
                |write: &&Mutation| write.object.kind != Job::KIND || write.verb() != Verb::Delete;
            instances.push(Instance {
                other_writes: writes.iter().filter(is_other).map(Mutation::to_string).collect(),
                ..status.with(status.rows.iter().map(planned).collect())
            });
            all.push((status.member.cluster.clone(), writes));
        }
        all.retain(|(_, writes)| !writes.is_empty());
        Self { changes: Changes::new(instances, Vec::new()), writes: all, ending }
    }
}

/// A Job, and its pods that are still at work, which must not wait for the garbage collector.
fn removal(job: &Job, status: &BuildStatus) -> Vec<Mutation> {
    let pods = status
        .view
        .pods_of(job)
        .into_iter()
        .filter(|pod| !pod.is_finished() && !pod.metadata.is_terminating());
    [job.handle()]
        .into_iter()
        .chain(pods.map(|pod| Handle::new(Pod::KIND, &pod.metadata)))
        .map(Mutation::delete)
        .collect()
}

pub fn repair(&Found { statuses, hints, .. }: &Found, problems: &mut Problems) -> ChangeSet {
    let is_leftover = |row: &Row| matches!(row.state, State::Stray | State::Removed);
    problems
        .findings
        .extend(statuses.iter().flat_map(|status| findings::repairable_findings(status, hints)));
    problems.findings.iter_mut().for_each(|finding| finding.remedies.clear());
    let action = |row: &Row| {
        is_leftover(row).then(|| {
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
    let mut change_set = ChangeSet::new(statuses, action, |status| {
        let jobs = status
            .rows
            .iter()
            .filter(|row| is_leftover(row))
            .filter_map(|row| row.job)
            .flat_map(|job| removal(job, status));
        let renewal = findings::stale_scripts(status)
            .map(|(map, data)| mutations::compare_and_swap(map, "/data", data));
        let is_orphan =
            status.manager.is_none() && status.state.is_none() && status.rows.is_empty();
        let scripts = if is_orphan { status.scripts() } else { None };
        jobs.chain(renewal)
            .chain(scripts.iter().map(|map| Mutation::delete(map.handle())))
            .collect()
    });
    let deleted = change_set.writes.iter().flat_map(|(_, writes)| writes).collect_vec();
    change_set.ending.retain(|it| deleted.iter().any(|write| write.object.uid == it.job.uid));
    change_set
}

/// Tells an apply that is under way to create no further Job.
fn stopped(status: &BuildStatus, change: impl Fn(&mut BuildState)) -> Option<Mutation> {
    let (map, old) = status.state.as_ref()?;
    let mut state = BuildState { stopped: true, ..old.clone() };
    change(&mut state);
    (state != *old).then(|| {
        BuildState { revision: old.revision + 1, ..state }.write(
            Some(map),
            status.view.namespace,
            status.build,
        )
    })
}

pub fn stop(&Found { statuses, .. }: &Found, problems: &mut Problems) -> ChangeSet {
    // An apply that waits for a member would otherwise go on to the next wave.
    let is_partial = !problems.failures.is_empty();
    let is_running = |job: &&Job| job.progress() == Progress::Running;
    let action = |row: &Row| {
        row.job
            .filter(is_running)
            .map(|_| (Action::Stop, "its Job is suspended, which ends its pod".to_owned()))
    };
    ChangeSet::new(statuses, action, |status| {
        let is_open = status.rows.iter().any(|row| row.state.is_open())
            && status.rows.iter().all(|row| row.state != State::Failed);
        let halts = status.rows.iter().filter_map(|row| row.job).filter(is_running).map(Job::halt);
        let state = if is_open || is_partial { stopped(status, |_| {}) } else { None };
        state.into_iter().chain(halts).collect()
    })
}

pub fn delete(
    &Found { members, statuses, scope, .. }: &Found,
    problems: &mut Problems,
) -> ChangeSet {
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
    let is_partial = !problems.failures.is_empty();
    let action = |row: &Row| row.job.map(|_| (Action::Delete, "the build is deleted".to_owned()));
    let mut change_set = ChangeSet::new(statuses, action, |status| {
        let view = status.view;
        let build = status.build;
        let cluster = &status.member.cluster;
        let object = status.object();
        if status.route() == Route::Kubefed && !has_host {
            problems.refuse(Code::OwnedByKubefed, &object, format!("KubeFed manages {build} on {cluster} and would bring it back; run this with --context set to KubeFed's host."));
        }
        let robot = status
            .manager
            .filter(|manager| manager.json["status"]["active"] == true)
            .and_then(|manager| manager.label(TARGET_ROBOT));
        let older = view.all::<BuildManager>().filter(|other| {
            other.name() != build && robot.is_some() && other.label(TARGET_ROBOT) == robot
        });
        if let Some(older) = older.max_by_key(|other| other.metadata.created) {
            problems.warn(
                Code::SupersedesBuild,
                &older.reference(),
                format!(
                    "On {cluster}, the operator then takes up {} again, and reruns all its steps.",
                    older.name()
                ),
            );
        }
        let forget =
            |state: &mut BuildState| (state.records, state.steps) = (Vec::new(), Vec::new());
        // The state goes last, so that a delete that was cut off can be repeated.
        let is_running = status.rows.iter().any(|row| row.state.is_open());
        let mut writes = Vec::new();
        if is_partial || is_running {
            writes.extend(stopped(status, forget));
        }
        writes.extend(status.manager.map(|manager| Mutation::delete(manager.handle())));
        let jobs = status
            .rows
            .iter()
            .filter_map(|row| row.job)
            .chain(view.jobs_of(build, None))
            .unique_by(|job| job.name());
        writes.extend(jobs.flat_map(|job| removal(job, status)));
        let scripts = status.scripts().or(view
            .get::<ConfigMap>(&scripts_name(build))
            .filter(|map| state::is_marked(map, build)));
        let state = if is_partial { None } else { status.state.as_ref().map(|(map, _)| *map) };
        let maps = scripts.into_iter().chain(state);
        writes.extend(maps.map(|map| Mutation::delete(map.handle())));
        if is_partial && status.state.is_some() {
            problems.add(
                Code::MembersKept,
                Severity::Info,
                &object,
                format!(
                    "The list of members stays in ConfigMap {} until a delete reaches them all.",
                    state::name(build)
                ),
            );
        }
        writes
    });
    let first = on_hosts
        .iter()
        .map(|(member, build)| (member.cluster.clone(), vec![Mutation::delete(build.handle())]))
        .collect_vec();
    change_set.changes.host_writes =
        first.iter().flat_map(|(_, writes)| writes).map(Mutation::to_string).collect();
    change_set.writes.splice(0..0, first);
    change_set
}
