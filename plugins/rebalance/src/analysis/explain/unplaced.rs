//! Why the scheduler does not place a workload.

use itertools::Itertools;
use unstuck_core::report::{Remedy, Risk};
use unstuck_core::{Name, words};

use super::cause::{Cause, Subject};
use super::funnel;
use crate::analysis::hold::affinity_field;
use crate::kinds::{CORDON, Spread};
use crate::scheduler::{Failure, Limit, Occasion, Outcome, Question, Refusal};

/// How many clusters a sentence names.
const NAMED: usize = 3;

pub fn cause(subject: &Subject) -> Cause {
    let Subject { question, attempt, .. } = subject;
    let mut cause = match attempt.outcomes.first() {
        Some(Outcome::NoClusterFit(_)) => by_filters(subject),
        Some(Outcome::Fails(failure)) => by_failure(*failure, subject),
        Some(Outcome::Unpredictable(why)) => Cause::new(format!("why cannot be checked, as {why}")),
        _ => no_obstacle(subject),
    };
    if let Some((first, _)) = question.binding.way_back() {
        let summary = format!("Return it to its first affinity group, {first}.");
        let mut remedy = subject.remedy(
            "failback",
            summary,
            Question { occasion: Occasion::Failback, ..*question },
        );
        remedy.commands.push(format!("{} --failback", subject.rebalance()));
        cause = cause.with(Some(remedy).filter(|it| it.verified));
    }
    let later = question
        .policy
        .cluster_affinities
        .len()
        .saturating_sub(attempt.group.map_or(0, |it| it + 1));
    if later > 0 && !matches!(attempt.outcomes.first(), Some(Outcome::Placed(_))) {
        cause
            .facts
            .push(format!("It fails in {} too.", words::count(later, "later affinity group")));
    }
    cause
}

/// The model places it. The scheduler knows more, or has not looked again.
fn no_obstacle(subject: &Subject) -> Cause {
    let said = subject.question.binding.scheduled().filter(|it| !it.is_true());
    match said.map(|it| it.reason.as_str()) {
        None => Cause::new("the scheduler has not taken it up; check that karmada-scheduler runs".into()),
        Some("NoClusterFit") => {
            let mut remedy = subject.remedy("rebalance", "Have the scheduler look at it again.".into(), subject.question);
            remedy.commands.push(subject.rebalance());
            remedy.risk = Risk::Safe;
            Cause::new("clusters pass now, and a change in a cluster's status does not make the scheduler look again".into()).with([remedy])
        }
        Some("QuotaExceeded") => Cause::new("a FederatedResourceQuota refuses it".into()),
        Some(_) => Cause::new("nothing that can be checked stands in its way, so an estimator or a plugin refuses it, or the cause has just gone".into()),
    }
}

fn names(clusters: &[&Name]) -> String {
    words::truncated_list(clusters, clusters.len(), NAMED)
}

/// The clusters that come furthest tell the most.
fn by_filters(subject: &Subject) -> Cause {
    let (binding, attempt) = (subject.question.binding, &subject.attempt);
    let Some((_, refusal)) = attempt.refused.iter().rev().max_by_key(|(_, why)| funnel::rule(why))
    else {
        return Cause::new("Karmada has no member cluster".into());
    };
    let alike = attempt.refused.iter().filter(|(_, why)| why.of_one() == refusal.of_one());
    let alike = alike.map(|(cluster, _)| cluster.name()).collect_vec();
    let (those, resource) = (names(&alike), &binding.spec.resource);
    let has = words::pluralize(alike.len(), "has", "have");
    let then_rebalance = |mut remedy: Remedy| {
        remedy.notes.push(
            format!("The scheduler does not notice that, so then run `{}`.", subject.rebalance())
                .into(),
        );
        remedy
    };
    match refusal {
        Refusal::Affinity => Cause::new("no cluster matches its cluster affinity".into())
            .by(affinity_field(attempt))
            .with([subject.advice("affinity", "Correct the affinity, or label a cluster to match it. `kubectl get clusters --show-labels` lists them.".into())]),
        Refusal::Api => {
            let api = (resource.api_version.clone(), resource.kind.clone());
            let summary = format!("Install the API of {} {} on {those}, or propagate its CRD.", api.0, api.1);
            let remedy = subject.with_clusters("api", summary, &alike, |it| _ = it.status.api_enablements.insert(api.clone()));
            let does = words::pluralize(alike.len(), "does", "do");
            Cause::new(format!("{those} {does} not serve {} {}", api.0, api.1)).with([then_rebalance(remedy)])
        }
        Refusal::Taint(taint) => {
            let is_health = taint.key.starts_with("cluster.karmada.io/") && taint.key != CORDON;
            let remedy = match is_health {
                true => subject.advice("cluster", format!("Bring {those} back. Karmada removes that taint itself.")),
                false => {
                    let summary = format!("Remove the taint {} from {those}, once the reason for it is gone.", taint.key);
                    subject.with_clusters("taint", summary, &alike, |it| it.spec.taints.retain(|own| own != *taint))
                }
            };
            Cause::new(format!("{those} {has} the taint {taint}, which it does not tolerate")).by("clusterTolerations").with([remedy])
        }
        Refusal::Lacks(property) => Cause::new(format!("it is spread by {property}, and {those} {has} none"))
            .by("spreadConstraints")
            .with([subject.advice("cluster", format!("Set spec.{property} of {those}."))]),
        Refusal::Eviction => Cause::new(format!("it is being evicted from {those}, and no other cluster passes")),
        Refusal::Deleting => Cause::new("every cluster is being deleted".into()),
    }
}

fn by_failure(failure: Failure, subject: &Subject) -> Cause {
    let constraints = subject.question.policy.heeded_spread();
    let spread = |field: &str| constraints.iter().enumerate().rfind(|(_, it)| it.field() == field);
    let at = |index: usize, field: &str| format!("spreadConstraints[{index}].{field}");
    let too_few = |(index, spread): (usize, &Spread), found: usize| {
        let passing = words::count(found, spread.field());
        let clause = format!(
            "its spread constraint has minGroups {}, and only {passing} {}",
            spread.min_groups,
            words::pluralize(found, "passes", "pass")
        );
        Cause::new(clause).by(at(index, "minGroups")).with([subject.with_groups(
            index,
            found,
            spread.max_groups.max(found),
        )])
    };
    let unbounded = spread("region").or(spread("cluster")).filter(|(_, it)| it.max_groups == 0);
    match (failure, spread("region"), spread("cluster")) {
        (Failure::TooFewRegions(found), Some(spread), _) | (Failure::TooFewClusters(found), _, Some(spread)) => too_few(spread, found),
        (Failure::UnsupportedSpread, ..) => Cause::new("the scheduler selects only by cluster or region, and none of its spread constraints is by either".into())
            .by("spreadConstraints")
            .with([subject.advice("spread", "Add a spread constraint by cluster, with minGroups and maxGroups.".into())]),
        _ if let Some((index, spread)) = unbounded => {
            let clause = format!("its spread constraint by {} has no maxGroups, and the scheduler then selects none", spread.field());
            Cause::new(clause).by(at(index, "maxGroups")).with(more_groups(index, spread, subject).or(Some(subject.with_groups(index, spread.min_groups, spread.min_groups.max(1)))))
        }
        (Failure::NoSetOfRegions, Some((index, spread)), of_clusters) => {
            let wanted = words::count(of_clusters.map_or(0, |(_, it)| it.min_groups), "cluster");
            let clause = format!("it needs {wanted} in at most {}, and too few pass there", words::count(spread.max_groups, "region"));
            Cause::new(clause).by(at(index, "maxGroups")).with(more_groups(index, spread, subject))
        }
        (_, _, of_clusters) => {
            let more = of_clusters.and_then(|(index, spread)| Some((index, spread, more_groups(index, spread, subject)?)));
            match more {
                Some((index, spread, remedy)) => {
                    let clause = format!("maxGroups allows {}, which cannot hold its {} replicas", words::count(spread.max_groups, "cluster"), subject.question.binding.spec.replicas);
                    Cause::new(clause).by(at(index, "maxGroups")).with([remedy])
                }
                None => by_room(subject),
            }
        }
    }
}

/// The lowest `maxGroups` that places it.
fn more_groups(index: usize, spread: &Spread, subject: &Subject) -> Option<Remedy> {
    let mut each = ((spread.max_groups + 1).max(spread.min_groups)..=subject.attempt.passing.len())
        .map(|most| subject.with_groups(index, spread.min_groups, most));
    each.find(|remedy| remedy.verified)
}

fn by_room(subject: &Subject) -> Cause {
    let (question, attempt) = (&subject.question, &subject.attempt);
    let rooms = attempt
        .passing
        .iter()
        .map(|it| (it.cluster.name(), question.room(it.cluster)))
        .collect_vec();
    let blind = rooms.iter().filter_map(|(name, room)| {
        if let Limit::OutsideModel(resource) = &room.limit { Some((*name, resource)) } else { None }
    });
    let (blind, resources): (Vec<_>, Vec<_>) = blind.unzip();
    if let Some(resource) = resources.first() {
        let summary = "Run karmada-scheduler with --feature-gates=CustomizedClusterResourceModeling=false, so that it goes by each cluster's summary.";
        let all = question.clusters.iter().map(|it| it.name()).collect_vec();
        let mut gate = subject
            .with_clusters("model", summary.into(), &all, |it| it.spec.resource_models.clear());
        gate.notes.push("That changes the estimates for every workload.".into());
        let weights = subject.with_policy(
            "weights",
            "divide by static weights, which do not look at room".into(),
            |policy| {
                if let Some(division) = &mut policy.replica_scheduling {
                    (division.replica_division_preference, division.weight_preference) =
                        ("Weighted".into(), None);
                }
            },
        );
        let has = words::pluralize(blind.len(), "has", "have");
        let clause = format!(
            "{} {has} free {resource}, but the resource model does not count it, and the scheduler then sees no room",
            names(&blind)
        );
        return Cause::new(clause).by("replicaScheduling").with([weights, gate]);
    }
    let held = question.binding.placement();
    let total: u64 = rooms
        .iter()
        .map(|(name, room)| room.replicas + u64::from(held.get(*name).copied().unwrap_or(0)))
        .sum();
    let limits = rooms.iter().map(|(_, room)| funnel::limit_in_words(&room.limit)).counts();
    let limit = limits
        .into_iter()
        .max_by(|one, other| (one.1, &other.0).cmp(&(other.1, &one.0)))
        .map(|(limit, _)| limit)
        .unwrap_or_default();
    let passing = words::count(rooms.len(), "cluster");
    let wanted = question.binding.spec.replicas;
    let clause = match total < wanted.into() {
        true => format!(
            "the {passing} that it may use can hold {total} of its {wanted} replicas, limited by {limit}"
        ),
        false => format!(
            "the clusters that its spread constraints select cannot hold its {wanted} replicas, limited by {limit}"
        ),
    };
    let more = subject
        .advice("room", "Add nodes to those clusters, or let the policy use more clusters.".into());
    Cause::new(clause).with(subject.uncordon()).with(subject.fewer_replicas()).with([more])
}
