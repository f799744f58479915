//! What builds, Robots and Jobs mean. Nothing here does I/O.

pub mod build;
pub mod federation;
pub mod job;
pub mod mutations;
pub mod operator;
pub mod robot;
pub mod state;
pub mod step;
pub mod view;
