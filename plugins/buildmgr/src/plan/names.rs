//! Names and labels that no cluster would accept, such as a template's `<PLACEHOLDER>`.

use serde_json::Value;
use unstuck_core::objects::ObjectRef;
use unstuck_core::selector::{is_key, is_subdomain, is_value};

use super::{Options, PlanInputs};
use crate::model::build::{Build, Spec};
use crate::model::step::Step;
use crate::report::{Code, Problems};

const LABEL_VALUE: &str = "up to 63 letters, digits, and inner dashes, underscores or dots";

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_subdomain(name) && !name.contains('.')
}

/// Says whether the build's namespace and name are fit for a request.
pub fn address(build: &Build, problems: &mut Problems) -> bool {
    let object = build.object.reference();
    let ObjectRef { namespace, name, .. } = &object;
    let faults = [
        (!is_dns_label(namespace)).then(|| {
            format!("The namespace {namespace:?} of {name} takes only up to 63 lower-case letters, digits and inner dashes.")
        }),
        (!is_subdomain(name)).then(|| {
            format!("The name {name:?} may hold only lower-case letters, digits, dashes and dots.")
        }),
    ];
    let is_valid = faults.iter().all(Option::is_none);
    faults.into_iter().flatten().for_each(|it| problems.refuse(Code::NameInvalid, &object, it));
    is_valid
}

/// A cluster that is no KubeFedCluster may have the name of any context.
pub(super) fn clusters(inputs: &PlanInputs, problems: &mut Problems) {
    let PlanInputs { build, options: Options { members: mapped, .. }, members, .. } = inputs;
    if !build.is_federated() {
        return;
    }
    labels(build.object.metadata.labels.iter(), build.name(), &build.object.reference(), problems);
    let unknown = members.iter().filter(|member| {
        member.server.is_empty() && !mapped.iter().any(|(cluster, _)| *cluster == member.cluster)
    });
    for member in unknown.filter(|member| !is_subdomain(&member.cluster)) {
        let message = format!(
            "{} is placed on {:?}, which cannot be the name of a KubeFedCluster; if it is a context, give it with --member.",
            build.name(),
            member.cluster
        );
        problems.refuse(Code::NameInvalid, &build.object.reference(), message);
    }
}

pub(super) fn spec(build: &Build, spec: &Spec, problems: &mut Problems) {
    let object = build.object.reference();
    labels(&spec.labels, build.name(), &object, problems);
    for Step { name, instances, selector, .. } in &spec.steps {
        labels(selector, &format!("the selector of step {name}"), &object, problems);
        for instance in instances.iter().filter(|it| it.is_empty() || !is_value(it)) {
            let message = format!(
                "Step {name} names the instance {instance:?}, and an instance takes {LABEL_VALUE}."
            );
            problems.refuse(Code::NameInvalid, &object, message);
        }
    }
}

/// A Robot among the manifests has passed no server, and its labels select the Jobs' node.
pub(super) fn robot(robot: &Value, build: &ObjectRef, problems: &mut Problems) {
    let metadata = &robot["metadata"];
    let pairs = metadata["labels"].as_object().into_iter().flatten();
    let owner = format!("Robot {}", metadata["name"].as_str().unwrap_or_default());
    labels(pairs.filter_map(|(key, value)| Some((key, value.as_str()?))), &owner, build, problems);
}

fn labels(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    owner: &str,
    build: &ObjectRef,
    problems: &mut Problems,
) {
    for (key, value) in pairs {
        let (key, value) = (key.as_ref(), value.as_ref());
        let message = if !is_key(key) {
            format!("In {owner}, {key:?} is not a valid key for a label.")
        } else if !is_value(value) {
            format!("In {owner}, the label {key} is {value:?}, and a value takes {LABEL_VALUE}.")
        } else {
            continue;
        };
        problems.refuse(Code::NameInvalid, build, message);
    }
}
