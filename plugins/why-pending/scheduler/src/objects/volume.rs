//! The volumes of a pod that can keep it off a node, or that end with it.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer};
use unstuck_core::Name;
use unstuck_core::objects::Ignored;

use super::Image;

/// Dereferences to the claims and disks: no other volume affects scheduling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Volumes {
    schedulable: Vec<Volume>,
    pub empty_dirs: Vec<EmptyDir>,
    pub images: Vec<Image>,
}

impl Deref for Volumes {
    type Target = Vec<Volume>;

    fn deref(&self) -> &Vec<Volume> {
        &self.schedulable
    }
}

impl DerefMut for Volumes {
    fn deref_mut(&mut self) -> &mut Vec<Volume> {
        &mut self.schedulable
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EmptyDir {
    pub name: Name,
    pub is_in_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Volume {
    Claim(Name),
    /// A generic ephemeral volume, by its own name. Its claim is named `<pod>-<volume>`.
    Ephemeral(Name),
    Disk(Box<Disk>),
}

/// A disk of one of Kubernetes' built-in drivers, named inline or by a PersistentVolume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Disk {
    /// The name of the driver's field in a volume, such as `gcePersistentDisk`.
    #[serde(skip)]
    pub source: &'static str,
    #[serde(
        alias = "volumeID",
        alias = "pdName",
        alias = "iqn",
        alias = "image",
        alias = "diskURI"
    )]
    pub id: Name,
    pub read_only: bool,
    /// Where a Ceph image lives.
    pub pool: Name,
    pub monitors: Vec<Name>,
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.source, self.id)
    }
}

/// The fields of a volume, or of a PersistentVolume's spec, that can hold a [`Disk`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DiskFields {
    aws_elastic_block_store: Option<Box<Disk>>,
    gce_persistent_disk: Option<Box<Disk>>,
    azure_disk: Option<Box<Disk>>,
    cinder: Option<Box<Disk>>,
    portworx_volume: Option<Box<Disk>>,
    iscsi: Option<Box<Disk>>,
    rbd: Option<Box<Disk>>,
}

impl DiskFields {
    pub fn into_disk(self) -> Option<Box<Disk>> {
        [
            ("awsElasticBlockStore", self.aws_elastic_block_store),
            ("gcePersistentDisk", self.gce_persistent_disk),
            ("azureDisk", self.azure_disk),
            ("cinder", self.cinder),
            ("portworxVolume", self.portworx_volume),
            ("iscsi", self.iscsi),
            ("rbd", self.rbd),
        ]
        .into_iter()
        .find_map(|(source, disk)| Some(Box::new(Disk { source, ..*disk? })))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    name: Name,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<Ignored>,
    empty_dir: Option<EmptyDirSource>,
    image: Option<ImageSource>,
    // The fields of `DiskFields`. To flatten that would have serde copy every other volume.
    aws_elastic_block_store: Option<Box<Disk>>,
    gce_persistent_disk: Option<Box<Disk>>,
    azure_disk: Option<Box<Disk>>,
    cinder: Option<Box<Disk>>,
    portworx_volume: Option<Box<Disk>>,
    iscsi: Option<Box<Disk>>,
    rbd: Option<Box<Disk>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EmptyDirSource {
    medium: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ImageSource {
    reference: Image,
}

/// Drops the other volumes. Their generated names would also keep replicas from sharing a spec.
impl<'de> Deserialize<'de> for Volumes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let all = Vec::<Wire>::deserialize(from)?;
        let empty_dirs = all.iter().filter_map(|wire| {
            let is_in_memory = !wire.empty_dir.as_ref()?.medium.is_empty();
            Some(EmptyDir { name: wire.name.clone(), is_in_memory })
        });
        let images = all.iter().filter_map(|wire| Some(wire.image.as_ref()?.reference));
        Ok(Self {
            empty_dirs: empty_dirs.collect(),
            images: images.collect(),
            schedulable: schedulable(all),
        })
    }
}

fn schedulable(all: Vec<Wire>) -> Vec<Volume> {
    let kept = all.into_iter().filter_map(|wire| {
        let disks = DiskFields {
            aws_elastic_block_store: wire.aws_elastic_block_store,
            gce_persistent_disk: wire.gce_persistent_disk,
            azure_disk: wire.azure_disk,
            cinder: wire.cinder,
            portworx_volume: wire.portworx_volume,
            iscsi: wire.iscsi,
            rbd: wire.rbd,
        };
        let claim = wire.persistent_volume_claim.map(|source| Volume::Claim(source.claim_name));
        claim
            .or(wire.ephemeral.map(|_| Volume::Ephemeral(wire.name)))
            .or_else(|| disks.into_disk().map(Volume::Disk))
    });
    kept.collect()
}
