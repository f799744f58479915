//! From manifests and snapshots to a plan, without I/O.
//!
//! `plan` prints a [`Plan`], and `apply` hands that same value to [`next`] until it is done.

mod checks;
pub mod diff;
mod direct;
mod identity;
pub mod next;
mod operated;
pub mod placement;
pub mod saved;

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::snapshot::{Request, Snapshot};

use self::identity::Identity;
use self::placement::Placed;
use crate::kinds::{BuildManager, FederatedBuildManager, Job, without_nulls};
use crate::model::build::{Build, Spec};
use crate::model::operator::{self, Operator};
use crate::model::state::BuildState;
use crate::model::step::Step;
use crate::model::view::{self, Member, NamespaceView};
use crate::model::{federation, mutations};
use crate::report::{Changes, Code, Instance, Planned, Problems, Route};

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
    pub force: bool,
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

/// By `cluster/namespace/build/step`.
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
    /// The placed clusters, and those that the build has left.
    pub members: &'a [Member],
}

pub struct Plan {
    pub build: ObjectRef,
    /// The FederatedBuildManager, for KubeFed.
    pub on_host: Option<Mutation>,
    pub parts: Vec<ClusterPlan>,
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
        let shown = Instance {
            build: self.object().path(),
            cluster: cluster.clone(),
            instance: self.identity.instance.clone(),
            context: context.clone(),
            route,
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
        }
    }

    fn is_rerun(&self, step: &Step) -> bool {
        self.inputs.options.rerun.contains(&step.name)
    }
}

pub fn make(inputs: &PlanInputs, problems: &mut Problems) -> Plan {
    let build = inputs.build;
    let object = inputs.build.object.reference();
    let contexts =
        inputs.members.iter().filter_map(|member| cx(inputs, member, problems)).collect_vec();
    let stored = inputs
        .host
        .and_then(|host| host.get::<FederatedBuildManager>(build.namespace(), build.name()));
    let operators = contexts.iter().map(|cx| Operator::find(cx.view, build.name())).collect_vec();
    let is_managed = |cx: &PlanContext| {
        cx.view.get::<BuildManager>(build.name()).is_some_and(|manager| {
            manager.label(federation::MANAGED).is_some_and(|value| value == "true")
        })
    };
    let by_kubefed = build.is_federated()
        && inputs.host.is_some_and(|host| !host.is_unserved(FederatedBuildManager::KIND))
        && (stored.is_some_and(|stored| federation::is_claimed(stored))
            || (inputs.placed.has_controller && operators.iter().any(Option::is_some))
            || (stored.is_some() && contexts.iter().any(is_managed)));
    if by_kubefed {
        checks::federation(inputs, problems);
    }

    let mut parts = Vec::new();
    for (cx, operator) in contexts.iter().zip(operators) {
        let cluster = &cx.member.cluster;
        let view = cx.view;
        let is_placed = inputs.placed.clusters.contains(cluster)
            && !(by_kubefed && inputs.placed.unregistered.contains(cluster));
        let has_kind = !view.snapshot.is_unserved(BuildManager::KIND);
        let operator =
            operator.or_else(|| (by_kubefed && has_kind).then(|| Operator::presumed(view)));
        if is_managed(cx) && !by_kubefed {
            problems.refuse(Code::OwnedByKubefed, &object, format!("KubeFed manages {} on {cluster} and would revert a change there; apply the FederatedBuildManager to its host.", build.name()));
        }
        if let Some(gap) = operator::gap(view)
            && operator.is_none()
        {
            problems.gap(cluster, gap.with_consequence("no operator was assumed"));
        }
        let route = if by_kubefed { Route::Kubefed } else { Route::Operator };
        parts.push(match operator {
            Some(_) if !is_placed && cx.state.is_none() => operated::leaving(cx, route, problems),
            _ if !is_placed => direct::leaving(cx),
            Some(operator) => operated::plan(cx, operator, route, problems),
            None => direct::plan(cx, problems),
        });
    }
    checks::whole(inputs, &contexts, &parts, problems);
    let manifest = build.manifest();
    let is_stored =
        stored.is_some_and(|stored| without_nulls(&stored.json["spec"]) == manifest["spec"]);
    let on_host = (by_kubefed && !is_stored).then(|| {
        mutations::apply(build.object.handle(), &manifest, stored.map(|stored| &***stored))
    });
    Plan { build: object, on_host, parts }
}

fn cx<'a>(
    inputs: &'a PlanInputs,
    member: &'a Member,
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
    let identity = Identity::resolve(inputs, cluster, &spec, view, state.as_ref(), problems);
    Some(PlanContext { inputs, member, view, manager, spec, identity, state })
}

/// The clusters that the state ConfigMaps list, each with the context that is on record.
pub fn recorded_members(build: &Build, members: &[Member]) -> BTreeMap<Name, String> {
    let snapshots = members.iter().filter_map(|member| member.seen.as_ref().ok());
    let states = snapshots.filter_map(|snapshot| {
        NamespaceView { snapshot, namespace: build.namespace() }.state(build.name()).ok().flatten()
    });
    states.flat_map(|(_, state)| state.members).collect()
}

pub fn changes(plans: &[Plan]) -> Changes {
    let instances = plans.iter().flat_map(|plan| &plan.parts).map(|part| part.shown.clone());
    Changes::new(
        instances.collect(),
        plans.iter().filter_map(|plan| Some(plan.on_host.as_ref()?.to_string())).collect(),
    )
}

pub use self::checks::together;

#[cfg(test)]
mod tests;
