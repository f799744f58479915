//! The operator's log, boiled down to the causes that it names.

mod digest;
pub mod file;
mod line;

pub use self::digest::{Digest, Subject, Topic, Trace};
