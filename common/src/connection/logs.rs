//! A container's log, line by line.

use std::{ops::ControlFlow, time::Duration};

use http_body_util::BodyExt;

use super::{Connection, Error, Handle, SILENCE};
use crate::{output::one_line, redact};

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
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("container", container);
        query.extend_pairs(options.follow.then_some(("follow", "true")));
        query.extend_pairs(options.tail.map(|lines| ("tailLines", lines.to_string())));
        let mut body = self.open_stream(&format!("{}/log?{}", pod.path(), query.finish())).await?;
        let (patience, mut line) =
            (if options.follow { Duration::MAX } else { SILENCE }, Vec::new());
        while let Some(frame) = self.within(patience, body.frame()).await? {
            let frame = frame.map_err(|error| Error::transport(&self.server, &error, true))?;
            for piece in
                frame.into_data().unwrap_or_default().split_inclusive(|byte| *byte == b'\n')
            {
                line.extend_from_slice(piece);
                if (line.ends_with(b"\n") || line.len() > LONGEST)
                    && each(clean(&std::mem::take(&mut line))).is_break()
                {
                    return Ok(());
                }
            }
        }
        if !line.is_empty() {
            let _ = each(clean(&line));
        }
        Ok(())
    }
}

/// Of a line that redraws itself, as a progress bar does, only the last state is kept.
fn clean(line: &[u8]) -> String {
    let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
    redact::shell(&one_line(plain.trim_end().rsplit('\r').next().unwrap_or_default()))
}
