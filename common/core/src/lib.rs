//! The values that every plugin works with. Nothing here does I/O.
//!
//! A [`snapshot`] holds compact [`objects`] from a cluster or a dump. An analysis reads it through
//! [`inputs`], and gives a [`report`] and the [`mutation`]s that its remedies would make.

pub mod duration;
pub mod inputs;
pub mod kubectl;
pub mod mutation;
pub mod name;
pub mod objects;
pub mod progress;
pub mod protobuf;
pub mod quantity;
pub mod redact;
pub mod report;
pub mod selector;
pub mod shell;
pub mod snapshot;
pub mod text;
pub mod words;
pub mod yaml;

/// A short immutable string that is cheap to clone. As in the API, empty means unset.
pub type Name = smol_str::SmolStr;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
