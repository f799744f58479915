//! A container's log, line by line.

use std::ops::ControlFlow;
use std::time::Duration;

use http_body_util::BodyExt;
use unstuck_core::objects::Handle;
use unstuck_core::redact;

use super::IDLE_TIMEOUT;
use crate::auth::Session;
use crate::{Connection, Error};

/// A longer line is handed on in pieces.
const LONGEST: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
pub struct LogOptions {
    pub follow: bool,
    /// Only this many lines from the end.
    pub tail: Option<usize>,
}

impl Connection {
    /// Hands each line to `each`, without colours or control codes, and with credentials masked.
    pub async fn logs(
        &self,
        pod: &Handle,
        container: &str,
        options: LogOptions,
        mut each: impl FnMut(String) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let follow = options.follow.then(|| ("follow", "true".to_owned()));
        let tail = options.tail.map(|lines| ("tailLines", lines.to_string()));
        let query = Vec::from_iter(follow.into_iter().chain(tail));
        self.raw_logs(pod, container, &query, |line| each(redact::log_line(line))).await
    }

    /// Hands each line to `each` as it was written. `options` are those of the API, such as `previous`.
    pub async fn raw_logs(
        &self,
        pod: &Handle,
        container: &str,
        options: &[(&str, String)],
        mut each: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("container", container)
            .extend_pairs(options)
            .finish();
        let path = format!("{}/log", pod.path());
        let url = format!("{path}?{query}");
        let name = format!("GET {path}");
        let opening = async |session: &Session| self.open_stream(session, &url, &name).await;
        let mut body = self.with_retries(true, opening).await?;
        let follows = options.iter().any(|(name, _)| *name == "follow");
        let idle_timeout = if follows { Duration::MAX } else { IDLE_TIMEOUT };
        let mut line = Vec::new();
        while let Some(frame) = self.with_timeout(idle_timeout, body.frame()).await? {
            let frame = frame.map_err(|error| Error::transport(&self.server, &error, true))?;
            for piece in
                frame.into_data().unwrap_or_default().split_inclusive(|byte| *byte == b'\n')
            {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || line.len() > LONGEST {
                    if each(&line).is_break() {
                        return Ok(());
                    }
                    line.clear();
                }
            }
        }
        if !line.is_empty() {
            let _ = each(&line);
        }
        Ok(())
    }
}
