//! A container's log, line by line.

use std::{ops::ControlFlow, time::Duration};

use http_body_util::BodyExt;
use unstuck_core::{objects::Handle, redact};

use super::SILENCE;
use crate::{Connection, Error, auth::Session};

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
    pub async fn log_of(
        &self,
        pod: &Handle,
        container: &str,
        options: LogOptions,
        mut each: impl FnMut(String) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let follow = options.follow.then(|| ("follow", "true".to_owned()));
        let tail = options.tail.map(|lines| ("tailLines", lines.to_string()));
        let query = Vec::from_iter(follow.into_iter().chain(tail));
        self.raw_log_of(pod, container, &query, |line| each(redact::log_line(line))).await
    }

    /// Hands each line to `each` as it was written. `options` are those of the API, such as `previous`.
    pub async fn raw_log_of(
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
        let (url, name) = (format!("{path}?{query}"), format!("GET {path}"));
        let opening = async |session: &Session| self.open_stream(session, &url, &name).await;
        let mut body = self.persist(true, opening).await?;
        let follows = options.iter().any(|(name, _)| *name == "follow");
        let (patience, mut line) = (if follows { Duration::MAX } else { SILENCE }, Vec::new());
        while let Some(frame) = self.within(patience, body.frame()).await? {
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
