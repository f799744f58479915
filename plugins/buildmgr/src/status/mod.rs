//! How the builds in clusters stand, going by their Jobs. Nothing here does I/O.

mod behind;
pub mod changes;
mod findings;
mod rows;

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Unchecked;
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::{Needs, Request, Snapshot};

use crate::kinds::{
    BuildManager, ConfigMap, FederatedBuildManager, Job, Namespace, PersistentVolumeClaim, Robot,
};
use crate::model::build::Spec;
use crate::model::federation::{self, Placement};
use crate::model::job::Progress;
use crate::model::operator::{self, Operator};
use crate::model::outcome;
use crate::model::revision::Applied;
use crate::model::robot::{self, JobSettings};
use crate::model::state::{self, BuildState};
use crate::model::step::{Place, Step, Targeting, job_name, scripts_name};
use crate::model::storage::Storage;
use crate::model::view::{self, Member, NamespaceView};
use crate::report::{Instance, Observed, Problems, Route};

pub use self::findings::add_findings;
pub use self::rows::Row;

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
    pub applied: Option<Applied>,
    /// The number to show, which [`behind::number`] sets.
    pub revision: Option<u64>,
    /// Why the work of its finished steps is gone.
    pub loss: Option<String>,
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
        let mut last = Vec::new();
        let builds = self.builds(snapshot);
        if builds.is_empty() {
            // A member that lacks the namespace has missed nothing.
            let all = Request::list::<Namespace>(None);
            more.push(namespace.map_or(all.clone(), |name| all.with_name(name)));
        }
        for (namespace, build) in builds {
            let view = NamespaceView { snapshot, namespace };
            let manager = view.get::<BuildManager>(build);
            let jobs = view.all_jobs_of(build);
            more.extend(view::pods_of_jobs(namespace, jobs.iter().map(|job| job.name())));
            more.push(Request::list::<Robot>(Some(namespace)));
            if manager.is_some() {
                more.push(Request::named::<ConfigMap>(Some(namespace), &scripts_name(build)));
                more.extend(view::about_operator(snapshot));
                more.extend(operator::launch_requests(namespace));
            }
            if let Ok(Some((_, state))) = view.state(build) {
                more.push(Request::list::<PersistentVolumeClaim>(Some(namespace)));
                more.extend(view.lacks_due_job(build, &state).then(|| outcome::needs(namespace)));
            }
            last.extend(jobs.iter().flat_map(|job| job.needs(view)));
        }
        snapshot.require(&more)?;
        snapshot.require(&last)
    }

    pub fn has_builds(&self, snapshot: &Snapshot) -> bool {
        !self.builds(snapshot).is_empty()
    }

    /// What the applies that reached a cluster have called it.
    pub fn own_names(&self, snapshot: &Snapshot) -> Vec<Name> {
        let names = self.applied(snapshot).into_iter().map(|applied| applied.cluster);
        names.filter(|name| !name.is_empty()).collect()
    }

    fn applied(&self, snapshot: &Snapshot) -> Vec<Applied> {
        let builds = self.builds(snapshot).into_iter();
        builds
            .filter_map(|(namespace, build)| NamespaceView { snapshot, namespace }.applied(build))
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
        placed
            .chain(self.applied(snapshot).into_iter().flat_map(|applied| applied.members))
            .collect()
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
    behind::number(members, &mut statuses);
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
    let robot = robot::target(spec.robot(), view);
    let instance = robot.and_then(|robot| robot::instance(&robot.json)).or(recorded).or(given);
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
    let loss = own_state.filter(|state| !state.records.is_empty()).and_then(|state| {
        let claims = JobSettings::new(robot.map(|robot| &robot.json), "", view).claims();
        Storage::new(robot.map(|robot| robot.name()), claims, view).loss(&state.ran_on, &jobs, view)
    });
    let observer =
        rows::Observer { view, build, jobs: &jobs, state: own_state, place, loss: loss.as_deref() };
    let rows = observer.rows(&spec.steps);

    jobs.iter().filter_map(|job| job.gap(view)).for_each(|gap| problems.gap(cluster, gap));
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
    let applied = view.applied(build);
    let steps = spec.steps;
    Some(BuildStatus {
        member,
        view,
        build,
        instance,
        manager,
        state,
        steps,
        rows,
        applied,
        revision: None,
        loss,
    })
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
            revision: None,
            wave: None,
            canary: false,
            steps,
            other_writes: Vec::new(),
            result: None,
        }
    }

    pub fn observed(&self) -> Instance<Observed> {
        let seconds = |job: &Job| {
            let end = match job.progress() {
                Progress::Running => self.view.snapshot.clock.map(|clock| clock.now),
                _ => job
                    .time("completionTime")
                    .or_else(|| job.condition("Failed")?.last_transition_time),
            };
            u64::try_from(end?.duration_since(job.time("startTime")?).as_secs()).ok()
        };
        let each = |row: &Row| Observed {
            name: row.step.clone(),
            job: job_name(self.build, &row.step),
            state: row.state,
            reason: row.reason.clone(),
            seconds: row.job.and_then(seconds),
        };
        Instance { revision: self.revision, ..self.with(self.rows.iter().map(each).collect()) }
    }
}
