#![no_main]

use std::time::Instant;

use unstuck_core::duration;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(parsed) = duration::parse(text) {
        assert!(Instant::now().checked_add(parsed).is_some());
        let printed = duration::parse(&duration::human(parsed)).expect("what is printed is read");
        assert!(printed.abs_diff(parsed).as_secs() < 3600);
    }
});
