//! ResourceSlices, and the rules that taint their devices.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use k8s_openapi::api::resource::v1 as resource;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use unstuck_core::objects::{Kind, Meta, Taint};
use unstuck_core::quantity::Quantity;
use unstuck_core::{Name, object};

use crate::objects::NodeSelector;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceSlice {
    pub metadata: Meta,
    pub spec: SliceSpec,
}
object!(ResourceSlice, resource::ResourceSlice);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SliceSpec {
    pub driver: Name,
    pub pool: DevicePool,
    pub node_name: Name,
    pub node_selector: Option<NodeSelector>,
    pub per_device_node_selection: bool,
    #[serde(deserialize_with = "devices")]
    pub devices: Vec<Device>,
    pub shared_counters: Vec<CounterSet>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DevicePool {
    pub name: Name,
    pub generation: i64,
    /// The API requires it, so a slice without it is a copy that was cut down to its devices' names.
    pub resource_slice_count: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Device {
    pub name: Name,
    #[serde(deserialize_with = "entries")]
    pub attributes: Vec<(Name, Attribute)>,
    #[serde(deserialize_with = "entries")]
    pub capacity: Vec<(Name, DeviceCapacity)>,
    pub allow_multiple_allocations: Option<bool>,
    pub consumes_counters: Vec<CounterSet>,
    pub taints: Vec<Taint>,
    pub node_name: Name,
    pub node_selector: Option<NodeSelector>,
    pub binds_to_node: bool,
    pub binding_conditions: Vec<Name>,
    /// `v1beta1` has every field but the name in here.
    basic: Option<Box<Device>>,
}

fn devices<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Device>, D::Error> {
    let each = Vec::<Device>::deserialize(from)?.into_iter().map(|device| match device.basic {
        Some(basic) => Device { name: device.name, ..*basic },
        None => device,
    });
    Ok(each.collect())
}

/// A map as a list, which takes far less room for each of thousands of devices.
fn entries<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<(Name, T)>, D::Error> {
    struct Entries<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
        type Value = Vec<(Name, T)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    from.deserialize_map(Entries(PhantomData))
}

impl Device {
    /// By its full name. A short name lies in the driver's domain.
    pub fn attribute(&self, name: &str, driver: &str) -> Option<&Attribute> {
        let named = |name: &str| self.attributes.iter().find(|(known, _)| known == name);
        let short = || named(name.strip_prefix(driver)?.strip_prefix('/')?);
        named(name).or_else(short).map(|(_, value)| value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WireAttribute")]
pub enum Attribute {
    Int(i64),
    Bool(bool),
    String(Name),
    Version(Name),
    /// Of a type that the model lacks, such as a list.
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireAttribute {
    int: Option<i64>,
    bool: Option<bool>,
    string: Option<Name>,
    version: Option<Name>,
}

impl From<WireAttribute> for Attribute {
    fn from(WireAttribute { int, bool, string, version }: WireAttribute) -> Self {
        let scalar = int.map(Self::Int).or(bool.map(Self::Bool));
        scalar.or(string.map(Self::String)).or(version.map(Self::Version)).unwrap_or(Self::Other)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Bool(value) => value.fmt(f),
            Self::String(value) => write!(f, "{:?}", value.as_str()),
            Self::Version(value) => value.fmt(f),
            Self::Other => f.write_str("a value of another type"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceCapacity {
    pub value: Quantity,
    pub request_policy: Option<Box<RequestPolicy>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestPolicy {
    pub default: Option<Quantity>,
    pub valid_values: Vec<Quantity>,
    pub valid_range: Option<ValidRange>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ValidRange {
    pub min: Quantity,
    pub max: Option<Quantity>,
    pub step: Option<Quantity>,
}

/// The counters that a pool has under one name, or that a device takes of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CounterSet {
    #[serde(alias = "counterSet")]
    pub name: Name,
    pub counters: BTreeMap<Name, Counter>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Counter {
    pub value: Quantity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeviceTaintRule {
    pub metadata: Meta,
    pub spec: TaintRuleSpec,
}
object!(DeviceTaintRule => Kind::custom::<Self>("resource.k8s.io", "v1", "DeviceTaintRule", "devicetaintrules").cluster_scoped());

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TaintRuleSpec {
    pub device_selector: Option<TaintRuleSelector>,
    pub taint: Taint,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaintRuleSelector {
    driver: Option<Name>,
    pool: Option<Name>,
    device: Option<Name>,
}

impl TaintRuleSelector {
    pub fn selects(&self, slice: &SliceSpec, device: &Device) -> bool {
        [
            (&self.driver, &slice.driver),
            (&self.pool, &slice.pool.name),
            (&self.device, &device.name),
        ]
        .iter()
        .all(|(wanted, own)| wanted.as_ref().is_none_or(|wanted| wanted == *own))
    }
}
