//! What the last pod of a step's Job has to say about a failure.

use std::ops::ControlFlow;

use unstuck_client::{Connection, LogOptions};
use unstuck_core::objects::{Handle, Object};

use crate::kinds::{Job, Pod};
use crate::model::view::NamespaceView;

pub const LOG_LINES: usize = 20;
/// How many seconds before a Job's deadline its log is kept. It spans several looks.
const LAST_SECONDS: i64 = 10;

#[derive(Default)]
pub struct FailureLogs {
    /// The exit code, and the end of the log.
    pub evidence: Vec<String>,
    /// Whether `logs` will find the pod.
    pub has_pod: bool,
}

impl FailureLogs {
    /// Keeps what it has if the pod is gone.
    pub async fn update(&mut self, connection: &Connection, view: NamespaceView<'_>, job: &Job) {
        self.has_pod = false;
        let Some(pod) = view.pods_of(job).pop() else { return };
        let handle = Handle::new(Pod::KIND, &pod.metadata);
        let mut log = Vec::new();
        let container = job.container()["name"].as_str().unwrap_or_default();
        let each = |line: String| {
            log.push(format!("| {line}"));
            ControlFlow::Continue(())
        };
        let options = LogOptions { tail: Some(LOG_LINES), follow: false };
        let (read, whole) = tokio::join!(
            connection.logs(&handle, container, options, each),
            connection.read(&handle)
        );
        if matches!(whole, Ok(None)) || read.as_ref().is_err_and(|error| error.code() == Some(404))
        {
            return;
        }
        log.drain(..log.len().saturating_sub(LOG_LINES));
        log.extend(
            read.err().map(|error| format!("The log of {} could not be read: {error}", pod.name())),
        );
        self.has_pod = pod.is_finished() && !pod.metadata.is_terminating();
        let whole = whole.ok().flatten().unwrap_or_default();
        let end = &whole["status"]["containerStatuses"][0]["state"]["terminated"];
        let result = end["exitCode"].as_i64().map(|code| {
            let reason = end["reason"].as_str().filter(|reason| *reason != "Error");
            let reason = reason.map_or(String::new(), |reason| format!(" ({reason})"));
            format!("Pod {} ended with exit code {code}{reason}.", pod.name())
        });
        self.evidence = result.into_iter().chain(log).collect();
    }
}

/// At a Job's deadline its pod is deleted, and the log with it.
pub fn is_near_deadline(job: &Job, view: NamespaceView) -> bool {
    let left = || {
        let start = job.time("startTime")?;
        let spent = view.snapshot.clock?.now.duration_since(start).as_secs();
        Some(job.json["spec"]["activeDeadlineSeconds"].as_i64()? - spent)
    };
    left().is_some_and(|left| left <= LAST_SECONDS)
}
