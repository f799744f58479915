//! `kubectl buildmgr` on two real control planes, with the real Job controller.

mod edits;
mod failures;
mod fleet;
mod inspect;
mod interruptions;
mod jobs;
mod kubefed;
mod kubelet;
pub mod lab;
mod operator;
mod placement;
mod plans;
mod refusals;
mod samples;
