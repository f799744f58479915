//! `kubectl bmo-status`.

mod causes;
mod fix;
mod incident;
mod logs;
mod machines;
mod nodes;
mod openshift;
mod probe;
mod samples;
mod scale;
mod scenes;
pub mod stage;
mod watch;
