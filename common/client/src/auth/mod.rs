//! Credentials that expire: those of credential plugins, OIDC and token files.

mod exec;
mod oidc;
mod session;

pub(crate) use self::session::{Session, Sessions};
