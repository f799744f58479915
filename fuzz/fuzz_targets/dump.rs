#![no_main]

use std::io::{self, BufRead};

use unstuck_core::objects::Object;
use unstuck_core::progress::NoProgress;
use unstuck_core::redact;
use unstuck_dump::saved::{Masks, Policy};
use unstuck_dump::{Log, ReadOptions};
use unstuck_scheduler::objects::{Node, Pod};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (kinds, progress) = ([Pod::KIND, Node::KIND], NoProgress);
    let mut sink = |_: &Log, text: &mut dyn BufRead| -> io::Result<()> {
        text.split(b'\n').try_for_each(|line| line.map(|line| drop(redact::log_line(&line))))
    };
    // What `--save` does with each object.
    let tap = |kind, json: &str| {
        if let Ok(object) = serde_json::from_str(json) {
            let policy = Policy { hosts: true, arguments: |word| word.len() > 3, ..Policy::STRICT };
            policy.keep(kind, &object, &mut Masks::default());
        }
    };
    let _ = unstuck_dump::manifests::parse("manifests", &String::from_utf8_lossy(bytes));
    let reading = ReadOptions::new(&kinds, false, &progress);
    let _ = unstuck_dump::from_bytes(
        bytes,
        ReadOptions { logs: Some(&mut sink), tap: Some(Box::new(tap)), ..reading },
    );
});
