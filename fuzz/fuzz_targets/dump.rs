#![no_main]

use std::io::{self, BufRead};

use unstuck_common::{
    dump::{self, Log, Reading},
    objects::{Node, Object, Pod},
    output::Progress,
    redact,
    saved::{Masks, Policy},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (kinds, progress) = ([Pod::KIND, Node::KIND], Progress::hidden());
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
    let _ = dump::manifests::parse("manifests", &String::from_utf8_lossy(bytes));
    let reading = Reading::new(&kinds, false, &progress);
    let _ = dump::from_bytes(
        bytes,
        Reading { logs: Some(&mut sink), tap: Some(Box::new(tap)), ..reading },
    );
});
