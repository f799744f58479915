//! The compact forms of the kinds that a diagnosis reads.

pub mod definition;
pub mod event;
pub mod firmware;
pub mod hardware;
pub mod host;
pub mod image;
pub mod ironic;
pub mod lease;
pub mod pod;
pub mod secret;
pub mod subscription;
pub mod verdict;
pub mod workload;

use unstuck_core::{
    Name,
    objects::{Ignored, Kind, Meta, Namespace, Object, Service},
};

use self::{
    definition::Definition,
    event::Event,
    firmware::{FirmwareComponents, FirmwareSettings, UpdatePolicy},
    hardware::HardwareData,
    host::Host,
    image::{DataImage, PreprovisioningImage},
    ironic::Ironic,
    lease::Lease,
    pod::Pod,
    secret::DumpedSecret,
    subscription::Subscription,
    workload::{ConfigMap, DaemonSet, Deployment},
};

/// What is kept of a dump.
pub const ALL: &[Kind] = &[
    Host::KIND,
    Subscription::KIND,
    FirmwareSettings::KIND,
    FirmwareComponents::KIND,
    UpdatePolicy::KIND,
    PreprovisioningImage::KIND,
    DataImage::KIND,
    HardwareData::KIND,
    Ironic::KIND,
    Definition::KIND,
    Namespace::KIND,
    Event::KIND,
    DumpedSecret::KIND,
    ConfigMap::KIND,
    Deployment::KIND,
    DaemonSet::KIND,
    Pod::KIND,
    Service::KIND,
    Lease::KIND,
];

/// Metadata with its finalizers.
pub type Finalized<A = Ignored> = Meta<A, Vec<Name>>;

const fn metal3<T: Object>(name: &'static str, plural: &'static str) -> Kind {
    Kind::custom::<T>("metal3.io", "v1alpha1", name, plural)
}
