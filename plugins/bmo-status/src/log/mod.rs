//! The logs of the operator and of Ironic, boiled down to the causes that they name.

mod digest;
pub mod file;
pub mod ironic;
mod line;
mod meaning;
pub mod node_states;

pub use self::digest::{Digest, Trace};
pub use self::meaning::{Subject, Topic};
