//! What a pod's verdict depends on, and how much of that is in sight.
//!
//! The same walk serves twice. While collecting, what it finds missing is fetched. In the report,
//! what is still missing is listed as unchecked and limits the verdict.

use std::{cell::OnceCell, collections::HashSet, sync::Arc};

use itertools::Itertools;
use unstuck_common::{
    objects::{Node, Object, Pod},
    output::words,
    report::Unchecked,
    snapshot::{Request, Snapshot},
};

use crate::{
    kinds::{
        Budget, Claim, CsiDriver, CsiNode, Namespace, PersistentVolume, StorageCapacity,
        StorageClass, VolumeAttachment,
    },
    scheduler::plugins::{claims_of, inter_pod_affinity},
};

pub(super) struct Lookout<'s> {
    pub snapshot: &'s Snapshot,
    requests: HashSet<Request>,
    residents: OnceCell<Residents<'s>>,
}

/// What the bound pods show, found in one pass over them.
struct Residents<'s> {
    lowest_priority: Option<i32>,
    /// Those whose anti-affinity takes namespace labels to evaluate.
    selecting_namespaces: Vec<&'s Arc<Pod>>,
    /// Nodes that pods are bound to, but that the snapshot lacks.
    absent_nodes: Vec<&'s str>,
    unlabelled_namespace: Option<&'s str>,
}

/// How far the model's decision about one pod can be trusted.
#[derive(Default)]
pub(super) struct Sight {
    pub gaps: Vec<Unchecked>,
    /// Why no verdict at all can be given.
    pub blind: Option<String>,
    /// Why a node that passes might still be refused. A refusal stands.
    pub doubts: Vec<String>,
    /// Matters only to the choice of victims.
    pub budgets: Option<Unchecked>,
}

impl Sight {
    fn doubt(&mut self, gap: Unchecked, consequence: &str) {
        self.doubts.push(format!("{} are out of sight", gap.what));
        self.gaps.push(gap.so(consequence));
    }
}

impl<'s> Lookout<'s> {
    pub(super) fn new(snapshot: &'s Snapshot) -> Self {
        Self { snapshot, requests: HashSet::new(), residents: OnceCell::new() }
    }

    /// Notes that a list is needed, and says why its objects are out of sight, if they are.
    pub(super) fn ask(&mut self, request: Request) -> Option<Unchecked> {
        let gap = self.snapshot.gap(&request);
        self.requests.insert(request);
        gap
    }

    fn ask_all<T: Object>(&mut self) -> Option<Unchecked> {
        self.ask(Request::list::<T>(None))
    }

    /// Pods first, since they take the longest.
    pub(super) fn into_requests(self) -> Vec<Request> {
        let order = |request: &Request| {
            (request.kind != Pod::KIND, request.kind.name, request.namespace.clone())
        };
        self.requests.into_iter().sorted_by_key(order).collect()
    }

    pub(super) fn survey(&mut self, pod: &Pod) -> Sight {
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
            let claims = words::and(pod.spec.resource_claims.iter().map(|claim| &claim.name));
            sight.doubts.push(format!("its resource claims ({claims}) were not evaluated"));
            let reason = "the allocation of devices is not evaluated".to_owned();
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

    fn survey_nodes_and_pods(&mut self, pod: &Pod, sight: &mut Sight) {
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
        }
        let unfinished = |namespace| {
            Request::list::<Pod>(namespace)
                .with_fields("status.phase!=Succeeded,status.phase!=Failed")
                .covering()
        };
        if let Some(gap) = self.ask(unfinished(None)) {
            if self.snapshot.refused(&unfinished(None)) {
                self.ask(unfinished(Some(pod.namespace())));
            }
            sight.doubts.push("the pods of other namespaces are out of sight".into());
            sight.gaps.push(gap.so("other pods may be Pending, and node usage is a lower bound"));
        }
    }

    fn survey_namespaces(&mut self, pod: &Pod, sight: &mut Sight) {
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

    fn survey_volumes(&mut self, pod: &Pod, sight: &mut Sight) {
        if pod.spec.volumes.is_empty() {
            return;
        }
        let (snapshot, names) = (self.snapshot, claims_of(pod).map(|(name, _)| name).collect_vec());
        if !names.is_empty()
            && let Some(gap) = self.ask(Request::list::<Claim>(Some(pod.namespace())))
        {
            let noun = words::agree(names.len(), "claim", "claims");
            sight.blind.get_or_insert(format!(
                "its {noun} {} {} out of sight",
                words::and(&names),
                words::agree(names.len(), "is", "are")
            ));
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
    fn depends_on_volumes(&mut self, claim: &Claim, sight: &mut Sight) -> bool {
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

    fn residents(&self) -> &Residents<'s> {
        self.residents.get_or_init(|| {
            let snapshot = self.snapshot;
            let bound = || snapshot.all::<Pod>().filter(|pod| pod.is_bound() && !pod.is_finished());
            let selects = |pod: &&Arc<Pod>| {
                pod.spec
                    .affinity
                    .pod_anti
                    .iter()
                    .any(|term| inter_pod_affinity::selects_namespaces(term).is_some())
            };
            let absent = bound().filter(|pod| snapshot.named::<Node>(&pod.node).is_none());
            Residents {
                lowest_priority: bound().map(|pod| pod.priority()).min(),
                selecting_namespaces: bound().filter(selects).collect(),
                absent_nodes: absent.map(|pod| pod.node.as_str()).sorted().dedup().collect(),
                unlabelled_namespace: inter_pod_affinity::unlabelled_namespace(snapshot)
                    .map(|name| name.as_str()),
            }
        })
    }
}
