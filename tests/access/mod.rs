//! Every plugin, through the real kubectl, with each kind of credential and with few rights.

mod credentials;
mod releases;
pub mod roles;
