//! The snapshot's volumes, capacities and attachments, arranged for look-up on first use.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::snapshot::Snapshot;

use crate::by_labels::ByLabels;
use crate::objects::{PersistentVolume, PersistentVolumeClaim, StorageCapacity, VolumeAttachment};

type VolumesByClaim = HashMap<(Name, Name), Vec<Arc<PersistentVolume>>>;

/// A CSI driver, and its handle for one volume.
pub(crate) type Attachment = (Name, Name);

#[derive(Default)]
pub(crate) struct StorageIndex {
    /// By class.
    unclaimed: OnceLock<HashMap<Name, ByLabels<PersistentVolume>>>,
    /// By the namespace and name in their `claimRef`.
    claimed: OnceLock<VolumesByClaim>,
    /// By class.
    capacities: OnceLock<HashMap<Name, ByLabels<StorageCapacity>>>,
    /// By node.
    attachments: OnceLock<HashMap<Name, Vec<Attachment>>>,
}

impl StorageIndex {
    /// The volumes of a class that name no claim, the smallest first.
    pub fn unclaimed(
        &self,
        class: &Name,
        snapshot: &Snapshot,
    ) -> Option<&ByLabels<PersistentVolume>> {
        let by_class = self.unclaimed.get_or_init(|| {
            let volumes =
                snapshot.all::<PersistentVolume>().filter(|it| it.spec.claim_ref.is_none());
            let volumes = volumes.sorted_by_cached_key(|volume| volume.size()).cloned();
            let each = volumes.into_group_map_by(|it| it.class().clone()).into_iter().map(
                |(class, all)| {
                    let index = ByLabels::new(all, |volume| {
                        let terms = volume.affinity().into_iter().flat_map(|it| &it.terms);
                        terms.map(|term| &term.expressions[..]).collect()
                    });
                    (class, index)
                },
            );
            each.collect()
        });
        by_class.get(class)
    }

    /// The volumes that name a claim, the smallest first.
    pub fn claimed_by(
        &self,
        claim: &PersistentVolumeClaim,
        snapshot: &Snapshot,
    ) -> &[Arc<PersistentVolume>] {
        let by_claim = self.claimed.get_or_init(|| {
            let volumes = snapshot.all::<PersistentVolume>().filter_map(|volume| {
                let claim = volume.spec.claim_ref.as_ref()?;
                Some(((claim.namespace.clone(), claim.name.clone()), volume.clone()))
            });
            volumes
                .sorted_by_cached_key(|(_, volume)| volume.size())
                .into_group_map()
                .into_iter()
                .collect()
        });
        let key = (claim.metadata.namespace.clone(), claim.metadata.name.clone());
        by_claim.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn capacities(
        &self,
        class: &Name,
        snapshot: &Snapshot,
    ) -> Option<&ByLabels<StorageCapacity>> {
        let by_class = self.capacities.get_or_init(|| {
            let all = snapshot.all::<StorageCapacity>().cloned();
            let each = all.into_group_map_by(|it| it.storage_class_name.clone()).into_iter().map(
                |(class, all)| {
                    (
                        class,
                        ByLabels::new(all, |it| {
                            it.node_topology.iter().map(|it| &it.0[..]).collect()
                        }),
                    )
                },
            );
            each.collect()
        });
        by_class.get(class)
    }

    /// What VolumeAttachments record for a node.
    pub fn attached_to(&self, node: &Name, snapshot: &Snapshot) -> &[Attachment] {
        let by_node = self.attachments.get_or_init(|| {
            let known = snapshot.all::<VolumeAttachment>().filter_map(|attachment| {
                let spec = &attachment.spec;
                let volume =
                    snapshot.named::<PersistentVolume>(&spec.source.persistent_volume_name)?;
                let handle = volume.spec.csi.as_ref()?.volume_handle.clone();
                Some((spec.node_name.clone(), (spec.attacher.clone(), handle)))
            });
            known.into_group_map().into_iter().collect()
        });
        by_node.get(node).map_or(&[], Vec::as_slice)
    }
}
