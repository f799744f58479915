#![no_main]

use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Node, Pod};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for kind in [Pod::KIND, Node::KIND] {
        let _ = Snapshot::from_protobuf(kind, bytes);
    }
});
