//! Properties of the decoder. That the schema is the server's is tested against a real one.

use std::collections::BTreeMap;

use proptest::collection;
use proptest::prelude::*;
use serde_json::{Value, json};
use unstuck_core::objects::{DecodeContext, Object};
use unstuck_core::protobuf::{ListReader, is_protobuf, status_message};
use unstuck_core::snapshot::Snapshot;

use super::{Node, Pod};
use crate::protobuf::schema::{self, Field, Shape};

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 0x7f {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    [bytes, vec![number as u8]].concat()
}

fn framed(number: u64, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [&varint(number << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn field(number: u64, value: &Value, shape: Shape) -> Vec<u8> {
    let text = value.as_str().unwrap_or_default();
    let integer = |number, value: i64| [varint(number << 3), varint(value as u64)].concat();
    match shape {
        Shape::Text => framed(number, text),
        Shape::Integer => integer(number, value.as_i64().unwrap()),
        Shape::Bool => integer(number, value.as_bool().unwrap().into()),
        Shape::Quantity => framed(number, framed(1, text)),
        Shape::Time => {
            framed(number, integer(1, text.parse::<jiff::Timestamp>().unwrap().as_second()))
        }
        Shape::Message(fields) | Shape::Inline(fields) => framed(number, message(value, fields)),
        Shape::List(item) => {
            value.as_array().unwrap().iter().flat_map(|each| field(number, each, *item)).collect()
        }
        Shape::Map(item) => (value.as_object().unwrap().iter())
            .flat_map(|(key, each)| {
                framed(number, [framed(1, key), field(2, each, *item)].concat())
            })
            .collect(),
    }
}

/// With a field that no schema has, as a newer server would send.
fn message(value: &Value, schema: &[Field]) -> Vec<u8> {
    let fields = schema.iter().filter_map(|&(number, name, shape)| {
        let value = if name.is_empty() { value } else { value.get(name)? };
        Some(field(number, value, shape))
    });
    fields.chain([framed(999, "new")]).flatten().collect()
}

fn envelope(kind: &str, contents: &[u8]) -> Vec<u8> {
    [b"k8s\0".to_vec(), framed(1, framed(2, kind)), framed(2, contents)].concat()
}

fn list(pods: &[Value]) -> Vec<u8> {
    let whole = [schema::POD, &[(2, "spec", Shape::Message(schema::POD_SPEC))]].concat();
    let items = pods.iter().flat_map(|pod| framed(2, message(pod, &whole)));
    envelope("PodList", &framed(1, framed(2, "7")).into_iter().chain(items).collect::<Vec<_>>())
}

prop_compose! {
    fn pod()(
        name in "[a-z]{1,30}",
        labels in collection::btree_map("[a-zé]{1,3}", "[a-z]{0,200}", 0..4),
        priority in any::<i32>(),
        millis in collection::vec(0..99_999, 0..3),
        second in 0..4_000_000_000_i64,
        phase in "Pending|Running|Failed",
    ) -> Value {
        let container = |millis| json!({
            "name": "app",
            "args": ["", "--server=db"],
            "resources": {"requests": {"cpu": format!("{millis}m")}},
        });
        let time = jiff::Timestamp::from_second(second).unwrap();
        json!({
            "metadata": {"name": name, "namespace": "", "labels": labels, "deletionTimestamp": time},
            "spec": {
                "priority": priority,
                "containers": millis.iter().map(container).collect::<Vec<_>>(),
                "volumes": [{"name": "a"}, {"name": "b", "ephemeral": {}}],
            },
            "status": {"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]},
        })
    }
}

fn pods(snapshot: &Snapshot) -> Vec<Pod> {
    snapshot.all::<Pod>().map(|pod| Pod::clone(pod)).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_list_reads_as_its_json_however_it_is_cut_into_frames(
        objects in collection::vec(pod(), 0..4),
        frame in 1..300_usize,
    ) {
        let mut reader = ListReader::new(Pod::KIND);
        let mut snapshot = Snapshot::default();
        for bytes in list(&objects).chunks(frame) {
            reader.push(bytes);
            reader.batch().unwrap().decode(snapshot.table(Pod::KIND)).unwrap();
        }
        prop_assert_eq!(reader.finish().unwrap(), ("7".into(), String::new()));
        let decoded = objects.iter().map(|pod| Pod::decode(&pod.to_string(), &mut DecodeContext::default()));
        let by_name: BTreeMap<_, _> =
            decoded.map(Result::unwrap).map(|pod| (pod.name().clone(), pod)).collect();
        prop_assert_eq!(pods(&snapshot), by_name.into_values().collect::<Vec<_>>());
    }

    #[test]
    fn damage_never_panics(
        object in pod(),
        damage in collection::vec(any::<(prop::sample::Index, u8)>(), 1..6),
        noise in collection::vec(any::<u8>(), 0..60),
    ) {
        let mut bytes = list(&[object]);
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        let as_node = envelope("NodeList", &framed(2, &noise));
        for bytes in [bytes, envelope("Status", &noise), as_node, noise] {
            status_message(&bytes);
            for kind in [Pod::KIND, Node::KIND] {
                let read = Snapshot::from_protobuf(kind, &bytes);
                prop_assert!(read.is_ok_and(|it| it.covers(kind, None)) <= is_protobuf(&bytes));
            }
        }
    }
}

#[test]
fn no_part_of_a_list_passes_for_the_whole() {
    let bytes = list(&["a", "b"].map(|name| json!({"metadata": {"name": name}, "spec": {}})));
    assert_eq!(pods(&Snapshot::from_protobuf(Pod::KIND, &bytes).unwrap()).len(), 2);
    for length in 0..bytes.len() {
        let error = Snapshot::from_protobuf(Pod::KIND, &bytes[..length]).err().unwrap();
        assert_eq!(error.to_string(), "the list was cut short");
    }
    let error = Snapshot::from_protobuf(Node::KIND, &bytes).err().unwrap();
    assert_eq!(error.to_string(), "it is not a NodeList");
}

#[test]
fn specs_that_differ_in_anything_that_is_read_stay_apart() {
    let a = json!({"name": "a"});
    let b = json!({"name": "b"});
    let specs = [
        json!({"nodeName": "one", "containers": [a], "volumes": [a]}),
        json!({"nodeName": "two", "containers": [a], "volumes": [b]}),
        json!({"initContainers": [a]}),
        json!({"containers": [a, {}]}),
        json!({"containers": [{"name": "a", "command": ["--server=db"]}]}),
        json!({"containers": [a], "restartPolicy": "Never"}),
        json!({"containers": [a], "volumes": [{"name": "a", "ephemeral": {}}]}),
        json!({"containers": [a], "volumes": [{"name": "b", "ephemeral": {}}]}),
    ];
    let objects = (0..)
        .zip(specs)
        .map(|(index, spec)| json!({"metadata": {"name": format!("p{index}")}, "spec": spec}));
    let objects: Vec<_> = objects.collect();
    let read = pods(&Snapshot::from_protobuf(Pod::KIND, &list(&objects)).unwrap());
    let decoded = objects
        .iter()
        .map(|pod| Pod::decode(&pod.to_string(), &mut DecodeContext::default()).unwrap());
    assert_eq!(read, decoded.collect::<Vec<_>>());
    assert!(std::sync::Arc::ptr_eq(&read[0].spec, &read[1].spec));
}

#[test]
fn a_refusal_keeps_its_words() {
    let status = envelope("Status", &[framed(2, "Failure"), framed(3, "not you")].concat());
    assert_eq!(status_message(&status), Some("not you"));
}
