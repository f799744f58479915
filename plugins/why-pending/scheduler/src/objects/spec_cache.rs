//! Lets replicas share one copy of their labels and spec. In protobuf, a spec is recognised by its
//! bytes, so only that of the first replica is decoded.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use unstuck_core::Name;
use unstuck_core::objects::{DecodeError, Interner};
use unstuck_core::protobuf::wire::{Fields, Value, WireError};
use unstuck_core::selector::Labels;

use super::{Held, PodSpec};
use crate::protobuf::schema::{self, Field};

/// The numbers of the fields that differ among replicas, or have parts that do.
const VOLUMES: u64 = 1;
const CONTAINERS: [u64; 2] = [2, 20];
const NODE_NAME: u64 = 10;
const VOLUME_SOURCE: u64 = 2;
const MOUNTS: u64 = 9;
const READ_ONLY: u64 = 2;
const BIND_MOUNT_OPTIONS: u64 = 8;
/// Replicas mostly follow each other in a list, so little has to be remembered.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Specs {
    labels: HashSet<Labels>,
    specs: HashSet<Arc<PodSpec>>,
    held: HashSet<Arc<Held>>,
    /// Specs by their encoding, and the total size of those keys.
    known: HashMap<Box<[u8]>, Arc<PodSpec>>,
    bytes: usize,
    key: Vec<u8>,
}

impl Interner for Specs {
    fn prune(&mut self) {
        self.known.clear();
        self.bytes = 0;
        self.specs.retain(|spec| Arc::strong_count(spec) > 1);
        self.held.retain(|held| Arc::strong_count(held) > 1);
        self.labels.retain(Labels::is_shared);
    }
}

fn intern<T: Clone + Eq + Hash>(known: &mut HashSet<T>, value: T) -> T {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

impl Specs {
    pub(super) fn labels(&mut self, labels: Labels) -> Labels {
        intern(&mut self.labels, labels)
    }

    pub(super) fn held(&mut self, held: Held) -> Arc<Held> {
        intern(&mut self.held, Arc::new(held))
    }

    pub(super) fn spec(&mut self, spec: &PodSpec) -> Arc<PodSpec> {
        // A clone has none of the spare capacity that decoding leaves.
        self.specs
            .get(spec)
            .cloned()
            .unwrap_or_else(|| intern(&mut self.specs, Arc::new(spec.clone())))
    }

    /// The spec and the node name of a pod in protobuf.
    pub(super) fn decode_spec(&mut self, pod: &[u8]) -> Result<(Arc<PodSpec>, Name), DecodeError> {
        let spec =
            Fields(pod).find(2)?.ok_or_else(|| DecodeError("a pod has no spec".into()))?.bytes()?;
        let node = cache_key(spec, &mut self.key)?.into();
        if let Some(known) = self.known.get(self.key.as_slice()) {
            return Ok((known.clone(), node));
        }
        let decoded = crate::protobuf::decode(spec, schema::POD_SPEC)?;
        let shared = self.spec(&PodSpec { node_name: Name::default(), ..decoded });
        self.bytes += self.key.len();
        if self.bytes > MAX_BYTES {
            self.known.clear();
            self.bytes = self.key.len();
        }
        self.known.insert(self.key.as_slice().into(), shared.clone());
        Ok((shared, node))
    }
}

/// Fills `key` with all of a spec that we read but for its node, which it gives. That leaves out the
/// volume of the service account's token and its mount, which have another name in each pod.
fn cache_key<'a>(spec: &'a [u8], key: &mut Vec<u8>) -> Result<&'a str, WireError> {
    let mut node = "";
    key.clear();
    each_known(spec, schema::POD_SPEC, |number, value, whole| {
        match number {
            NODE_NAME => node = value.text()?,
            VOLUMES if !is_kept(value)? => {}
            _ if CONTAINERS.contains(&number) => {
                key.extend([0, number as u8]);
                each_known(value.bytes()?, schema::CONTAINER, |number, value, whole| {
                    if number != MOUNTS || !is_plain_read_only(value)? {
                        key.extend_from_slice(whole);
                    }
                    Ok(())
                })?;
                key.extend([0, 0]);
            }
            _ => key.extend_from_slice(whole),
        }
        Ok(())
    })?;
    Ok(node)
}

fn is_plain_read_only(mount: Value) -> Result<bool, WireError> {
    let field = |number| Fields(mount.bytes()?).find(number);
    Ok(field(READ_ONLY)?.map_or(Ok(0), Value::integer)? != 0
        && field(BIND_MOUNT_OPTIONS)?.is_none())
}

fn is_kept(volume: Value) -> Result<bool, WireError> {
    let mut is_known = false;
    each_known(Fields(volume.bytes()?).bytes(VOLUME_SOURCE)?, schema::VOLUME_SOURCE, |_, _, _| {
        is_known = true;
        Ok(())
    })?;
    Ok(is_known)
}

/// Gives the number, the value and the whole encoding of each field that is in the schema.
fn each_known<'a>(
    message: &'a [u8],
    schema: &[Field],
    mut each: impl FnMut(u64, Value<'a>, &'a [u8]) -> Result<(), WireError>,
) -> Result<(), WireError> {
    let mut fields = Fields(message);
    let mut start = 0;
    while let Some((number, value)) = fields.next_field()? {
        let end = message.len() - fields.0.len();
        if schema.iter().any(|field| field.0 == number) {
            each(number, value, &message[start..end])?;
        }
        start = end;
    }
    Ok(())
}
