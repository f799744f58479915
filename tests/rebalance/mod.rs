//! `kubectl rebalance`, on a real API server with stand-ins for Karmada, and on dumps.

mod cleanup;
mod dangers;
mod dumps;
mod explaining;
mod naming;
mod predictions;
mod running;
mod safety;
mod scale;
pub mod stage;
mod stand_ins;
mod ttl;
