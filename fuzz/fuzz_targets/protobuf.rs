#![no_main]

use unstuck_common::{
    objects::{Node, Object, Pod},
    snapshot::Snapshot,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for kind in [Pod::KIND, Node::KIND] {
        let _ = Snapshot::from_protobuf(kind, bytes);
    }
});
