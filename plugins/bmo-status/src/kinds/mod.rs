//! The compact forms of the kinds that a diagnosis reads.

pub mod cluster_api;
pub mod condition;
pub mod definition;
pub mod edits;
pub mod event;
pub mod firmware;
pub mod hardware;
pub mod host;
pub mod image;
pub mod ironic;
pub mod machine;
pub mod openshift;
pub mod pod;
pub mod secret;
pub mod subscription;
pub mod workload;

use unstuck_core::Name;
use unstuck_core::objects::{Ignored, Kind, Lease, Meta, Namespace, Object, Service};

use self::definition::CustomResourceDefinition;
use self::event::Event;
use self::firmware::{FirmwareComponents, FirmwareSettings, HostUpdatePolicy};
use self::hardware::HardwareData;
use self::host::BareMetalHost;
use self::image::{DataImage, PreprovisioningImage};
use self::ironic::Ironic;
use self::pod::Pod;
use self::secret::DumpedSecret;
use self::subscription::BmcEventSubscription;
use self::workload::{ConfigMap, DaemonSet, Deployment};

/// What is kept of a dump.
pub const ALL: &[Kind] = &[
    BareMetalHost::KIND,
    BmcEventSubscription::KIND,
    FirmwareSettings::KIND,
    FirmwareComponents::KIND,
    HostUpdatePolicy::KIND,
    PreprovisioningImage::KIND,
    DataImage::KIND,
    HardwareData::KIND,
    Ironic::KIND,
    CustomResourceDefinition::KIND,
    Namespace::KIND,
    Event::KIND,
    DumpedSecret::KIND,
    ConfigMap::KIND,
    Deployment::KIND,
    DaemonSet::KIND,
    Pod::KIND,
    Service::KIND,
    Lease::KIND,
    cluster_api::Machine::KIND,
    cluster_api::Cluster::KIND,
    cluster_api::Metal3Machine::KIND,
    cluster_api::Metal3DataTemplate::KIND,
    cluster_api::Metal3DataClaim::KIND,
    cluster_api::Metal3Data::KIND,
    openshift::Provisioning::KIND,
    openshift::ClusterOperator::KIND,
    openshift::Machine::KIND,
    openshift::CertificateSigningRequest::KIND,
];

/// Metadata with its finalizers.
pub type Finalized<A = Ignored> = Meta<A, Vec<Name>>;

const fn metal3<T: Object>(name: &'static str, plural: &'static str) -> Kind {
    Kind::custom::<T>("metal3.io", "v1alpha1", name, plural)
}
