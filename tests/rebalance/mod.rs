//! `kubectl rebalance`, on a real API server with stand-ins for Karmada, and on dumps.

mod cleanup;
mod dangers;
mod dumps;
mod naming;
mod predictions;
mod running;
mod scale;
pub mod stage;
mod stand_ins;
mod ttl;
