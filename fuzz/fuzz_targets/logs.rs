#![no_main]

use unstuck_bmo_status::Digest;
use unstuck_core::redact;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut digest = Digest::default();
    digest.read(&mut &*bytes).expect("it is in memory");
    digest.all().for_each(|(_, trace)| _ = digest.is_current(trace));
    // `--save` keeps the digest.
    let saved = serde_json::to_string(&digest).expect("it can be saved");
    assert_eq!(serde_json::from_str::<Digest>(&saved).ok(), Some(digest));
    assert!(!redact::log_line(bytes).contains(char::is_control));
});
