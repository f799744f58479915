//! What the plugins share as commands.
//!
//! A command flows one way. [`flags`] choose a [`source`], which fills a snapshot from a cluster or
//! a dump. The plugin analyses it without I/O into a report, which [`output`] prints. The
//! [`executor`] confirms, sends and records any writes.

pub mod completion;
pub mod executor;
pub mod exit;
pub mod flags;
pub mod help;
mod manifests;
pub mod output;
pub mod prompt;
pub mod source;
