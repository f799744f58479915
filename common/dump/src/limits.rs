//! How much a dump may ask of us. Each limit is far above what the largest real cluster needs.

pub(super) const MIB: usize = 1 << 20;

/// One object as text. etcd takes 1.5 MiB.
pub(crate) const OBJECT_BYTES: usize = 32 * MIB;
/// Objects and lists in all. Kubernetes supports 150,000 pods.
pub(crate) const OBJECTS: usize = 5_000_000;
/// Within what serde_json reads back.
pub(super) const DEPTH: usize = 100;
/// What the YAML aliases may add, beyond ten times what is written out.
pub(super) const ALIAS_BYTES: usize = 16 * MIB;
/// Items without a `kind`, while their list's is still to come.
pub(super) const UNTYPED_BYTES: usize = 256 * MIB;
/// A file of manifests, which is held in memory.
pub(super) const MANIFEST_FILE_BYTES: usize = 256 * MIB;

/// A dump shrinks to a twentieth or so, and one of identical pods to a 150th.
pub(super) const PACKING_RATIO: u64 = 400;
/// Up to this size, any ratio goes.
pub(super) const PACKING_ALLOWANCE: u64 = 64 << 20;
pub(super) const UNPACKED_BYTES: u64 = 64 << 30;
/// A `.tar.gz` has two.
pub(super) const PACKING_LAYERS: usize = 6;
/// A zip file's index is at its end, so one that is not on disk has to be held in memory.
pub(super) const PIPED_ZIP_BYTES: usize = 256 * MIB;

pub(super) fn too_large() -> String {
    format!("one object is larger than the limit of {} MiB", OBJECT_BYTES / MIB)
}

pub(super) fn too_deep() -> String {
    format!("values nest more than {DEPTH} deep")
}
