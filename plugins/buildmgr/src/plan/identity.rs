//! Which instance a cluster is, and which image it builds in.
//!
//! The cluster's own Robot comes first, then one among the manifests, then the flags, and last
//! what an earlier apply recorded. A cluster's name says nothing, except in an offline plan.

use itertools::Itertools;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::{PlanInputs, names};
use crate::kinds::{FederatedRobot, Robot};
use crate::model::build::Spec;
use crate::model::federation::{self, Placement};
use crate::model::revision::Revision;
use crate::model::robot;
use crate::model::state::BuildState;
use crate::model::view::NamespaceView;
use crate::report::{Code, Problems};

pub struct Identity {
    pub instance: Option<Name>,
    pub image: Option<String>,
    pub robot: Option<Value>,
}

impl Identity {
    pub fn resolve(
        inputs: &PlanInputs,
        cluster: &Name,
        spec: &Spec,
        view: NamespaceView,
        state: Option<&BuildState>,
        revision: &Revision,
        problems: &mut Problems,
    ) -> Self {
        let options = inputs.options;
        let object = inputs.build.object.reference();
        if let Some(gap) = view.gap_in::<Robot>() {
            problems.gap(
                cluster,
                gap.with_consequence("the Robot's instance, image and volumes are unknown"),
            );
        }
        let robot = robot::target(spec.robot(), view)
            .map(|robot| robot.json.clone())
            .or_else(|| among_manifests(inputs, cluster, spec, problems));
        robot.iter().for_each(|robot| names::robot(robot, &object, problems));
        let said = robot.as_ref().and_then(robot::instance);
        let image = robot.as_ref().and_then(robot::image).map(str::to_owned);
        let given =
            match options.instances.iter().rev().find(|(named, _)| named.as_ref() == Some(cluster))
            {
                Some((_, instance)) => Some(instance),
                None if inputs.placed.clusters.len() == 1
                    && inputs.placed.clusters.contains(cluster) =>
                {
                    options
                        .instances
                        .iter()
                        .rev()
                        .find_map(|(named, instance)| named.is_none().then_some(instance))
                }
                None => None,
            };
        if let Some((said, given)) = said.as_ref().zip(given).filter(|(said, given)| said != given)
        {
            problems.warn(Code::FlagIgnored, &object, format!("The Robot on {cluster} says that it is {said}, so --instance {given} is ignored there."));
        }
        if image.as_ref().zip(options.image.as_ref()).is_some_and(|(said, given)| said != given) {
            problems.warn(
                Code::FlagIgnored,
                &object,
                format!("The Robot on {cluster} has its own image, so --image is ignored there."),
            );
        }
        let recorded = state.and_then(|state| state.instance.as_ref());
        if let Some((recorded, given)) = recorded
            .zip(given)
            .filter(|(recorded, given)| said.is_none() && recorded != given && !options.force)
        {
            problems.refuse(Code::InstanceChanged, &object, format!("{cluster} has run this build as {recorded}, and is now said to be {given}; check --member and --instance, or add --force."));
        }
        // An `--image` that the cluster has missed comes before the one that it has.
        let own = state.and_then(|state| state.applied.as_ref()?.image.as_ref());
        let missed = revision.image.clone().filter(|image| own != Some(image));
        let recorded_image = missed.or(state.and_then(|state| state.image.clone()));
        Self {
            instance: said.or(given.or(recorded).or(options.offline.then_some(cluster)).cloned()),
            image: image.or(options.image.clone()).or(recorded_image),
            robot,
        }
    }
}

fn among_manifests(
    inputs: &PlanInputs,
    cluster: &Name,
    spec: &Spec,
    problems: &mut Problems,
) -> Option<Value> {
    let view = NamespaceView { snapshot: inputs.manifests, namespace: inputs.build.namespace() };
    let federated = spec.robot().map_or_else(
        || view.all::<FederatedRobot>().exactly_one().ok(),
        |name| view.get::<FederatedRobot>(name),
    );
    if let Some(federated) = federated {
        let object = federated.reference();
        let member = Placement::parse(federated).and_then(|placement| {
            match placement.includes(cluster, None) {
                Some(false) => Ok(None),
                _ => federation::member_object(federated, Robot::KIND, cluster).map(Some),
            }
        });
        return member
            .map_err(|why| {
                problems.refuse(Code::OverrideInvalid, &object, format!("In {object}, {why}."))
            })
            .ok()?;
    }
    let plain = robot::target(spec.robot(), view)?;
    // One Robot is one instance, and must not make every cluster that instance.
    let is_for_it =
        inputs.placed.clusters.len() == 1 || robot::instance(&plain.json).as_ref() == Some(cluster);
    is_for_it.then(|| plain.json.clone())
}
