//! One watch, as a stream of changes. It resumes where it was after it ends or fails.

use std::time::{Duration, Instant};

use futures_util::{Stream, stream};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::Status;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};
use unstuck_core::snapshot::{Change, Request};

use super::query;
use crate::{Backoff, Connection, Error};

/// We ask the server to end each watch after this long, so that a quiet one still shows that it is alive.
const LIFETIME: Duration = Duration::from_secs(30);
/// A watch that has sent nothing for this long is therefore dead.
const DEAD_AFTER: Duration = Duration::from_secs(40);
/// A server may accept a watch and then send an error, so it counts as working only after this.
const WORKING_AFTER: Duration = Duration::from_secs(1);
/// A watch that lasts this long starts the backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
/// After this many failures in a row, which take over half a minute, a list may do better.
const MAX_FAILURES: u32 = 6;

pub enum Event {
    Change(Change),
    /// The watch keeps failing, so changes may be missing until it has `Resumed`.
    Interrupted(Error),
    Resumed,
    /// It cannot resume, and the objects must be listed again.
    Expired,
    /// The user may not watch these objects.
    Forbidden,
}

#[derive(Deserialize)]
struct Line {
    r#type: String,
    object: Box<RawValue>,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: kube::core::ListMeta,
}

struct Watch<'a> {
    connection: &'a Connection,
    request: Request,
    /// That of the list, or of the last change.
    version: String,
    backoff: Backoff,
    /// How long to wait before the next request.
    pause: Duration,
    is_interrupted: bool,
    opened: Instant,
    body: Option<Body>,
    buffer: Vec<u8>,
}

impl Connection {
    pub fn watch(&self, request: Request, version: String) -> impl Stream<Item = Event> {
        let watch = Watch {
            connection: self,
            request: Request { kind: self.served(request.kind), ..request },
            version,
            backoff: Backoff::default(),
            pause: Duration::ZERO,
            is_interrupted: false,
            opened: Instant::now(),
            body: None,
            buffer: Vec::new(),
        };
        stream::unfold(watch, async |mut watch| Some((watch.next().await, watch)))
    }
}

impl Watch<'_> {
    async fn next(&mut self) -> Event {
        loop {
            if let Some(event) = self.advance().await.unwrap_or_else(|error| self.fail(error)) {
                return event;
            }
        }
    }

    /// Opens the watch, reads more of it, or takes one line of what has been read.
    async fn advance(&mut self) -> Result<Option<Event>, Error> {
        let Some(body) = &mut self.body else {
            return self.open().await.map(|()| None);
        };
        if let Some(end) = memchr::memchr(b'\n', &self.buffer) {
            let change = self.change(end);
            self.buffer.drain(..=end);
            return change.map(|change| Some(Event::Change(change)));
        }
        let until_working = WORKING_AFTER.saturating_sub(self.opened.elapsed());
        if self.is_interrupted && until_working.is_zero() {
            self.is_interrupted = false;
            return Ok(Some(Event::Resumed));
        }
        let limit = if self.is_interrupted { until_working } else { DEAD_AFTER };
        match timeout(limit, body.frame()).await {
            Ok(Some(Ok(frame))) => self.buffer.extend(frame.into_data().unwrap_or_default()),
            Ok(Some(Err(error))) => {
                return Err(Error::transport(&self.connection.server, &error, true));
            }
            Ok(None) if self.opened.elapsed() < WORKING_AFTER => {
                return Err(self.malformed("it ended at once"));
            }
            Ok(None) => (self.body, self.backoff) = (None, Backoff::default()),
            Err(_) if self.is_interrupted => {}
            Err(_) => return Err(self.dead()),
        }
        Ok(None)
    }

    async fn open(&mut self) -> Result<(), Error> {
        sleep(std::mem::take(&mut self.pause)).await;
        let lifetime = LIFETIME.as_secs().to_string();
        let options = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &self.version),
            ("timeoutSeconds", &lifetime),
        ];
        let url = query::url(&self.request, &options);
        let name = self.name();
        let connection = self.connection;
        // Not repeated as other reads are, since the backoff is its only retry.
        let opening = connection.with_retries(false, async |session| {
            let opening = timeout(DEAD_AFTER, connection.open_stream(session, &url, &name));
            opening.await.map_err(|_| self.dead())?
        });
        self.body = Some(opening.await?);
        self.opened = Instant::now();
        self.buffer.clear();
        Ok(())
    }

    /// Reads the line that ends at `end` of the buffer.
    fn change(&mut self, end: usize) -> Result<Change, Error> {
        let unreadable = |_| self.malformed("an event is not the JSON expected");
        let Line { r#type, object } =
            serde_json::from_slice(&self.buffer[..end]).map_err(unreadable)?;
        let change = match r#type.as_str() {
            "ADDED" | "MODIFIED" => Change::Put,
            "DELETED" => Change::Removed,
            "BOOKMARK" => Change::Bookmark,
            _ => {
                let status: Status = serde_json::from_str(object.get()).map_err(unreadable)?;
                return Err(Error::from_status(&self.connection.server, self.name(), status));
            }
        };
        let Versioned { metadata } = serde_json::from_str(object.get()).map_err(unreadable)?;
        if let Some(version) = metadata.resource_version {
            self.version = version;
        }
        Ok(change(object))
    }

    /// Closes the watch and sets the pause. One failure alone, such as a reset, is not reported.
    fn fail(&mut self, error: Error) -> Option<Event> {
        let lasted = self.body.take().map_or(Duration::ZERO, |_| self.opened.elapsed());
        if lasted >= STABLE_AFTER {
            self.backoff = Backoff::default();
        }
        self.pause = self.backoff.next_pause().max(error.retry_after().unwrap_or_default());
        self.connection.log(&format!("{error}; next try in {} ms", self.pause.as_millis()));
        let is_dead = matches!(error, Error::Timeout { .. } | Error::DeadWatch { .. });
        match error.code() {
            Some(403 | 405) => Some(Event::Forbidden),
            Some(404 | 410) => Some(Event::Expired),
            // A server that throttles has even less room for lists.
            code if code != Some(429) && self.backoff.failures() >= MAX_FAILURES => {
                Some(Event::Expired)
            }
            _ if self.backoff.failures() == 1 && !is_dead && self.pause < STABLE_AFTER => None,
            _ => {
                self.is_interrupted = true;
                Some(Event::Interrupted(error))
            }
        }
    }

    fn name(&self) -> String {
        format!("a watch of {}", self.request.kind.path(self.request.namespace.as_ref()))
    }

    fn malformed(&self, problem: &str) -> Error {
        let server = self.connection.server.clone();
        Error::Malformed { server, request: self.name(), problem: problem.into() }
    }

    fn dead(&self) -> Error {
        let server = self.connection.server.clone();
        Error::DeadWatch { server, request: self.name(), after: DEAD_AFTER }
    }
}
