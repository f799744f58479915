//! Reads a response's status line and headers.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Response, StatusCode, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use kube::core::Status;
use unstuck_core::{protobuf, redact};

use crate::Error;

/// The body of a successful response, or the server's own message.
pub(crate) fn body(
    response: Response<Bytes>,
    server: &str,
    request: String,
) -> Result<Bytes, Error> {
    let status = response.status();
    let server = server.to_owned();
    if status.is_success() {
        return Ok(response.into_body());
    }
    // A proxy's error page is not a `Status`, and not worth showing.
    let reply = serde_json::from_slice::<Box<Status>>(response.body()).ok();
    let message = reply.as_ref().map(|reply| &*reply.message).filter(|text| !text.is_empty());
    let message = message.or(protobuf::status_message(response.body()));
    let message = message.or(status.canonical_reason()).unwrap_or_default().to_owned();
    if status == StatusCode::UNAUTHORIZED {
        return Err(Error::Unauthorized { server, message: redact::text(&message) });
    }
    let seconds = response
        .headers()
        .get(header::RETRY_AFTER)
        .and_then(|v| v.to_str().ok()?.parse::<u32>().ok());
    let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.into()));
    Err(Error::Status {
        server,
        request,
        code: status.as_u16(),
        message,
        retry_after,
        status: reply,
        is_stale: false,
    })
}

pub(crate) fn date(headers: &HeaderMap) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(headers.get(header::DATE)?.as_bytes()).ok()
}

/// The texts of headers such as `299 - "v1 Endpoints is deprecated"`.
pub(crate) fn warnings(headers: &HeaderMap) -> impl Iterator<Item = String> {
    headers.get_all(header::WARNING).iter().filter_map(|value| {
        let value = String::from_utf8_lossy(value.as_bytes());
        let quoted = &value[value.starts_with("299 ").then(|| value.find('"'))??..];
        serde_json::Deserializer::from_str(quoted).into_iter().next()?.ok()
    })
}
