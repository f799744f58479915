//! From manifests and snapshots to a plan, without I/O.
//!
//! `plan` prints a [`Plan`], and `apply` hands that same value to [`next`] until it is done.

mod checks;
pub mod diff;
mod direct;
mod edits;
mod hazards;
mod identity;
pub mod names;
mod needs;
pub mod next;
mod operated;
mod operator_checks;
pub mod placement;
pub mod rollout;
pub mod saved;
mod stamp;
mod steps;
pub mod waves;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::snapshot::{Request, Snapshot};

use self::identity::Identity;
use self::placement::Placed;
use self::stamp::{Stamp, applied, members_after, next_revision};
use self::waves::Canary;
use crate::kinds::{BuildManager, FederatedBuildManager, Job, without_nulls};
use crate::model::build::{Build, Spec};
use crate::model::job::Progress;
use crate::model::operator::{self, Operator};
use crate::model::outcome::Outcome;
use crate::model::revision::{Applied, Revision};
use crate::model::robot::JobSettings;
use crate::model::state::BuildState;
use crate::model::step::Step;
use crate::model::storage::Storage;
use crate::model::view::{self, Member, NamespaceView};
use crate::model::{federation, mutations};
use crate::report::{Action, Changes, Code, Instance, Planned, Problems, Route};

/// The flags that shape a plan. A saved plan holds them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// Each cluster with its context.
    pub members: Vec<(Name, String)>,
    /// Each instance, with its cluster if that was given.
    pub instances: Vec<(Option<Name>, Name)>,
    pub image: Option<String>,
    pub rerun: Vec<Name>,
    pub assume_done: Vec<Name>,
    pub force: bool,
    pub on: Vec<String>,
    pub canary: Vec<Canary>,
    pub max_parallel: Option<NonZeroUsize>,
    pub keep_going: bool,
    #[serde(skip)]
    pub step_timeout: Option<Duration>,
    #[serde(skip)]
    pub offline: bool,
    /// In a replay, whose steps lack the secrets that these are computed from.
    #[serde(skip)]
    pub fingerprints: Fingerprints,
    /// In a replay, whose Jobs and steps lack the scripts that these are computed from.
    #[serde(skip)]
    pub diffs: Option<Diffs>,
}

/// By `cluster/namespace/build/step`, and the digest of each build by `namespace/build`.
pub type Fingerprints = BTreeMap<String, String>;
/// By the same key.
pub type Diffs = BTreeMap<String, Vec<String>>;

/// All that is known about one build.
pub struct PlanInputs<'a> {
    pub build: &'a Build,
    pub manifests: &'a Snapshot,
    pub options: &'a Options,
    pub host: Option<&'a Snapshot>,
    pub placed: &'a Placed,
    /// The placed clusters, and those that the build has left, as far as `--on` takes them.
    pub members: &'a [Member],
    pub now: Timestamp,
}

pub struct Plan {
    pub build: ObjectRef,
    /// The FederatedBuildManager, for KubeFed.
    pub on_host: Option<Mutation>,
    pub parts: Vec<ClusterPlan>,
    /// The clusters that could not be read or planned, and so have no part.
    pub unreached: Vec<Name>,
}

/// A plan's share of one cluster.
pub struct ClusterPlan {
    pub shown: Instance<Planned>,
    pub server: String,
    pub namespace: Name,
    pub build: Name,
    /// Every write that the plan calls for, in order, but for ticking off finished steps.
    pub writes: Vec<Mutation>,
    pub mode: Mode,
    /// Whether a Job that it keeps is running.
    pub is_running: bool,
    /// Whether it runs a step again that has failed there.
    pub retries: bool,
}

pub enum Mode {
    /// Only the writes.
    Removal,
    Direct {
        /// The state ConfigMap as it was read.
        base: Option<Box<BuildState>>,
        state: BuildState,
        scripts: Option<Value>,
    },
    Operated {
        spec: Spec,
        operator: Operator,
        /// What the BuildManager is to be annotated with.
        applied: Option<Applied>,
        /// Whether stray Jobs are deleted as they appear.
        deletes_strays: bool,
    },
}

/// One cluster, while it is being planned.
struct PlanContext<'a> {
    inputs: &'a PlanInputs<'a>,
    member: &'a Member,
    view: NamespaceView<'a>,
    /// The BuildManager that the cluster gets, and its content.
    manager: Value,
    spec: Spec,
    identity: Identity,
    settings: JobSettings,
    state: Option<BuildState>,
}

impl PlanContext<'_> {
    /// Under which a saved file has what was computed for a step.
    fn key(&self, step: &Step) -> String {
        format!("{}/{}/{}", self.member.cluster, self.object().path(), step.name)
    }

    /// The diff that was saved for a step, or else the one that `compute` gives.
    fn diff(&self, step: &Step, compute: impl FnOnce() -> diff::Diff) -> diff::Diff {
        let Some(diffs) = &self.inputs.options.diffs else { return compute() };
        let saved = diffs.get(&self.key(step)).cloned().unwrap_or_default();
        diff::Diff { shown: saved.clone(), saved }
    }

    fn build(&self) -> &Name {
        self.inputs.build.name()
    }

    fn object(&self) -> ObjectRef {
        self.inputs.build.object.reference()
    }

    fn part(
        &self,
        route: Route,
        steps: Vec<Planned>,
        writes: Vec<Mutation>,
        mode: Mode,
    ) -> ClusterPlan {
        let Member { cluster, context, server, .. } = self.member;
        let other_writes = writes
            .iter()
            .filter(|write| write.object.kind != Job::KIND)
            .map(Mutation::to_string)
            .collect();
        let is_running = steps
            .iter()
            .any(|step| step.action == Action::Keep && self.running_job(&step.job).is_some());
        let retries = steps.iter().any(|step| step.action.creates() && self.has_failed(step));
        let shown = Instance {
            build: self.object().path(),
            cluster: cluster.clone(),
            instance: self.identity.instance.clone(),
            context: context.clone(),
            route,
            revision: None,
            wave: None,
            canary: false,
            steps,
            other_writes,
            result: None,
        };
        ClusterPlan {
            shown,
            server: server.clone(),
            namespace: self.view.namespace.clone(),
            build: self.build().clone(),
            writes,
            mode,
            is_running,
            retries,
        }
    }

    fn has_failed(&self, step: &Planned) -> bool {
        let due = self.state.as_ref().and_then(BuildState::due);
        match self.view.get::<Job>(&step.job) {
            Some(job) => matches!(job.progress(), Progress::Failed(_)),
            None => due.is_some_and(|record| {
                record.step == step.name && record.outcome(&step.job, self.view) == Outcome::Failed
            }),
        }
    }

    /// The steps whose Jobs these rows create or replace.
    fn steps_to_start(&self, rows: &[Planned]) -> Vec<&Step> {
        let starts =
            |step: &&Step| rows.iter().any(|it| it.name == step.name && it.action.creates());
        self.spec.steps.iter().filter(starts).collect()
    }

    fn running_job(&self, name: &Name) -> Option<&Job> {
        self.view.get::<Job>(name).filter(|job| job.progress() == Progress::Running)
    }

    fn storage(&self) -> Storage<'_> {
        let robot = self.identity.robot.as_ref().and_then(|it| it["metadata"]["name"].as_str());
        Storage::new(robot.map(Name::from).as_ref(), self.settings.claims(), self.view)
    }

    fn is_rerun(&self, step: &Step) -> bool {
        self.inputs.options.rerun.contains(&step.name)
    }
}

pub fn make(inputs: &PlanInputs, problems: &mut Problems) -> Plan {
    let build = inputs.build;
    let object = inputs.build.object.reference();
    names::clusters(inputs, problems);
    let revisions = applied(build, inputs.members).filter_map(|it| it.revision).collect_vec();
    let revision = next_revision(inputs, &revisions);
    let contexts = inputs.members.iter().filter_map(|it| cx(inputs, it, &revision, problems));
    let contexts = contexts.collect_vec();
    let stored = inputs
        .host
        .and_then(|host| host.get::<FederatedBuildManager>(build.namespace(), build.name()));
    let operators = contexts.iter().map(|cx| Operator::find(cx.view, build.name())).collect_vec();
    let by_kubefed = build.is_federated()
        && inputs.host.is_some_and(|host| !host.is_unserved(FederatedBuildManager::KIND))
        && (stored.is_some_and(|stored| federation::is_claimed(stored))
            || (inputs.placed.has_controller && operators.iter().any(Option::is_some))
            || (stored.is_some() && contexts.iter().any(is_managed)));
    if by_kubefed {
        checks::federation(inputs, problems);
    }

    let members = members_after(inputs);
    let plan_parts = |revision, problems: &mut Problems| {
        let stamp = Stamp { revision, members: &members };
        let each = contexts.iter().zip(&operators);
        each.map(|(cx, operator)| part(cx, operator.clone(), by_kubefed, &stamp, problems))
            .collect_vec()
    };
    let mut parts = plan_parts(Some(&revision), problems);
    // A build that has no revision yet gets one with its next change, and not by itself.
    if revisions.is_empty()
        && !parts.iter().any(|part| part.shown.steps.iter().any(|it| it.action.creates()))
    {
        let unstamped = plan_parts(None, &mut Problems::default());
        if unstamped.iter().all(|part| part.writes.is_empty()) {
            parts = unstamped;
        }
    }
    checks::whole(inputs, &contexts, &parts, problems);
    let manifest = build.manifest();
    let is_stored =
        stored.is_some_and(|stored| without_nulls(&stored.json["spec"]) == manifest["spec"]);
    let on_host = (by_kubefed && !is_stored).then(|| {
        mutations::apply(build.object.handle(), &manifest, stored.map(|stored| &***stored))
    });
    let has_part = |name: &&Name| parts.iter().any(|part| part.shown.cluster == **name);
    let names = inputs.members.iter().map(|member| &member.cluster);
    let unreached = names.filter(|name| !has_part(name)).cloned().collect();
    let mut plan = Plan { build: object, on_host, parts, unreached };
    waves::assign(&mut plan, inputs.options, problems);
    waves::note_operators(&plan, inputs.options, problems);
    plan
}

fn is_managed(cx: &PlanContext) -> bool {
    let manager = cx.view.get::<BuildManager>(cx.build());
    manager.and_then(|manager| manager.label(federation::MANAGED)).is_some_and(|it| it == "true")
}

fn part(
    cx: &PlanContext,
    operator: Option<Operator>,
    by_kubefed: bool,
    stamp: &Stamp,
    problems: &mut Problems,
) -> ClusterPlan {
    let cluster = &cx.member.cluster;
    let view = cx.view;
    let placed = cx.inputs.placed;
    let is_placed =
        placed.clusters.contains(cluster) && !(by_kubefed && placed.unregistered.contains(cluster));
    let has_kind = !view.snapshot.is_unserved(BuildManager::KIND);
    let operator = operator.or_else(|| (by_kubefed && has_kind).then(|| Operator::presumed(view)));
    if is_managed(cx) && !by_kubefed {
        problems.refuse(Code::OwnedByKubefed, &cx.object(), format!("KubeFed manages {} on {cluster} and would revert a change there; apply the FederatedBuildManager to its host.", cx.build()));
    }
    if let Some(gap) = operator::gap(view)
        && operator.is_none()
    {
        problems.gap(cluster, gap.with_consequence("no operator was assumed"));
    }
    let route = if by_kubefed { Route::Kubefed } else { Route::Operator };
    let part = match operator {
        Some(_) if !is_placed && cx.state.is_none() => operated::leaving(cx, route, problems),
        _ if !is_placed => direct::leaving(cx),
        Some(operator) => operated::plan(cx, operator, route, stamp, problems),
        None => direct::plan(cx, stamp, problems),
    };
    hazards::check(cx, &part, problems);
    part
}

fn cx<'a>(
    inputs: &'a PlanInputs,
    member: &'a Member,
    revision: &Revision,
    problems: &mut Problems,
) -> Option<PlanContext<'a>> {
    let build = inputs.build;
    let cluster = &member.cluster;
    let object = inputs.build.object.reference();
    let manager = build
        .manager_in(cluster)
        .map_err(|why| {
            problems.refuse(Code::OverrideInvalid, &object, format!("In {object}, {why}."))
        })
        .ok()?;
    let spec = Spec::parse(&manager)
        .map_err(|why| {
            problems.refuse(
                Code::StepInvalid,
                &object,
                format!("For {cluster}, {object} has an invalid {why}."),
            )
        })
        .ok()?;
    checks::steps(build, &spec, problems);
    let snapshot = match &member.seen {
        Ok(snapshot) => snapshot,
        Err(unreached) => {
            if unreached.is_unknown {
                problems.warn(Code::ClusterUnknown, &object, format!("{} is placed on {cluster}, which is no context of the kubeconfig; give --member {cluster}=CONTEXT.", build.name()));
            }
            problems.unreached(cluster, &unreached.why);
            return None;
        }
    };
    let view = NamespaceView { snapshot, namespace: build.namespace() };
    if let Some(gap) =
        [Request::list::<Job>(Some(view.namespace)), view::states(Some(view.namespace))]
            .iter()
            .find_map(|request| view.gap(request))
    {
        problems.unreached(cluster, &format!("{}: {}", gap.what, gap.reason));
        return None;
    }
    let state = view
        .state(build.name())
        .map_err(|why| problems.unreached(cluster, &why))
        .ok()?
        .map(|(_, state)| state);
    let identity =
        Identity::resolve(inputs, cluster, &spec, view, state.as_ref(), revision, problems);
    let image = identity.image.as_deref().unwrap_or_default();
    let settings = JobSettings::new(identity.robot.as_ref(), image, view);
    Some(PlanContext { inputs, member, view, manager, spec, identity, settings, state })
}

pub fn changes(plans: &[Plan]) -> Changes {
    let instances = plans.iter().flat_map(|plan| &plan.parts).map(|part| part.shown.clone());
    Changes::new(
        instances.collect(),
        plans.iter().filter_map(|plan| Some(plan.on_host.as_ref()?.to_string())).collect(),
    )
}

pub use self::checks::together;
pub use self::needs::needs;
pub use self::stamp::recorded_members;

#[cfg(test)]
mod tests;
