//! What builds, Robots and Jobs mean. Nothing here does I/O.

pub mod build;
pub mod diagnosis;
pub mod federation;
pub mod job;
pub mod mutations;
pub mod occupancy;
pub mod operator;
pub mod outcome;
pub mod references;
pub mod revision;
pub mod robot;
pub mod state;
pub mod step;
pub mod storage;
pub mod view;
