//! The plugins as users run them. One test binary, so that it links once.

mod access;
mod bad_days;
mod bmo_status;
mod buildmgr;
mod completions;
mod connection;
mod docs;
mod dumps;
mod fake_server;
mod install;
mod layers;
mod rebalance;
mod run;
mod running;
mod scale;
mod schemas;
mod tab;
mod text;
mod why_pending;
