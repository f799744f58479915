//! Which names Tab offers where.

use std::path::PathBuf;

use serde_json::Value;
use unstuck_cli::completion::{Candidate, CommandLine, Completions, Target};
use unstuck_cli::flags::ManifestFlags;
use unstuck_core::Name;

use crate::kinds::{
    self, BuildManager, ConfigMap, DynamicObject, FederatedBuildManager, KubeFedCluster, items,
};
use crate::model::build::Build;
use crate::model::state::{self, BuildState};

/// The names that one object gives of a build.
struct Outline {
    build: Name,
    steps: Vec<Name>,
    clusters: Vec<Name>,
    instances: Vec<Name>,
}

pub fn offer(argument: &str, line: &CommandLine) -> Completions {
    let lead = |mark: char| line.partial().rfind(mark).map(|end| line.partial()[..=end].to_owned());
    match argument {
        "name" => {
            let prefix = lead('/').filter(|it| it.to_lowercase().contains("buildmanager"));
            stored(line, prefix.unwrap_or_default(), |outline| vec![outline.build])
        }
        "step" => stored(line, String::new(), |outline| outline.steps),
        "on" | "canary" if line.values("filename").next().is_some() => {
            written(line, String::new(), |outline| outline.clusters)
        }
        "on" => stored(line, String::new(), |it| [it.clusters, it.instances].concat()),
        "rerun" | "assume_done" => written(line, String::new(), |outline| outline.steps),
        "instance" => known(line, lead('=').unwrap_or_default(), |outline| outline.instances),
        "member" => match line.partial().split_once('=') {
            Some((cluster, _)) => line.target().contexts(&format!("{cluster}=")),
            None => {
                let joined = |it: &KubeFedCluster| [Candidate::new(format!("{}=", it.name()))];
                let clusters = |it: Outline| {
                    it.clusters.iter().map(|name| format!("{name}=").into()).collect()
                };
                known(line, String::new(), clusters)
                    .and(line.target().wide_by_default().objects(joined))
            }
        },
        _ => Completions::default(),
    }
}

type Pick = fn(Outline) -> Vec<Name>;

fn known(line: &CommandLine, prefix: String, pick: Pick) -> Completions {
    match line.values("filename").next() {
        Some(_) => written(line, prefix, pick),
        None => stored(line, prefix, pick),
    }
}

/// From the manifests of `-f`. A kustomization could fetch its bases, so `-k` is not read.
fn written(line: &CommandLine, prefix: String, pick: Pick) -> Completions {
    let filename = line.values("filename").map(PathBuf::from).collect();
    let flags = ManifestFlags { filename, ..ManifestFlags::default() };
    Completions::later(move || {
        let manifests = flags.read(kinds::IN_MANIFESTS, &"default".into()).unwrap_or_default();
        let builds = Build::all(&manifests).into_iter();
        words(&prefix, builds.flat_map(|build| pick(Outline::from_build(&build.object))))
    })
}

/// From the host and each `--member`: of the build that the line names, or else of all in scope.
fn stored(line: &CommandLine, prefix: String, pick: Pick) -> Completions {
    let named = line.operands().first().and_then(|word| word.rsplit('/').next()).map(Name::from);
    let offer = move |outline: Outline| match named.as_ref().is_none_or(|it| *it == outline.build) {
        true => words(&prefix, pick(outline)),
        false => Vec::new(),
    };
    let in_place = |target: Target| {
        let plain = offer.clone();
        let federated = offer.clone();
        let ours = offer.clone();
        target
            .objects(move |it: &BuildManager| plain(Outline::from_build(it)))
            .and(
                target
                    .objects(move |it: &FederatedBuildManager| federated(Outline::from_build(it))),
            )
            .and(target.selected(
                |all| all.with_labels(state::BUILD.into()),
                move |map: &ConfigMap| Outline::from_state(map).map(&ours).unwrap_or_default(),
            ))
    };
    let members = line.values("member").filter_map(|pair| pair.split_once('='));
    let members = members.map(|(_, context)| line.target().in_context(context));
    members.map(in_place).fold(in_place(line.target()), Completions::and)
}

fn words(prefix: &str, names: impl IntoIterator<Item = Name>) -> Vec<Candidate> {
    names.into_iter().map(|name| Candidate::new(format!("{prefix}{name}"))).collect()
}

impl Outline {
    /// Of a BuildManager, federated or not.
    fn from_build(build: &DynamicObject) -> Self {
        let spec = &build.json["spec"];
        let steps = || items(&spec["steps"]).chain(items(&spec["template"]["spec"]["steps"]));
        let text = |value: &Value| value.as_str().map(Name::from);
        let name = |item: &Value| text(&item["name"]);
        Self {
            build: build.name().clone(),
            steps: steps().filter_map(name).collect(),
            clusters: items(&spec["placement"]["clusters"]).filter_map(name).collect(),
            instances: steps()
                .flat_map(|step| items(&step["instances"]))
                .filter_map(text)
                .collect(),
        }
    }

    fn from_state(map: &ConfigMap) -> Option<Self> {
        let build = map.label(state::BUILD)?.clone();
        let BuildState { steps, members, instance, .. } = BuildState::read(map).unwrap_or_default();
        Some(Self {
            build,
            instances: steps
                .iter()
                .flat_map(|step| step.instances.clone())
                .chain(instance)
                .collect(),
            steps: steps.into_iter().map(|step| step.name).collect(),
            clusters: members.into_keys().collect(),
        })
    }
}
