#![no_main]

use unstuck_core::selector::{Labels, Selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let labels = Labels::from_iter([("a", "b"), ("n", "7"), ("e", "")]);
    if let Ok(selector) = text.parse::<Selector>() {
        // The server gets the printed form.
        let printed: Selector = selector.to_string().parse().expect("what is printed is read");
        assert_eq!(printed.to_string(), selector.to_string());
        assert_eq!(printed.matches(&labels), selector.matches(&labels));
    }
    if let Ok(selector) = serde_json::from_str::<Selector>(text) {
        selector.matches(&labels);
    }
});
