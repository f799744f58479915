//! How the builds in clusters stand, going by their Jobs. Nothing here does I/O.

pub mod changes;
mod findings;

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Unchecked;
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::{Needs, Request, Snapshot};

use crate::kinds::{BuildManager, ConfigMap, FederatedBuildManager, Job, Robot};
use crate::model::build::Spec;
use crate::model::federation::{self, Placement};
use crate::model::job::Progress;
use crate::model::operator::Operator;
use crate::model::robot;
use crate::model::state::{self, BuildState};
use crate::model::step::{Place, Step, Targeting, job_name, scripts_name};
use crate::model::view::{self, Member, NamespaceView};
use crate::report::{Instance, Observed, Problems, Route, State};

pub use self::findings::add_findings;

/// Which builds a command is about.
pub struct Scope {
    /// `None` is every namespace.
    pub namespace: Option<Name>,
    pub name: Option<Name>,
    pub selector: Selector,
    /// Each instance, with its cluster if that was given.
    pub instances: Vec<(Option<Name>, Name)>,
}

/// One build in one cluster.
pub struct BuildStatus<'s> {
    pub member: &'s Member,
    pub view: NamespaceView<'s>,
    pub build: &'s Name,
    pub instance: Option<Name>,
    /// The BuildManager, where the operator runs the build.
    pub manager: Option<&'s BuildManager>,
    pub state: Option<(&'s ConfigMap, BuildState)>,
    pub steps: Vec<Step>,
    pub rows: Vec<Row<'s>>,
}

pub struct Row<'s> {
    pub step: Name,
    pub job: Option<&'s Job>,
    pub state: State,
    pub reason: String,
}

impl Scope {
    fn has(&self, namespace: &Name, name: &Name) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
            && self.name.as_ref().is_none_or(|own| own == name)
    }

    /// The namespace and name of each build that a cluster shows a trace of.
    fn builds<'s>(&self, snapshot: &'s Snapshot) -> Vec<(&'s Name, &'s Name)> {
        let marked = snapshot
            .all::<ConfigMap>()
            .map(|map| &map.metadata)
            .chain(snapshot.all::<Job>().map(|job| &job.metadata));
        let ours = marked
            .filter_map(|metadata| Some((&metadata.namespace, metadata.labels.get(state::BUILD)?)));
        let all = snapshot.all::<BuildManager>().map(|manager| manager.key()).chain(ours);
        all.filter(|(namespace, name)| self.has(namespace, name)).sorted().dedup().collect()
    }

    pub fn federated<'s>(&self, snapshot: &'s Snapshot) -> Vec<&'s FederatedBuildManager> {
        let all = snapshot.all::<FederatedBuildManager>().map(AsRef::as_ref);
        all.filter(|build| {
            self.has(&build.metadata.namespace, build.name())
                && self.selector.matches(&build.metadata.labels)
        })
        .collect()
    }

    pub fn needs(&self, snapshot: &Snapshot) -> Result<(), Needs> {
        let namespace = self.namespace.as_ref();
        let lists = [Job::KIND, BuildManager::KIND, FederatedBuildManager::KIND]
            .map(|kind| Request::list_kind(kind, namespace));
        snapshot.require(lists.iter().chain([&view::states(namespace)]))?;
        let mut more = Vec::new();
        for (namespace, build) in self.builds(snapshot) {
            let view = NamespaceView { snapshot, namespace };
            let manager = view.get::<BuildManager>(build);
            let jobs = view
                .jobs_of(build, None)
                .into_iter()
                .chain(manager.into_iter().flat_map(|manager| view.jobs_of(build, Some(manager))));
            more.extend(view::pods_of_jobs(namespace, jobs.map(|job| job.name())));
            more.push(Request::list::<Robot>(Some(namespace)));
            if manager.is_some() {
                more.push(Request::named::<ConfigMap>(Some(namespace), &scripts_name(build)));
                more.extend(view::about_operator(snapshot));
            }
        }
        snapshot.require(&more)
    }

    pub fn has_builds(&self, snapshot: &Snapshot) -> bool {
        !self.builds(snapshot).is_empty()
    }

    /// What a cluster's state ConfigMaps say that it is called.
    pub fn own_names(&self, snapshot: &Snapshot) -> Vec<Name> {
        self.states(snapshot)
            .into_iter()
            .map(|state| state.cluster)
            .filter(|name| !name.is_empty())
            .collect()
    }

    fn states(&self, snapshot: &Snapshot) -> Vec<BuildState> {
        let builds = self.builds(snapshot).into_iter();
        builds
            .filter_map(|(namespace, build)| {
                Some(NamespaceView { snapshot, namespace }.state(build).ok()??.1)
            })
            .collect()
    }

    /// The clusters that a cluster's builds also run in, each with its context on record.
    pub fn other_members(&self, snapshot: &Snapshot) -> BTreeMap<Name, String> {
        let placed = self.federated(snapshot).into_iter().flat_map(|build| {
            let named = if let Ok(Placement::Named(names)) = Placement::parse(build) {
                names
            } else {
                Vec::new()
            };
            named
                .into_iter()
                .chain(federation::propagation(build).map(|(cluster, _)| cluster))
                .map(|cluster| (cluster, String::new()))
        });
        placed.chain(self.states(snapshot).into_iter().flat_map(|state| state.members)).collect()
    }
}

pub fn analyse<'s>(
    members: &'s [Member],
    scope: &Scope,
    problems: &mut Problems,
) -> Vec<BuildStatus<'s>> {
    let mut statuses = Vec::new();
    for member in members {
        let snapshot = match &member.seen {
            Ok(snapshot) => snapshot,
            Err(unreached) => {
                problems.unreached(&member.cluster, &unreached.why);
                continue;
            }
        };
        let namespace = scope.namespace.as_ref();
        let refused = [
            Request::list::<Job>(namespace),
            view::states(namespace),
            Request::list::<BuildManager>(namespace),
        ]
        .map(|request| {
            Some(&request)
                .filter(|request| {
                    snapshot.refused(request) && !view::is_uninstalled(snapshot, request.kind)
                })
                .and_then(|request| snapshot.gap(request))
        });
        match refused {
            [Some(gap), ..] | [_, Some(gap), _] => {
                problems.unreached(&member.cluster, &format!("{}: {}", gap.what, gap.reason))
            }
            [.., gap] => {
                gap.into_iter().for_each(|gap| {
                    problems.gap(
                        &member.cluster,
                        gap.with_consequence("builds that an operator runs are not shown"),
                    )
                });
                let builds = scope.builds(snapshot);
                if builds.is_empty() && snapshot.context.is_none() {
                    let lists = [BuildManager::KIND, ConfigMap::KIND].into_iter();
                    let gaps =
                        lists.filter_map(|kind| snapshot.gap(&Request::list_kind(kind, namespace)));
                    gaps.for_each(|gap| {
                        problems.gap(
                            &member.cluster,
                            gap.with_consequence("a build may be missing here"),
                        )
                    });
                }
                statuses.extend(builds.into_iter().filter_map(|(namespace, build)| {
                    status(member, NamespaceView { snapshot, namespace }, build, scope, problems)
                }));
            }
        }
    }
    statuses.sort_by_key(|status| (status.view.namespace, status.build));
    statuses
}

fn status<'s>(
    member: &'s Member,
    view: NamespaceView<'s>,
    build: &'s Name,
    scope: &Scope,
    problems: &mut Problems,
) -> Option<BuildStatus<'s>> {
    let cluster = &member.cluster;
    let state = view.state(build).map_err(|why| problems.unreached(cluster, &why)).ok()?;
    // A BuildManager that nothing has acted on is only a manifest.
    let manager = view
        .get::<BuildManager>(build)
        .filter(|manager| state.is_none() || !view.jobs_of(build, Some(manager)).is_empty());
    let spec = match (manager, &state) {
        (Some(manager), _) => Spec::parse(&manager.json)
            .map_err(|why| problems.unreached(cluster, &format!("{}: {why}", manager.reference())))
            .ok()?,
        (None, Some((_, state))) => Spec { labels: state.labels.clone(), steps: state.steps() },
        (None, None) => Spec {
            steps: view
                .jobs_of(build, None)
                .iter()
                .map(|job| Step { name: job.step(build), ..Step::default() })
                .collect(),
            ..Spec::default()
        },
    };
    if !scope.selector.matches(&spec.labels.clone().into_iter().collect::<Labels>()) {
        return None;
    }
    let given = scope
        .instances
        .iter()
        .rev()
        .find(|(named, _)| named.as_ref().is_none_or(|named| named == cluster))
        .map(|(_, instance)| instance.clone());
    let recorded = state.as_ref().and_then(|(_, state)| state.instance.clone());
    let instance = robot::target(spec.robot(), view)
        .and_then(|robot| robot::instance(&robot.json))
        .or(recorded)
        .or(given);
    let place = Place {
        instance: instance.as_ref(),
        runs_untargeted: if manager.is_some() {
            Operator::presumed(view).runs_untargeted()
        } else {
            Some(true)
        },
    };

    let jobs = view.jobs_of(build, manager.map(|manager| &**manager));
    let gap = view.gap_in::<Job>();
    let own_state = if manager.is_none() { state.as_ref().map(|(_, state)| state) } else { None };
    let mut rows = spec
        .steps
        .iter()
        .unique_by(|step| &step.name)
        .map(|step| {
            let job = jobs.iter().copied().find(|job| *job.name() == job_name(build, &step.name));
            let record = own_state
                .and_then(|state| state.records.iter().find(|record| record.step == step.name));
            let current = job.filter(|job| record.is_none_or(|record| record.is_run_by(job)));
            let (state, reason) = match (step.belongs(place), current) {
                (Targeting::Elsewhere(why), _) => {
                    (if job.is_some() { State::Stray } else { State::Skipped }, why)
                }
                (_, Some(job)) => match job.progress() {
                    Progress::Running => {
                        (State::Running, job.status_detail(view).unwrap_or_default())
                    }
                    Progress::Succeeded => (State::Succeeded, String::new()),
                    Progress::Failed(why) => (State::Failed, why),
                    Progress::Stopped => (State::Stopped, String::new()),
                },
                _ if record.is_some_and(|record| record.done) => (
                    State::Succeeded,
                    if gap.is_some() { "" } else { "its Job was cleaned up" }.into(),
                ),
                (Targeting::Unknown(why), None) => (State::Unknown, why.into()),
                _ if gap.is_some() => (State::Unknown, "the Jobs could not be listed".into()),
                _ => (State::Waiting, String::new()),
            };
            Row { step: step.name.clone(), job, state, reason }
        })
        .collect_vec();
    let removed = jobs
        .iter()
        .filter(|job| !spec.steps.iter().any(|step| *job.name() == job_name(build, &step.name)));
    rows.extend(removed.map(|job| Row {
        step: job.step(build),
        job: Some(job),
        state: State::Removed,
        reason: "it is no longer a step".into(),
    }));

    gap.into_iter().for_each(|gap| {
        problems.gap(cluster, gap.with_consequence("how the steps stand is unknown"))
    });
    if let Some(why) = spec.steps.iter().find_map(|step| {
        if let Targeting::Unknown(why) = step.belongs(place) { Some(why) } else { None }
    }) {
        let advice = if instance.is_none() { "; give --instance" } else { "" };
        problems.gap(
            cluster,
            Unchecked { what: "Stray Jobs".into(), reason: format!("{why}{advice}") },
        );
    }
    Some(BuildStatus { member, view, build, instance, manager, state, steps: spec.steps, rows })
}

impl<'s> BuildStatus<'s> {
    pub fn object(&self) -> ObjectRef {
        ObjectRef {
            kind: BuildManager::KIND.name.into(),
            namespace: self.view.namespace.clone(),
            name: self.build.clone(),
        }
    }

    pub fn route(&self) -> Route {
        match self.manager {
            Some(manager)
                if manager.label(federation::MANAGED).is_some_and(|value| value == "true") =>
            {
                Route::Kubefed
            }
            Some(_) => Route::Operator,
            None => Route::Direct,
        }
    }

    /// The scripts ConfigMap, if it is the build's.
    pub fn scripts(&self) -> Option<&'s ConfigMap> {
        let map = self.view.get::<ConfigMap>(&scripts_name(self.build))?;
        self.manager
            .map_or(state::is_marked(map, self.build), |manager| map.is_owned_by(manager))
            .then_some(map)
    }

    pub fn with<S>(&self, steps: Vec<S>) -> Instance<S> {
        let Member { cluster, context, .. } = self.member;
        Instance {
            build: self.object().path(),
            cluster: cluster.clone(),
            instance: self.instance.clone(),
            context: context.clone(),
            route: self.route(),
            steps,
            other_writes: Vec::new(),
            result: None,
        }
    }

    pub fn observed(&self) -> Instance<Observed> {
        let seconds = |job: &Job| {
            let time = |field: &str| job.json["status"][field].as_str()?.parse::<Timestamp>().ok();
            let end = match job.progress() {
                Progress::Running => self.view.snapshot.clock.map(|clock| clock.now),
                _ => {
                    time("completionTime").or_else(|| job.condition("Failed")?.last_transition_time)
                }
            };
            u64::try_from(end?.duration_since(time("startTime")?).as_secs()).ok()
        };
        let each = |row: &Row| Observed {
            name: row.step.clone(),
            job: job_name(self.build, &row.step),
            state: row.state,
            reason: row.reason.clone(),
            seconds: row.job.and_then(seconds),
        };
        self.with(self.rows.iter().map(each).collect())
    }
}
