//! What every Unstuck plugin shares.
//!
//! This crate is internal to the project: it is not published and its API may change at any time.
//! The stable interface is the plugins' command line and their JSON reports.
//!
//! A command flows one way. [`flags`] choose a [`source`], which fills a [`snapshot`] of
//! [`objects`] from a [`connection`] or a [`dump`]. The plugin analyses it without I/O into a
//! [`report`], and [`output`] renders that.

pub mod completion;
pub mod connection;
pub mod dump;
pub mod duration;
pub mod exit;
pub mod files;
pub mod flags;
pub mod help;
pub mod objects;
pub mod output;
pub mod prompt;
mod protobuf;
pub mod quantity;
pub mod redact;
pub mod report;
pub mod saved;
pub mod selector;
pub mod snapshot;
pub mod source;
mod yaml_scalar;

/// A short immutable string that is cheap to clone. As in the API, empty means unset.
pub type Name = smol_str::SmolStr;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
