//! kubectl's flags and configuration files.

pub(crate) mod file;
pub(crate) mod flags;
pub(crate) mod kubeconfig;
pub(crate) mod kuberc;
pub(crate) mod proxy;
