//! The plugins as users run them. One test binary, so that it links once.

mod access;
mod bmo_status;
mod buildmgr;
mod completion;
mod connection;
mod docs;
mod dumps;
mod fake_server;
mod fault_injection;
mod install;
mod layers;
mod rebalance;
mod run;
mod running;
mod scale;
mod schemas;
mod text;
mod why_pending;
