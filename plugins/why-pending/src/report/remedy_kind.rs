//! The kinds of remedy. An id is the kind, a colon and the remedy's target.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemedyKind {
    Evict,
    Clear,
    Tolerate,
    LowerRequest,
    Relabel,
    HonorTaints,
    Priority,
    Relax,
    Family,
    Strategy,
    Uncordon,
    Cordon,
    FixPod,
    FixNode,
    CreateReference,
    FreeAddresses,
    AddNodes,
    AddVolume,
    AddStorage,
    ReleaseClaim,
    LimitParents,
    FixClaim,
    MoveVolume,
    Topology,
    ShareClaim,
    DeviceClass,
    Devices,
    FixDeviceClaim,
    AttachLimit,
    RelaxOther,
    RaiseLimit,
    RaiseMaximum,
    FixPool,
    FixNodeClass,
    FixLaunch,
    DescribeGroup,
    FixRequest,
    FixQueue,
    FixGang,
    FixWebhook,
    DefaultClass,
    Inspect,
    FixAgent,
    RemoveTaint,
    RenameResource,
    RestoreNode,
    OutOfService,
    DeleteClaim,
}

impl RemedyKind {
    pub fn id(self, target: impl Display) -> String {
        format!("{}:{target}", serde_json::json!(self).as_str().unwrap_or_default())
    }
}
