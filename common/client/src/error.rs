//! What can go wrong between a plugin and the API server, in words that say what to do.

use std::error::Error as StdError;
use std::io;
use std::time::Duration;

use hyper_util::client::legacy;
use kube::core::Status;
use kube::core::response::StatusDetails;
use unstuck_core::duration;
use unstuck_core::objects::Handle;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig, a flag or the credential plugin is at fault.
    #[error("{0}")]
    Config(String),

    #[error(
        "no cluster is configured: set KUBECONFIG, choose a --context, or read a dump with --from"
    )]
    NoCluster,

    #[error("the kubeconfig has no context {0:?}; see `kubectl config get-contexts`")]
    NoContext(String),

    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String, transient: bool },

    #[error("{server} did not answer within {}; check the network, or raise --request-timeout", duration::human(*.after))]
    Timeout { server: String, after: Duration },

    #[error("{server} has sent nothing on {request} for {}", duration::human(*.after))]
    DeadWatch { server: String, request: String, after: Duration },

    #[error(
        "{server} rejected the credentials (401 {message}); log in again, or check --user and --token"
    )]
    Unauthorized { server: String, message: String },

    #[error("{server} redirected {request} {problem}")]
    Redirect { server: String, request: String, problem: String },

    /// Any other refusal, with the server's own message. That can quote the object that was sent.
    #[error("{server} answered {code} to {request}: {}", unstuck_core::redact::text(message))]
    Status {
        server: String,
        request: String,
        code: u16,
        message: String,
        retry_after: Option<Duration>,
        /// `None` where the answer was no `Status` in JSON, such as a proxy's error page.
        status: Option<Box<Status>>,
        /// See [`Error::is_stale`].
        is_stale: bool,
    },

    #[error("{server} sent an unreadable answer to {request}: {problem}")]
    Malformed { server: String, request: String, problem: String },

    /// A write was sent, and no reply came.
    #[error(
        "{cause}; the {noun} of {object} may have been carried out, and it is safe to run the command again"
    )]
    Unconfirmed { noun: String, object: String, cause: String },
}

impl Error {
    /// For a write that got no reply. `noun` is such as `deletion`.
    pub fn unconfirmed(object: &Handle, noun: &str, cause: impl ToString) -> Self {
        Self::Unconfirmed {
            noun: noun.to_owned(),
            object: object.reference().to_string(),
            cause: cause.to_string(),
        }
    }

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

    /// Whether a write failed because its object is no longer as it was read: it has changed, is
    /// gone, or has come to exist.
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Status { is_stale: true, .. })
    }

    /// Whether the server lost a race to update some object, which may be a quota or a budget.
    pub fn is_conflict(&self) -> bool {
        self.status().is_some_and(|status| status.reason == "Conflict")
            && self.details().is_some_and(|details| !details.name.is_empty())
    }

    /// This refusal as the answer to a write to `object`.
    pub(crate) fn for_write(mut self, object: &Handle) -> Self {
        if let Self::Status { status: Some(status), is_stale, .. } = &mut self {
            *is_stale = shows_stale(status, object);
        }
        self
    }

    /// Whether an eviction was refused for a budget's sake, which has the code of throttling.
    pub fn is_disruption_budget(&self) -> bool {
        let mut causes = self.details().into_iter().flat_map(|details| &details.causes);
        causes.any(|cause| cause.reason == "DisruptionBudget")
    }

    /// Whether a 404 names no object, as where the kind is not served at that version.
    pub(crate) fn is_unknown_path(&self) -> bool {
        self.code() == Some(404) && self.details().is_none_or(|details| details.name.is_empty())
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let Self::Status { retry_after, .. } = self else { return None };
        *retry_after
    }

    fn status(&self) -> Option<&Status> {
        let Self::Status { status, .. } = self else { return None };
        status.as_deref()
    }

    fn details(&self) -> Option<&StatusDetails> {
        self.status()?.details.as_ref()
    }

    /// For a refusal that came without HTTP headers of its own, such as a watch's `ERROR` event.
    pub(crate) fn from_status(server: &str, request: String, status: Status) -> Self {
        let server = server.to_owned();
        let code = status.code;
        let message = status.message.clone();
        if code == 401 {
            return Self::Unauthorized { server, message };
        }
        let seconds = status.details.as_ref().map(|details| details.retry_after_seconds.into());
        let retry_after = seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs);
        let status = Some(status.into());
        Self::Status { server, request, code, message, retry_after, status, is_stale: false }
    }

    pub(crate) fn transport(server: &str, error: &kube::Error, reached_before: bool) -> Self {
        let first: &(dyn StdError + 'static) = error;
        let chain = || std::iter::successors(Some(first), |&error| error.source());
        let kind = chain().find_map(|error| error.downcast_ref::<io::Error>()).map(io::Error::kind);
        let root = chain().last().unwrap_or(first).to_string();
        let root = unstuck_core::words::without_errno(&root);
        let connecting =
            chain().filter_map(|error| error.downcast_ref()).any(legacy::Error::is_connect);
        let advice = match kind {
            _ if root.contains("CaUsedAsEndEntity") => {
                "; the server's certificate is marked as an authority, so it must itself be in certificate-authority"
            }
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

/// Admission control can deny a write with any code and reason, so the details decide. A policy's
/// denial has a cause that blames no field. A webhook's has no details, or those of another object.
fn shows_stale(status: &Status, object: &Handle) -> bool {
    let Some(StatusDetails { name, kind, causes, .. }) = &status.details else { return false };
    match status.reason.as_str() {
        // The server gives the resource here, and the kind for a failed precondition.
        "Conflict" | "AlreadyExists" | "NotFound" => {
            *name == *object.name && [object.kind.plural, object.kind.name].contains(&&**kind)
        }
        // A failed `test` of a JSON patch has empty details. A merge patch tries to set the uid.
        "Invalid" => {
            (name.is_empty() && kind.is_empty() && causes.is_empty())
                || causes.iter().any(|cause| cause.field == "metadata.uid")
        }
        _ => false,
    }
}
