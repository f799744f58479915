//! Which names Tab offers where.

use unstuck_cli::completion::{Candidate, CommandLine, Completions, Target};
use unstuck_core::objects::{Kind, Object};
use unstuck_scheduler::objects::{Node, Phase, Pod};
use unstuck_scheduler::{FeatureGate, Release};

use crate::query::{kind_named, nameable};

pub fn offer(argument: &str, line: &CommandLine) -> Completions {
    match argument {
        "targets" => targets(line),
        "without_node" => nodes(line),
        "scheduler_version" => Completions::new(
            (31..)
                .map(|minor| format!("1.{minor}"))
                .take_while(|text| text.parse().is_ok_and(|it: Release| it <= Release::NEWEST))
                .map(Candidate::new),
        ),
        "feature_gates" => {
            let earlier = line.partial().rfind(',').map_or("", |comma| &line.partial()[..=comma]);
            let each = FeatureGate::names()
                .flat_map(|name| [true, false].map(|is_on| format!("{earlier}{name}={is_on}")));
            Completions::new(each.map(Candidate::new))
        }
        _ => Completions::default(),
    }
}

fn targets(line: &CommandLine) -> Completions {
    let target = line.target();
    if let Some((word, _)) = line.partial().split_once('/') {
        return kind_named(word)
            .map(|kind| names(kind, &target, &format!("{word}/")))
            .unwrap_or_default();
    }
    match line.operands().first().and_then(|word| kind_named(word)) {
        Some(kind) => names(kind, &target, ""),
        None => pending(&target, "")
            .or_else(nameable().map(|(kind, _)| Candidate::new(kind.name.to_lowercase() + "/"))),
    }
}

fn names(kind: Kind, target: &Target, prefix: &str) -> Completions {
    if kind == Pod::KIND { pending(target, prefix) } else { target.names(kind, prefix) }
}

fn pending(target: &Target, prefix: &str) -> Completions {
    let prefix = prefix.to_owned();
    target.selected(
        |all| all.with_fields("status.phase=Pending"),
        move |pod: &Pod| {
            let state = if pod.node.is_empty() { "not scheduled" } else { "starting" };
            let candidate = Candidate::new(format!("{prefix}{}", pod.name()));
            (pod.phase == Phase::Pending)
                .then(|| candidate.with_description(format!("{state}, in {}", pod.namespace())))
        },
    )
}

/// Names, and the zones that a selector would most likely name.
fn nodes(line: &CommandLine) -> Completions {
    const ZONE: &str = "topology.kubernetes.io/zone";
    let prefix = if line.partial().starts_with("node/") { "node/" } else { "" };
    let wants_zones = !line.partial().is_empty();
    line.target().objects(move |node: &Node| {
        let zone = if wants_zones { node.metadata.labels.get(ZONE) } else { None };
        let words = [
            Some(format!("{prefix}{}", node.metadata.name)),
            zone.map(|it| format!("{ZONE}={it}")),
        ];
        words.into_iter().flatten().map(Candidate::new)
    })
}
