//! One watch, as a stream of changes.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Connection, Error, list};
use crate::snapshot::{Change, Request};

/// The server ends a watch after this many seconds, so a longer silence is a dead connection.
const LIFETIME: u64 = 300;

pub(crate) enum Event {
    Change(Change),
    /// The server no longer has the version that the watch started from.
    Expired,
    Closed,
}

#[derive(Deserialize)]
struct Line {
    r#type: String,
    object: Box<RawValue>,
}

impl Connection {
    pub(crate) fn watch(
        &self,
        request: Request,
        version: String,
    ) -> impl Stream<Item = Result<Event, Error>> {
        let lifetime = LIFETIME.to_string();
        let options = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &version),
            ("timeoutSeconds", &lifetime),
        ];
        let url = list::url(&request, &options);
        let events = stream::once(async move { self.open_stream(&url).await }).map_ok(|body| {
            stream::try_unfold((body, Vec::new()), |(mut body, mut buffer)| async {
                let event = self.next_event(&mut body, &mut buffer).await?;
                Ok(event.map(|event| (event, (body, buffer))))
            })
        });
        events.try_flatten().chain(stream::once(async { Ok(Event::Closed) }))
    }

    /// A response whose body is read as it comes.
    pub(super) async fn open_stream(&self, url: &str) -> Result<Body, Error> {
        let path = url.split('?').next().unwrap_or(url);
        let action = if url.contains("watch=true") { "a watch of" } else { "GET" };
        self.persist(true, async |session| {
            self.in_time(async {
                let request = self.request(http::Method::GET, url, None)?;
                let answer = self.begin(session, request).await?;
                self.log(&format!("GET {}{url} {}", self.server, answer.status()));
                self.accepted(answer, format!("{action} {path}")).await
            })
            .await
        })
        .await
    }

    async fn next_event(
        &self,
        body: &mut Body,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Event>, Error> {
        let patience = super::SILENCE + std::time::Duration::from_secs(LIFETIME);
        let end = loop {
            if let Some(end) = memchr::memchr(b'\n', buffer) {
                break end;
            }
            let Some(frame) = self.within(patience, body.frame()).await? else {
                return Ok(None);
            };
            let frame = frame.map_err(|error| Error::transport(&self.server, &error, true))?;
            buffer.extend_from_slice(&frame.into_data().unwrap_or_default());
        };
        let line = serde_json::from_slice::<Line>(&buffer[..end]);
        buffer.drain(..=end);
        Ok(Some(match line {
            Ok(Line { r#type, object }) => match r#type.as_str() {
                "ADDED" | "MODIFIED" => Event::Change(Change::Put(object)),
                "DELETED" => Event::Change(Change::Removed(object)),
                "BOOKMARK" => Event::Change(Change::Bookmark(object)),
                _ => Event::Expired,
            },
            Err(_) => Event::Expired,
        }))
    }
}
