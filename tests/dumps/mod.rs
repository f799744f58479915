//! Dumps in the forms in which they reach a ticket, and saved snapshots, through every plugin.

mod collectors;
mod forms;
mod gaps;
mod packing;
mod refusals;
pub mod samples;
mod saved;
mod saved_live;
mod secrets;
