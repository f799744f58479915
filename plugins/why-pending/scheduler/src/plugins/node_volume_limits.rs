//! NodeVolumeLimits: a CSI driver attaches only so many volumes to one node.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, PreFilterResult, Reason, claims_of, filter_if};
use crate::NodeInfo;
use crate::objects::{
    CsiDriver, CsiNode, Disk, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass, Volume,
};
use crate::storage_index::Attachment;

/// Built-in disks that count against a CSI driver: the volume's field, its plugin, that driver.
const MIGRATED: [(&str, &str, &str); 5] = [
    ("awsElasticBlockStore", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("gcePersistentDisk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("azureDisk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("portworxVolume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
];

/// With a driver's name, the resource by which a node can give its limit where no CSINode does.
const ON_NODE: &str = "attachable-volumes-csi-";

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let snapshot = cluster.snapshot;
    let wanted: BTreeSet<_> = attachments(pod, snapshot).collect();
    let active = !wanted.is_empty();
    let drivers = wanted.iter().map(|(driver, _)| driver).dedup();
    let required =
        drivers.filter(|driver| must_be_installed(driver, cluster)).cloned().collect_vec();
    filter_if(active, move |node| {
        let csi_node = snapshot.named::<CsiNode>(&node.info.drivers_of);
        if let Some(driver) =
            required.iter().find(|driver| csi_node.is_none_or(|it| !it.has_driver(driver)))
        {
            return Some(Reason::DriverMissing(driver.clone()));
        }
        let limit_of = |driver: &str| limit(driver, csi_node, node.info, cluster);
        wanted.iter().find_map(|(driver, _)| limit_of(driver))?;
        let lingering = lingering(node.info, cluster);
        // Most nodes are far from their limit, even if no two of these were the same volume.
        let nominee_volumes: usize = node.added().map(|nominee| nominee.spec.volumes.len()).sum();
        let most = node.info.volumes + nominee_volumes + lingering.len() + wanted.len();
        cluster.spend(3);
        if wanted.iter().all(|(driver, _)| limit_of(driver).is_none_or(|limit| most <= limit)) {
            return None;
        }
        cluster.spend(10 * most);
        let mut new = wanted.clone();
        let mut attached: BTreeSet<_> =
            node.pods().flat_map(|other| attachments(other, snapshot)).collect();
        new.retain(|volume| !attached.contains(volume));
        // A volume that only an attachment accounts for still counts as new for this pod.
        attached.extend(lingering.iter().cloned());
        new.iter().map(|(driver, _)| driver).dedup_with_count().find_map(|(new, driver)| {
            let limit = limit_of(driver)?;
            let attached = attached.iter().filter(|(known, _)| known == driver).count();
            (attached + new > limit).then(|| Reason::VolumeLimit {
                driver: driver.clone(),
                attached,
                new,
                limit,
            })
        })
    })
}

fn limit(
    driver: &str,
    csi_node: Option<&Arc<CsiNode>>,
    info: &NodeInfo,
    cluster: &Cluster,
) -> Option<usize> {
    csi_node.and_then(|it| it.limit(driver)).or_else(|| {
        let resource =
            cluster.features.reads_limits_on_nodes.then(|| format!("{ON_NODE}{driver}"))?;
        usize::try_from(info.allocatable.get(&resource)).ok().filter(|it| *it > 0)
    })
}

/// What VolumeAttachments record for a node, where the scheduler counts that.
fn lingering<'c>(info: &NodeInfo, cluster: &'c Cluster) -> &'c [Attachment] {
    match cluster.features.counts_volume_attachments {
        true => cluster.storage().attached_to(info.name(), cluster.snapshot),
        false => &[],
    }
}

fn must_be_installed(driver: &Name, cluster: &Cluster) -> bool {
    let snapshot = cluster.snapshot;
    cluster.features.volume_limit_scaling
        && snapshot.covers(CsiNode::KIND, None)
        && snapshot
            .named::<CsiDriver>(driver)
            .is_some_and(|it| it.spec.prevent_pod_scheduling_if_missing)
}

/// How many more volumes of a driver a node takes.
pub(crate) fn attachable(driver: &Name, info: &NodeInfo, cluster: &Cluster) -> usize {
    let csi_node = cluster.snapshot.named::<CsiNode>(&info.drivers_of);
    if must_be_installed(driver, cluster) && csi_node.is_none_or(|it| !it.has_driver(driver)) {
        return 0;
    }
    let Some(limit) = limit(driver, csi_node, info, cluster) else { return usize::MAX };
    let of_pods = info.pods.iter().flat_map(|it| attachments(&it.pod, cluster.snapshot));
    let attached = of_pods.chain(lingering(info, cluster).iter().cloned());
    limit.saturating_sub(attached.filter(|(own, _)| own == driver).unique().count())
}

/// The CSI driver that the volumes of a class count against.
pub(crate) fn driver_of(class: &StorageClass) -> Name {
    match MIGRATED.iter().find(|(_, plugin, _)| class.provisioner == *plugin) {
        Some((_, _, driver)) => Name::new_static(driver),
        None => class.provisioner.clone(),
    }
}

fn attachments<'a>(pod: &'a Pod, snapshot: &'a Snapshot) -> impl Iterator<Item = Attachment> + 'a {
    let claims = claims_of(pod)
        .filter_map(|(name, _)| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name));
    let inline = pod.spec.volumes.iter().filter_map(|volume| match volume {
        Volume::Disk(disk) => disk_attachment(disk, None),
        _ => None,
    });
    claims.filter_map(|claim| claim_attachment(claim, snapshot)).chain(inline)
}

fn claim_attachment(claim: &PersistentVolumeClaim, snapshot: &Snapshot) -> Option<Attachment> {
    if let Some(volume) = snapshot.named::<PersistentVolume>(&claim.spec.volume_name) {
        return match (&volume.spec.csi, &volume.spec.disk) {
            (Some(csi), _) => Some((csi.driver.clone(), csi.volume_handle.clone())),
            (None, disk) => disk_attachment(disk.as_ref()?, Some(volume)),
        };
    }
    // A claim without a volume will get one from its class's provisioner.
    let driver = driver_of(snapshot.named::<StorageClass>(claim.class())?);
    Some((driver, format!("claim {}/{}", claim.metadata.namespace, claim.metadata.name).into()))
}

fn disk_attachment(disk: &Disk, volume: Option<&PersistentVolume>) -> Option<Attachment> {
    let (_, _, driver) = MIGRATED.iter().find(|(source, _, _)| *source == disk.source)?;
    let handle = match disk.source {
        "awsElasticBlockStore" => disk.id.rsplit('/').next()?.into(),
        "gcePersistentDisk" => {
            let keys = ["failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"];
            let zone = volume
                .and_then(|volume| keys.iter().find_map(|key| volume.metadata.labels.get(key)));
            format!(
                "projects/UNSPECIFIED/zones/{}/disks/{}",
                zone.map_or("UNSPECIFIED", Name::as_str),
                disk.id
            )
            .into()
        }
        _ => disk.id.clone(),
    };
    Some((Name::new_static(driver), handle))
}
