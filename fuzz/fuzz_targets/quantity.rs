#![no_main]

use unstuck_core::quantity::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(quantity) = text.parse::<Quantity>() {
        assert_eq!(quantity.to_string().parse().ok(), Some(quantity));
        let sum = quantity + quantity;
        assert_eq!(sum.units().signum(), sum.millis().signum());
    }
    let _ = serde_json::from_str::<Quantity>(text);
});
