//! Plans and applies against clusters in memory.

mod formats;
mod properties;
mod rollouts;
mod sketches;
mod world;
