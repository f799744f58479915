//! What a pod's verdict depends on, and how much of that is in sight.
//!
//! The same walk serves twice. While collecting, what it finds missing is fetched. In the report,
//! what is still missing is listed as unchecked and limits the verdict.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::{
    Name,
    objects::Object,
    report::Unchecked,
    snapshot::{Request, Snapshot},
    words,
};
use unstuck_scheduler::objects::{Node, Pod};

use super::Lookout;
use crate::{
    kinds::{
        Budget, Claim, CsiDriver, CsiNode, DeviceClass, Namespace, PersistentVolume, ResourceClaim,
        ResourceSlice, StorageCapacity, StorageClass, VolumeAttachment,
    },
    scheduler::{
        message,
        plugins::{claims_of, inter_pod_affinity},
    },
};

/// What the bound pods show, found in one pass over them.
#[derive(Default)]
pub struct Residents<'s> {
    lowest_priority: Option<i32>,
    /// Those whose anti-affinity takes namespace labels to evaluate.
    selecting_namespaces: Vec<&'s Arc<Pod>>,
    /// Nodes that pods are bound to, but that the snapshot lacks.
    absent_nodes: Vec<&'s str>,
    unlabelled_namespace: Option<&'s str>,
}

/// How far the model's decision about one pod can be trusted.
#[derive(Default)]
pub struct Sight {
    pub gaps: Vec<Unchecked>,
    /// Why no verdict at all can be given.
    pub blind: Option<String>,
    /// Why a node that passes might still be refused. A refusal stands.
    pub doubts: Vec<String>,
    /// Matters only to the choice of victims.
    pub budgets: Option<Unchecked>,
}

impl Sight {
    /// Whether a node that passes in the model would pass in the cluster.
    pub fn is_clear(&self) -> bool {
        self.blind.is_none() && self.doubts.is_empty()
    }

    fn doubt(&mut self, gap: Unchecked, consequence: &str) {
        self.doubts.push(format!("{} are out of sight", gap.what));
        self.gaps.push(gap.so(consequence));
    }
}

/// The pods that take room. The ones that it leaves out never matter to the scheduler.
pub fn unfinished_pods(namespace: Option<&Name>) -> Request {
    Request::list::<Pod>(namespace)
        .with_fields("status.phase!=Succeeded,status.phase!=Failed")
        .covering()
}

impl Lookout<'_> {
    pub fn survey(&self, pod: &Pod) -> Sight {
        let mut sight = Sight::default();
        self.survey_nodes_and_pods(pod, &mut sight);
        self.survey_namespaces(pod, &mut sight);
        self.survey_volumes(pod, &mut sight);
        let can_preempt =
            self.residents().lowest_priority.is_some_and(|lowest| lowest < pod.priority());
        if can_preempt && pod.spec.preemption_policy != "Never" {
            sight.budgets = self
                .ask_all::<Budget>()
                .map(|gap| gap.so("no other budget was assumed to protect a victim"));
        }
        if !pod.spec.resource_claims.is_empty() {
            let lists = [
                self.ask_all::<ResourceClaim>(),
                self.ask_all::<DeviceClass>(),
                self.ask_all::<ResourceSlice>(),
            ];
            if self.snapshot.refused(&Request::list::<ResourceClaim>(None)) {
                self.ask(Request::list::<ResourceClaim>(Some(pod.namespace())));
            }
            sight
                .gaps
                .extend(lists.into_iter().flatten().map(|gap| gap.so("devices were not counted")));
            let claims = words::and(pod.spec.resource_claims.iter().map(|claim| &claim.name));
            sight.doubts.push(format!("its resource claims ({claims}) were not evaluated"));
            let reason = "devices are counted, but their selectors are not evaluated".to_owned();
            sight.gaps.push(Unchecked { what: "ResourceClaims".into(), reason });
        }
        if !pod.spec.uses_default_scheduler() {
            let name = &pod.spec.scheduler_name;
            sight.doubts.push(format!(
                "it is left to the scheduler {name}, whose own rules were not evaluated"
            ));
            let reason =
                "its rules are unknown, so the default scheduler's were applied".to_owned();
            sight.gaps.push(Unchecked { what: format!("Scheduler {name}"), reason });
        }
        sight
    }

    fn survey_nodes_and_pods(&self, pod: &Pod, sight: &mut Sight) {
        if let Some(gap) = self.ask_all::<Node>() {
            sight.blind = Some("the nodes are out of sight".into());
            sight.gaps.push(gap);
            if self.snapshot.refused(&Request::list::<Node>(None)) {
                return;
            }
        } else if self.snapshot.context.is_none() && !self.residents().absent_nodes.is_empty() {
            let absent = &self.residents().absent_nodes;
            let reason = format!(
                "pods in the dump run on {}, which it lacks",
                words::some(absent, absent.len(), 3)
            );
            sight.gaps.push(
                Unchecked { what: "Nodes".into(), reason }
                    .so("there may be more room than it shows"),
            );
            let counted =
                pod.refusal.as_ref().and_then(|refusal| message::node_count(&refusal.message));
            if counted.is_some_and(|counted| counted > self.snapshot.all::<Node>().count()) {
                sight.blind = Some("the dump lacks some of the nodes".into());
            }
        }
        if let Some(gap) = self.ask(unfinished_pods(None)) {
            if self.snapshot.refused(&unfinished_pods(None)) {
                self.ask(unfinished_pods(Some(pod.namespace())));
            }
            sight.doubts.push("the pods of other namespaces are out of sight".into());
            sight.gaps.push(gap.so("other pods may be Pending, and node usage is a lower bound"));
        } else if self.snapshot.pods_are_presumed
            && self.residents().lowest_priority.is_none()
            && (pod.refusal.is_some()
                || self.snapshot.get::<Pod>(pod.namespace(), pod.name()).is_none())
        {
            let reason = "the dump has none that runs, as if only Pending pods were saved".into();
            sight.doubts.push("the running pods are out of sight".into());
            sight
                .gaps
                .push(Unchecked { what: "Pods".into(), reason }.so("node usage is a lower bound"));
        }
    }

    fn survey_namespaces(&self, pod: &Pod, sight: &mut Sight) {
        let selects = |term| inter_pod_affinity::selects_namespaces(term).is_some();
        let own = pod.spec.affinity.pod.iter().chain(&pod.spec.affinity.pod_anti).any(selects);
        let mut others = self
            .residents()
            .selecting_namespaces
            .iter()
            .flat_map(|other| &other.spec.affinity.pod_anti);
        let aimed_at_it = others.any(|term| {
            selects(term)
                && term
                    .label_selector
                    .as_ref()
                    .is_some_and(|selector| selector.matches(&pod.metadata.labels))
        });
        if !(own || aimed_at_it) {
            return;
        }
        let lacking = self.residents().unlabelled_namespace;
        let lacking = lacking.map(|name| Unchecked {
            what: "Namespaces".into(),
            reason: format!("{name} is not among them"),
        });
        if let Some(gap) = self.ask_all::<Namespace>().or(lacking) {
            sight.doubt(gap, "rules with a namespaceSelector were not fully applied");
        }
    }

    fn survey_volumes(&self, pod: &Pod, sight: &mut Sight) {
        if pod.spec.volumes.is_empty() {
            return;
        }
        let (snapshot, names) = (self.snapshot, claims_of(pod).map(|(name, _)| name).collect_vec());
        if !names.is_empty()
            && let Some(gap) = self.ask(Request::list::<Claim>(Some(pod.namespace())))
            && names.iter().any(|name| snapshot.get::<Claim>(pod.namespace(), name).is_none())
        {
            let (noun, is) = (
                words::agree(names.len(), "claim", "claims"),
                words::agree(names.len(), "is", "are"),
            );
            sight
                .blind
                .get_or_insert(format!("its {noun} {} {is} out of sight", words::and(&names)));
            sight.gaps.push(gap);
            return;
        }
        let claims = names
            .iter()
            .filter_map(|name| snapshot.get::<Claim>(pod.namespace(), name))
            .collect_vec();
        let needs_volumes =
            claims.iter().filter(|claim| self.depends_on_volumes(claim, sight)).count() > 0;
        if needs_volumes && let Some(gap) = self.ask_all::<PersistentVolume>() {
            sight.doubt(gap, "where volumes are was not checked");
        }
        if !(names.is_empty()
            || claims.iter().any(|claim| claim.is_bound() || !claim.class().is_empty()))
        {
            return;
        }
        sight
            .gaps
            .extend(self.ask_all::<CsiNode>().map(|gap| gap.so("no attach limits were assumed")));
        if snapshot.all::<CsiNode>().any(|node| node.has_limits()) {
            let counted =
                [Claim::KIND, PersistentVolume::KIND, StorageClass::KIND, VolumeAttachment::KIND];
            let gaps =
                counted.into_iter().filter_map(|kind| self.ask(Request::list_kind(kind, None)));
            sight
                .gaps
                .extend(gaps.map(|gap| gap.so("the count of attached volumes is a lower bound")));
        }
    }

    /// Surveys the claim's class, and says whether the PersistentVolumes could decide anything.
    fn depends_on_volumes(&self, claim: &Claim, sight: &mut Sight) -> bool {
        if !claim.spec.volume_name.is_empty() || claim.class().is_empty() {
            return claim.is_bound();
        }
        if let Some(gap) = self.ask_all::<StorageClass>() {
            sight.doubt(gap, "unbound claims were not checked");
        }
        let snapshot = self.snapshot;
        let Some(class) = snapshot
            .named::<StorageClass>(claim.class())
            .filter(|class| class.waits_for_consumer())
        else {
            return false;
        };
        if !class.can_provision() {
            return true;
        }
        sight.gaps.extend(
            self.ask_all::<CsiDriver>().map(|gap| gap.so("storage was assumed to have room")),
        );
        let publishes = snapshot
            .named::<CsiDriver>(&class.provisioner)
            .is_some_and(|driver| driver.spec.storage_capacity);
        if publishes && let Some(gap) = self.ask_all::<StorageCapacity>() {
            sight.doubt(gap, "free storage was not checked");
        }
        // Where a new volume can be made on every node, the existing ones change nothing.
        publishes || !class.allowed_topologies.is_empty()
    }
}

impl<'s> Residents<'s> {
    pub fn lowest_priority(&self) -> Option<i32> {
        self.lowest_priority
    }

    pub fn of(snapshot: &'s Snapshot) -> Self {
        let nodes: HashSet<_> = snapshot.all::<Node>().map(|node| &node.metadata.name).collect();
        let (mut residents, mut absent) = (Self::default(), BTreeSet::new());
        let mut namespace = None;
        for pod in snapshot.all::<Pod>() {
            if namespace.replace(pod.namespace()) != Some(pod.namespace())
                && snapshot.named::<Namespace>(pod.namespace()).is_none()
            {
                residents.unlabelled_namespace.get_or_insert(pod.namespace());
            }
            if !pod.is_bound() || pod.is_finished() {
                continue;
            }
            let lowest = residents.lowest_priority.get_or_insert(i32::MAX);
            *lowest = pod.priority().min(*lowest);
            let mut terms = pod.spec.affinity.pod_anti.iter();
            if terms.any(|term| inter_pod_affinity::selects_namespaces(term).is_some()) {
                residents.selecting_namespaces.push(pod);
            }
            if !nodes.contains(&pod.node) {
                absent.insert(pod.node.as_str());
            }
        }
        Self { absent_nodes: absent.into_iter().collect(), ..residents }
    }
}
