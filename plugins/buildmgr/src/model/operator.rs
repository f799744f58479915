//! Whether robolaunch's operator owns a build in a cluster, and how that release of it behaves.

use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Request;

use super::build::{Spec, TARGET_ROBOT};
use super::federation;
use super::view::{DEFINITION, NamespaceView};
use crate::kinds::{
    BuildManager, CustomResourceDefinition, Deployment, DynamicObject, Job, LaunchManager, Robot,
    RobotDevSuite, items,
};

/// The label of a Robot's own dev suite, which holds up no build.
const SUITE_OWNED: &str = "robolaunch.io/dev-suite-owned";

/// The last release with each trait, as (major, minor, patch, alpha).
const LAST_WITH_SELECTOR: [u32; 4] = [0, 2, 5, 7];
const LAST_FAULTY: [u32; 4] = [0, 2, 5, 8];
const LAST_WITH_WORKSPACE: [u32; 4] = [0, 2, 6, 15];

/// The fields that a step has. All three share one apiVersion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    /// `selector` and `workspace`.
    Selector,
    /// `instances` and `workspace`.
    Instances,
    /// `instances` and `scope`.
    Scope,
}

impl Schema {
    pub fn installed(view: NamespaceView) -> Option<Self> {
        let definition = view.snapshot.named::<CustomResourceDefinition>(&DEFINITION.into())?;
        let version = items(&definition.json["spec"]["versions"])
            .filter(|version| version["served"] != false)
            .min_by_key(|version| version["name"] != BuildManager::KIND.version)?;
        let fields = version
            .pointer("/schema/openAPIV3Schema/properties/spec/properties/steps/items/properties")?;
        [("scope", Self::Scope), ("instances", Self::Instances), ("selector", Self::Selector)]
            .into_iter()
            .find_map(|(field, schema)| fields.get(field).map(|_| schema))
    }

    /// What the server has stored has passed its schema.
    fn shown_by(manager: &BuildManager) -> Option<Self> {
        Spec::parse(&manager.json).ok()?.steps.iter().find_map(|step| match step.scope {
            Some(_) => Some(Self::Scope),
            None if !step.instances.is_empty() => Some(Self::Instances),
            None => (!step.selector.is_empty()).then_some(Self::Selector),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Operator {
    pub schema: Option<Schema>,
    /// Its image's tag.
    pub tag: Option<String>,
    pub is_stopped: bool,
}

impl Operator {
    /// The operator, whether or not there is a sign of one.
    pub fn presumed(view: NamespaceView) -> Self {
        let (deployment, tag) = deployment(view).unzip();
        let by_release = tag.and_then(release).map(|release| match release {
            _ if release <= LAST_WITH_SELECTOR => Schema::Selector,
            _ if release <= LAST_WITH_WORKSPACE => Schema::Instances,
            _ => Schema::Scope,
        });
        let schema = Schema::installed(view)
            .or(by_release)
            .or_else(|| view.all::<BuildManager>().find_map(Schema::shown_by));
        Self {
            schema,
            tag: tag.map(str::to_owned),
            is_stopped: deployment.is_some_and(Deployment::is_stopped),
        }
    }

    /// An operator that is installed, or that has left its marks. CRDs alone run nothing.
    pub fn find(view: NamespaceView, build: &Name) -> Option<Self> {
        let has_gap = gap(view).is_some();
        let has_marked = |manager: &BuildManager| {
            has_gap
                || manager.label(federation::MANAGED).is_some()
                || manager.json["status"].as_object().is_some_and(|status| !status.is_empty())
        };
        let owns_jobs = view
            .all::<Job>()
            .flat_map(|job| &job.metadata.owners)
            .any(|owner| owner.kind == BuildManager::KIND.name && owner.name == *build);
        let has_robot = view.all::<Robot>().any(|robot| {
            attached_build(robot).is_some()
                || (has_gap && robot.json["status"]["phase"].is_string())
        });
        let is_there = deployment(view).is_some()
            || view
                .get::<BuildManager>(build)
                .map_or(owns_jobs && view.gap_in::<BuildManager>().is_some(), |manager| {
                    owns_jobs || has_marked(manager)
                })
            || has_robot;
        (is_there && !view.snapshot.is_unserved(BuildManager::KIND)).then(|| Self::presumed(view))
    }

    /// Whether it can start a step on the wrong instance. The release that fixed that also stopped
    /// running steps that name no instance.
    pub fn is_faulty(&self) -> Option<bool> {
        match self.schema {
            Some(Schema::Selector) => Some(true),
            Some(Schema::Scope) => Some(false),
            _ => self.tag.as_deref().and_then(release).map(|release| release <= LAST_FAULTY),
        }
    }

    pub fn runs_untargeted(&self) -> Option<bool> {
        self.is_faulty()
    }

    pub fn describe(&self) -> String {
        let tag = self
            .tag
            .as_ref()
            .filter(|tag| !tag.is_empty())
            .map_or(String::new(), |tag| format!(" {tag}"));
        format!(
            "robolaunch's operator{tag}{}",
            if self.is_stopped { ", which is stopped" } else { "" }
        )
    }
}

/// Why an operator could be missed.
pub fn gap(view: NamespaceView) -> Option<Unchecked> {
    view.gap_in::<BuildManager>().or_else(|| {
        if view.snapshot.is_unserved(BuildManager::KIND) {
            None
        } else {
            view.gap(&Request::list::<Deployment>(None))
        }
    })
}

/// What [`launches`] has to see.
pub fn launch_requests(namespace: &Name) -> [Request; 2] {
    [LaunchManager::KIND, RobotDevSuite::KIND].map(|kind| Request::list_kind(kind, Some(namespace)))
}

/// The Robot's LaunchManagers and RobotDevSuites that keep the operator from starting any Job.
pub fn launches<'s>(robot: &Name, view: NamespaceView<'s>) -> Vec<&'s DynamicObject> {
    let managers = view.all::<LaunchManager>().map(|it| &**it);
    let all = managers.chain(view.all::<RobotDevSuite>().map(|it| &**it));
    all.filter(|launch| {
        let status = &launch.json["status"];
        launch.label(TARGET_ROBOT) == Some(robot)
            && launch.metadata.labels.get(SUITE_OWNED).is_none()
            && (status["active"] == true || status["phase"] != "Inactive")
    })
    .collect()
}

/// Whether the operator has yet to attach any build, for want of the Robot's workspaces.
pub fn awaits_workspaces(robot: &Robot) -> bool {
    match robot.json["status"]["workspaceManagerStatus"]["status"]["phase"].as_str() {
        Some(phase) => phase != "Ready",
        None => attached_build(robot).is_none(),
    }
}

pub fn attached_build(robot: &Robot) -> Option<&str> {
    robot.json["status"]["attachedBuildObject"]["reference"]["name"].as_str()
}

fn deployment<'s>(view: NamespaceView<'s>) -> Option<(&'s Deployment, &'s str)> {
    let is_it = |name: &str| {
        ["robot-controller-manager", "robot-operator"].iter().any(|known| name.starts_with(known))
    };
    let found = view.snapshot.all::<Deployment>().filter_map(|deployment| {
        let by_name = || {
            deployment
                .images()
                .find(|(_, tag)| is_it(&deployment.metadata.name) && tag.contains("alpha"))
        };
        Some((
            deployment.as_ref(),
            deployment.images().find(|(image, _)| is_it(image)).or_else(by_name)?.1,
        ))
    });
    found.min_by_key(|(deployment, _)| deployment.is_stopped())
}

/// A release without `alpha` follows all of its alphas.
fn release(tag: &str) -> Option<[u32; 4]> {
    let (version, alpha) = tag
        .trim_start_matches('v')
        .split_once("-alpha.")
        .map_or((tag.trim_start_matches('v'), None), |(version, alpha)| (version, Some(alpha)));
    let alpha =
        alpha.map_or(Some(u32::MAX), |alpha| alpha.split(['.', '-']).next()?.parse().ok())?;
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??, alpha])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tag_tells_the_faulty_release_of_the_middle_schema() {
        for (tag, is_faulty) in [
            ("v0.2.5-alpha.8", Some(true)),
            ("v0.2.5-alpha.9", Some(false)),
            ("v0.2.5-alpha.10", Some(false)),
            ("v0.2.6-alpha.1.2", Some(false)),
            ("v0.2.5", Some(false)),
            ("latest", None),
        ] {
            let operator = Operator {
                schema: Some(Schema::Instances),
                tag: Some(tag.into()),
                is_stopped: false,
            };
            assert_eq!(operator.is_faulty(), is_faulty, "{tag}");
        }
    }
}
