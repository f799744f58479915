//! The compact forms of the kinds that a diagnosis reads.

pub mod host;
pub mod related;
pub mod secret;
pub mod workload;

use unstuck_common::{
    Name,
    objects::{Ignored, Meta, Object},
    snapshot::Kind,
};

use self::{
    host::Host,
    related::{
        DataImage, Definition, Event, FirmwareComponents, FirmwareSettings, HardwareData, Ironic,
        Namespace, PreprovisioningImage, Subscription, UpdatePolicy,
    },
    secret::DumpedSecret,
    workload::{ConfigMap, DaemonSet, Deployment, Lease, Pod, Service},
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

/// As [`unstuck_common::object!`], with the newest past event that an object records.
macro_rules! dated {
    ($compact:ty => $kind:expr, |$object:ident| $newest:expr) => {
        impl unstuck_common::objects::Object for $compact {
            const KIND: unstuck_common::snapshot::Kind = $kind;

            fn decode(
                json: &str,
                pool: &mut unstuck_common::objects::Pool,
            ) -> Result<Self, unstuck_common::objects::DecodeError> {
                let mut object: Self = unstuck_common::objects::from_json(json)?;
                object.metadata.settle(&Self::KIND, pool)?;
                Ok(object)
            }

            fn key(&self) -> (&unstuck_common::Name, &unstuck_common::Name) {
                (&self.metadata.namespace, &self.metadata.name)
            }

            fn last_event(&self) -> Option<jiff::Timestamp> {
                let $object = self;
                $newest
            }
        }
    };
}
use dated;
