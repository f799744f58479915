//! Every plugin, through the real kubectl, with each kind of credential and with few rights.

mod credentials;
mod like_kubectl;
mod releases;
pub mod roles;
mod versions;
