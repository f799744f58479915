//! What to do about causes whose cure cannot be simulated.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::report::Risk;
use unstuck_scheduler::devices::{Obstacle, Shortage};
use unstuck_scheduler::objects::ResourceSlice;
use unstuck_scheduler::{ClaimFault, NoVolumeCause, Reason};

use super::candidate::Candidate;
use super::scenario::Scenario;
use crate::analysis::causes::devices::Source;
use crate::analysis::node_fit::ranking::Ranking;
use crate::kinds::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use crate::report::{RemedyKind, ScaleUpAnswer};

/// Advice on more causes than this buries the first.
const MAX_ADVICE: usize = 2;

pub fn candidates(ranking: &Ranking, scenario: &Scenario) -> Vec<Candidate> {
    let reasons = ranking.contenders().iter().flat_map(|fit| &fit.reasons);
    let candidates = reasons.filter_map(|reason| about(reason, scenario));
    candidates.unique_by(|candidate| candidate.remedy.id.clone()).take(MAX_ADVICE).collect()
}

fn about(reason: &Reason, scenario: &Scenario) -> Option<Candidate> {
    let namespace = scenario.pod().namespace();
    let snapshot = scenario.cluster.snapshot;
    let on_claim = |kind, claim: &Name, summary| {
        Candidate::advice(kind, format!("{namespace}/{claim}"), summary)
    };
    let with_listing = |mut candidate: Candidate, resource| {
        candidate.remedy.commands.push(scenario.kubectl.plain(&["get", resource]));
        candidate
    };
    // A new node of that pool would reach the volume.
    let suits_a_pool = scenario.outlook.is_some_and(|outlook| {
        outlook.entry.pool.is_some()
            && outlook.entry.answer != ScaleUpAnswer::Never
            && outlook.cause.is_some()
    });
    let mut candidate = match reason {
        Reason::VolumeAffinity { .. } | Reason::VolumeZone { .. } if suits_a_pool => return None,
        Reason::Claim { claim, fault } => {
            let mut candidate =
                on_claim(RemedyKind::FixClaim, claim, of_fault(claim, fault, scenario));
            if matches!(fault, ClaimFault::Unbound { .. }) && !scenario.is_hypothetical {
                let kind = PersistentVolumeClaim::KIND.name.to_lowercase();
                candidate.remedy.commands =
                    vec![scenario.kubectl.plain(&["describe", &kind, claim, "-n", namespace])];
            }
            candidate
        }
        Reason::VolumeGone { claim, volume } => {
            on_claim(RemedyKind::FixClaim, claim, restore(claim, volume))
        }
        Reason::VolumeAffinity { claim, volume } => {
            let place = snapshot.named::<PersistentVolume>(volume)?.affinity()?;
            on_claim(
                RemedyKind::MoveVolume,
                claim,
                format!(
                    "Let the pod run on a node with {place}, bringing that node back if it is gone; or copy the data of volume {volume} to where the pod can run, and point claim {claim} at the copy."
                ),
            )
        }
        Reason::VolumeZone { claim, volume, key, zones } => on_claim(
            RemedyKind::MoveVolume,
            claim,
            format!(
                "Copy the data of volume {volume}, which has {key}={zones}, to where the pod and its other volumes can be, and point claim {claim} at the copy."
            ),
        ),
        Reason::NoVolume { claim, class, cause: NoVolumeCause::Topology } => on_claim(
            RemedyKind::Topology,
            claim,
            format!(
                "Add a node within the allowedTopologies of StorageClass {class}, or create claim {claim} again with a class that serves the nodes the pod can use."
            ),
        ),
        Reason::NoVolume { claim, class, .. } => on_claim(
            RemedyKind::AddVolume,
            claim,
            format!(
                "Provide a PersistentVolume of class {class} for claim {claim} on a node that the pod can use; one that is reserved for it already has to be on such a node."
            ),
        ),
        Reason::ClaimInUse { claim, holder } => on_claim(
            RemedyKind::ShareClaim,
            claim,
            format!(
                "Stop {holder} for good, or give the pod a claim of its own: claim {claim} serves one pod at a time."
            ),
        ),
        Reason::DeviceClassMissing { request, class } => with_listing(
            Candidate::advice(
                RemedyKind::DeviceClass,
                class,
                format!(
                    "Install the driver that ships DeviceClass {class}, or correct the class of request {request}."
                ),
            ),
            "deviceclasses",
        ),
        Reason::Devices(shortage) => {
            let listing: &[_] = match shortage.obstacle {
                Obstacle::Taken => &["get", "resourceclaims", "--all-namespaces"],
                _ => &["get", "resourceslices"],
            };
            let mut candidate = of_shortage(shortage, scenario)?;
            candidate.remedy.commands.push(scenario.kubectl.plain(listing));
            candidate
        }
        Reason::DeviceClaimUnavailable { holding, has_failed: false }
            if holding.consumers_beside(scenario.pod()) > 0 =>
        {
            on_claim(
                RemedyKind::FixDeviceClaim,
                &holding.claim,
                format!(
                    "Make room for the pod on a node that reaches the devices of ResourceClaim {}, or give it a claim of its own.",
                    holding.claim
                ),
            )
        }
        Reason::DriverMissing(driver) => Candidate::advice(
            RemedyKind::FixAgent,
            driver,
            format!(
                "Get the node plugin of CSI driver {driver} running on a node that the pod can use."
            ),
        ),
        Reason::FeatureNotDeclared(feature) => Candidate::advice(
            RemedyKind::FixNode,
            feature,
            format!(
                "Upgrade the kubelets, or turn on their feature gate {feature}; or have the pod do without that feature."
            ),
        ),
        Reason::VolumeLimit { driver, .. } => Candidate::advice(
            RemedyKind::AttachLimit,
            driver,
            format!(
                "Add a node of a type that can attach more volumes of {driver}, or raise the limit that the driver reports."
            ),
        ),
        Reason::Repelled { by, key } => Candidate::advice(
            RemedyKind::RelaxOther,
            by,
            format!(
                "Make the anti-affinity of {by} on {key} a preference, or change the labels by which it picks the pod."
            ),
        ),
        _ => return None,
    };
    candidate.remedy.risk = risk(reason);
    Some(candidate)
}

/// That of the most drastic option in the advice.
fn risk(reason: &Reason) -> Risk {
    match reason {
        Reason::Claim {
            fault: ClaimFault::Missing | ClaimFault::NotCreated | ClaimFault::Unbound { .. },
            ..
        } => Risk::Safe,
        Reason::Claim { .. } | Reason::VolumeGone { .. } => Risk::Destructive,
        Reason::ClaimInUse { .. } | Reason::Repelled { .. } | Reason::FeatureNotDeclared(_) => {
            Risk::Disruptive
        }
        Reason::Devices(shortage) => match shortage.obstacle {
            Obstacle::Taken
                if shortage.holder.as_ref().is_none_or(|it| it.metadata.is_terminating()) =>
            {
                Risk::Safe
            }
            Obstacle::Taken => Risk::Disruptive,
            Obstacle::NoDevice | Obstacle::Pool(..) | Obstacle::Taint(_) => Risk::Safe,
            _ => Risk::Review,
        },
        Reason::DeviceClaimUnavailable { .. } => Risk::Review,
        _ => Risk::Safe,
    }
}

fn of_shortage(
    Shortage { claim, choice, obstacle, holder, .. }: &Shortage,
    scenario: &Scenario,
) -> Option<Candidate> {
    let class = &choice.class.metadata.name;
    let driver = choice.class.driver().map_or("its driver".into(), |name| format!("driver {name}"));
    let snapshot = scenario.cluster.snapshot;
    let source = Source::of(&claim.name, scenario.pod(), snapshot);
    let change = |what: String| {
        let advice = |summary| Candidate::advice(RemedyKind::FixDeviceClaim, class, summary);
        let Some(source) = &source else {
            return advice(format!("In {}, {what}.", scenario.target()));
        };
        source.renewal().map(advice).unwrap_or_else(|| {
            let mut candidate = advice(format!("In {source}, {what}."));
            candidate.remedy.notes.push(Source::CANNOT_BE_EDITED.to_owned().into());
            candidate
        })
    };
    let publishes = || {
        snapshot
            .all::<ResourceSlice>()
            .any(|it| Some(it.spec.driver.as_str()) == choice.class.driver())
    };
    let on_devices = |summary| Candidate::advice(RemedyKind::Devices, class, summary);
    Some(match obstacle {
        Obstacle::NoDevice if publishes() => on_devices(format!(
            "Find out why {driver} publishes no device of class {class} on the nodes that the pod can use. Compare the class's selector with its devices, and check that it runs there."
        )),
        Obstacle::NoDevice => on_devices(format!(
            "Get {driver} running on a node that has devices of class {class}, so that it publishes them."
        )),
        Obstacle::Taken => {
            let first = match holder {
                Some(pod) if pod.metadata.is_terminating() => format!("Wait for {pod} to end"),
                Some(_) => format!("Stop a pod that holds a device of class {class}"),
                None => format!(
                    "Find out why a ResourceClaim keeps a device of class {class} without its pod"
                ),
            };
            let mut candidate = on_devices(format!("{first}, or add a node with such devices."));
            candidate.remedy.lasting = false;
            candidate
        }
        Obstacle::Pool(pool, _) => on_devices(format!(
            "Find out why {driver} has not published all of its pool {pool} correctly; read its log on that node."
        )),
        Obstacle::Taint(taint) => on_devices(format!(
            "Find out why the devices have the taint {}. It comes from {driver} or from a DeviceTaintRule, and often marks a fault.",
            taint.key
        )),
        Obstacle::Selector(_) => change(format!(
            "have the selector of request {} ask for what the devices publish, if those are the ones that were meant",
            choice.path()
        )),
        Obstacle::Constraint(attribute) => change(format!(
            "drop the constraint on {attribute} or ask for fewer devices, if the workload can run so"
        )),
        Obstacle::TooFew | Obstacle::Together => {
            change("ask for no more devices than one node has, if the workload can run so".into())
        }
        Obstacle::TooSmall => change(format!(
            "ask for no more capacity in request {} than a device has and its policy allows",
            choice.path()
        )),
        Obstacle::Unsupported => return None,
    })
}

fn of_fault(claim: &Name, fault: &ClaimFault, scenario: &Scenario) -> String {
    match fault {
        ClaimFault::Missing => format!(
            "Create PersistentVolumeClaim {claim} in namespace {}, or correct the claimName in {}.",
            scenario.pod().namespace(),
            scenario.target()
        ),
        ClaimFault::NotCreated => format!(
            "Read the pod's events for why claim {claim} was not created: a quota may refuse it, or kube-controller-manager may be down."
        ),
        ClaimFault::Lost { volume } | ClaimFault::VolumeMissing { volume } => {
            restore(claim, volume)
        }
        ClaimFault::Deleting => format!(
            "Create claim {claim} again once it is gone, which takes every pod that uses it to stop. To keep its data, first set its volume's reclaim policy to Retain."
        ),
        ClaimFault::NotOwned { .. } => format!(
            "Rename the pod's ephemeral volume, so that its claim is no longer called {claim}; or delete that claim, if nothing needs its data."
        ),
        ClaimFault::Unbound { class } => unbound(claim, class, scenario),
    }
}

fn restore(claim: &Name, volume: &Name) -> String {
    format!(
        "Create PersistentVolume {volume} again over its disk or from a backup. If the data is not needed, delete claim {claim} and create it anew."
    )
}

fn unbound(claim: &Name, class: &Name, scenario: &Scenario) -> String {
    let snapshot = scenario.cluster.snapshot;
    let named = snapshot
        .get::<PersistentVolumeClaim>(scenario.pod().namespace(), claim)
        .map(|claim| &claim.spec.volume_name);
    match (named.filter(|volume| !volume.is_empty()), snapshot.named::<StorageClass>(class)) {
        (Some(volume), _) => format!(
            "Check that PersistentVolume {volume}, which claim {claim} names, exists, suits it and is not reserved for another claim."
        ),
        (_, Some(found)) if found.can_provision() => format!(
            "Find out why {} has not provisioned claim {claim}: read the claim's events, and check that the driver runs.",
            found.provisioner
        ),
        (_, Some(_)) => {
            format!("Create a PersistentVolume of class {class} that suits claim {claim}.")
        }
        _ if class.is_empty() => format!(
            "Create a PersistentVolume that suits claim {claim}, or create the claim again with a storageClassName."
        ),
        _ => format!(
            "Check that StorageClass {class} exists. If it does not, create it, or create claim {claim} again with a class that does."
        ),
    }
}
