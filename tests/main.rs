//! The plugins as users run them. One test binary, so that it links once.

mod buildmgr;
mod completions;
mod connection;
mod docs;
mod fake_server;
mod rebalance;
mod run;
mod why_pending;
