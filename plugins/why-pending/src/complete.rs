//! Which names Tab offers where.

use unstuck_cli::completion::{Candidate, Line, Offer, Place};
use unstuck_core::objects::{Kind, Object};
use unstuck_scheduler::{
    Release,
    objects::{Node, Phase, Pod},
};

use crate::{
    kinds::{
        Application, CronJob, DaemonSet, Deployment, HelmRelease, Job, Kustomization, ReplicaSet,
        StatefulSet,
    },
    query::parse_targets,
};

/// Offers the names of one kind, each after a prefix.
type Names = fn(&Place, &str) -> Offer;

const TYPES: [(Kind, Names); 10] = [
    (Pod::KIND, pending),
    any::<Deployment>(),
    any::<ReplicaSet>(),
    any::<StatefulSet>(),
    any::<DaemonSet>(),
    any::<Job>(),
    any::<CronJob>(),
    any::<Kustomization>(),
    any::<HelmRelease>(),
    any::<Application>(),
];

const fn any<T: Object>() -> (Kind, Names) {
    (T::KIND, Place::names::<T>)
}

pub fn offer(argument: &str, line: &Line) -> Offer {
    match argument {
        "targets" => targets(line),
        "without_node" => nodes(line),
        "scheduler_version" => Offer::of(
            (31..)
                .map(|minor| format!("1.{minor}"))
                .take_while(|text| text.parse().is_ok_and(|it: Release| it <= Release::NEWEST))
                .map(Candidate::new),
        ),
        _ => Offer::default(),
    }
}

fn targets(line: &Line) -> Offer {
    let place = line.place();
    if let Some((word, _)) = line.partial().split_once('/') {
        return names_of(word).map(|names| names(&place, &format!("{word}/"))).unwrap_or_default();
    }
    match line.operands().first().and_then(|word| names_of(word)) {
        Some(names) => names(&place, ""),
        None => pending(&place, "")
            .or_else(TYPES.map(|(kind, _)| Candidate::new(kind.name.to_lowercase() + "/"))),
    }
}

fn names_of(word: &str) -> Option<Names> {
    let target = parse_targets(&[format!("{word}/any")]).ok()?.pop()?;
    TYPES.into_iter().find(|(kind, _)| *kind == target.kind).map(|(_, names)| names)
}

fn pending(place: &Place, prefix: &str) -> Offer {
    let prefix = prefix.to_owned();
    place.selected(
        |all| all.with_fields("status.phase=Pending"),
        move |pod: &Pod| {
            let state = if pod.node.is_empty() { "not scheduled" } else { "starting" };
            let candidate = Candidate::new(format!("{prefix}{}", pod.name()));
            (pod.phase == Phase::Pending)
                .then(|| candidate.noted(format!("{state}, in {}", pod.namespace())))
        },
    )
}

/// Names, and the zones that a selector would most likely name.
fn nodes(line: &Line) -> Offer {
    const ZONE: &str = "topology.kubernetes.io/zone";
    let prefix = if line.partial().starts_with("node/") { "node/" } else { "" };
    let wants_zones = !line.partial().is_empty();
    line.place().objects(move |node: &Node| {
        let zone = node.metadata.labels.get(ZONE).filter(|_| wants_zones);
        let words = [
            Some(format!("{prefix}{}", node.metadata.name)),
            zone.map(|it| format!("{ZONE}={it}")),
        ];
        words.into_iter().flatten().map(Candidate::new)
    })
}
