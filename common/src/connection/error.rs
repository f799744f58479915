//! What can go wrong between a plugin and the API server, in words that say what to do.

use std::{error::Error as StdError, io, time::Duration};

use crate::duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig, a flag or the credential plugin is at fault.
    #[error("{0}")]
    Config(String),

    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String, transient: bool },

    #[error("{server} did not answer within {}; check the network, or raise --request-timeout", duration::human(*.after))]
    Silent { server: String, after: Duration },

    #[error(
        "{server} rejected the credentials (401 Unauthorized); log in again, or check --user and --token"
    )]
    Unauthorized { server: String },

    /// Any other refusal, with the server's own message. That can quote the object that was sent.
    #[error("{server} answered {code} to {request}: {}", crate::redact::text(message))]
    Status {
        server: String,
        request: String,
        code: u16,
        message: String,
        retry_after: Option<Duration>,
    },

    #[error("{server} sent an unreadable answer to {request}: {problem}")]
    Malformed { server: String, request: String, problem: String },

    /// A write was sent, and no reply came.
    #[error(
        "{cause}; the {verb} of {object} may have been carried out, and it is safe to run the command again"
    )]
    Unconfirmed { verb: String, object: String, cause: String },
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// For a 403, the missing permission, as `unchecked` words it.
    pub fn forbidden(&self) -> Option<String> {
        let Self::Status { code: 403, message, .. } = self else { return None };
        let why = message.split_once(" is forbidden: ").map_or(&**message, |(_, why)| why);
        Some(format!("forbidden: {why}"))
    }

    /// Whether a JSON patch's `test` failed. That has the status of an invalid object, but blames no field.
    pub fn is_failed_test(&self) -> bool {
        matches!(self, Self::Status { code: 422, message, .. } if !message.contains(" is invalid: "))
    }

    /// Whether an eviction was refused for a budget's sake, which has the status of throttling.
    pub fn is_disruption_budget(&self) -> bool {
        matches!(self, Self::Status { code: 429, message, .. } if message.contains("disruption budget"))
    }

    pub(super) fn transport(server: &str, error: &kube::Error, reached_before: bool) -> Self {
        if let kube::Error::Auth(cause) = error {
            return Self::Config(format!("cannot get credentials for {server}: {cause}"));
        }
        let first: &(dyn StdError + 'static) = error;
        let chain = || std::iter::successors(Some(first), |&error| error.source());
        let kind = chain().find_map(|error| error.downcast_ref::<io::Error>()).map(io::Error::kind);
        let root = chain().last().unwrap_or(first).to_string();
        let root = crate::output::words::without_errno(&root);
        let connecting = chain().any(|error| error.to_string().contains("(Connect)"));
        let advice = match kind {
            _ if root.contains("certificate") => {
                "; check the certificate authority and the client certificate"
            }
            Some(io::ErrorKind::ConnectionRefused) => {
                "; check the context, and that the cluster is up"
            }
            _ if connecting => "; check the context and the network",
            _ => "",
        };
        Self::Unreachable {
            server: server.to_owned(),
            cause: format!("{root}{advice}"),
            // A server that never answered is down or mistyped, and waiting only delays the news.
            transient: reached_before || !connecting,
        }
    }
}
