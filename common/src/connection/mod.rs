//! The connection to an API server, with the behaviour that users know from kubectl.

mod error;
mod exec;
mod flags;
mod forward;
mod kubeconfig;
mod list;
mod logs;
mod objects;
mod proxy;
mod response;
mod retry;
mod session;
mod watch;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Method, Response, header};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;

pub(crate) use self::watch::Event;
pub use self::{
    error::Error, flags::ConnectionFlags, kubeconfig::contexts, logs::LogOptions, objects::Handle,
};
use self::{
    retry::Retries,
    session::{Session, Sessions},
};
use crate::{Name, output::Progress, redact, snapshot::Kind};

/// How long the first answer may take, unless `--request-timeout` says otherwise.
const FIRST_CONTACT: Duration = Duration::from_secs(10);
/// The API server itself ends a request after a minute, so a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(70);

pub struct Connection {
    sessions: Sessions,
    flags: ConnectionFlags,
    progress: Progress,
    /// The server's URL, without any credentials in it.
    server: String,
    context: Option<String>,
    namespace: Name,
    reached: Cell<bool>,
    /// How far the server's clock is ahead of ours.
    clock_offset: Cell<SignedDuration>,
    warnings: RefCell<BTreeSet<String>>,
    tap: Option<Tap>,
}

/// Sees the JSON of every object that a list yields.
pub type Tap = Box<dyn Fn(Kind, &str)>;

impl Connection {
    /// Reads the kubeconfig. Nothing is sent, and no credential plugin runs, until a request.
    pub fn open(flags: &ConnectionFlags, plugin: &str, progress: Progress) -> Result<Self, Error> {
        let user_agent = &format!("kubectl-{plugin}/{} (unstuck)", env!("CARGO_PKG_VERSION"));
        let target = kubeconfig::resolve(flags)?;
        Ok(Self {
            flags: flags.clone(),
            progress,
            server: redact::text(target.config.cluster_url.to_string().trim_end_matches('/')),
            context: target.context.clone(),
            namespace: target.config.default_namespace.as_str().into(),
            sessions: Sessions::new(target, user_agent),
            reached: Cell::default(),
            clock_offset: Cell::default(),
            warnings: RefCell::default(),
            tap: None,
        })
    }

    /// From now on, lists are read as JSON and each object passes through `tap`.
    pub fn tap(&mut self, tap: Tap) {
        self.tap = Some(tap);
    }

    /// The kubeconfig context, or else the server.
    pub fn name(&self) -> &str {
        self.context.as_ref().unwrap_or(&self.server)
    }

    /// The server's URL, without any credentials in it.
    pub fn server(&self) -> &str {
        &self.server
    }

    pub fn default_namespace(&self) -> &Name {
        &self.namespace
    }

    pub fn server_time(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.clock_offset.get()).unwrap_or(now)
    }

    /// The flags that make kubectl reach the same cluster as the same user, less any secret.
    pub fn kubectl_flags(&self) -> Vec<String> {
        let flags = &self.flags;
        let context = self.context.as_ref().or(flags.context.as_ref());
        let server = flags.server.as_ref().map(|_| &self.server);
        let named = [
            ("kubeconfig", flags.kubeconfig.as_ref()),
            ("context", context),
            ("cluster", flags.cluster.as_ref()),
            ("user", flags.user.as_ref()),
            ("server", server),
            ("as", flags.as_user.as_ref()),
        ];
        let groups = flags.as_group.iter().map(|group| ("as-group", Some(group)));
        named
            .into_iter()
            .chain(groups)
            .filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
            .collect()
    }

    /// Whether `--warnings-as-errors` has been tripped.
    pub fn has_fatal_warnings(&self) -> bool {
        self.flags.warnings_as_errors == Some(true) && !self.warnings.borrow().is_empty()
    }

    /// The API server's `gitVersion`, if it will tell.
    pub async fn version(&self) -> Result<Option<String>, Error> {
        match self.get("/version").await {
            Ok(body) => {
                let version: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
                Ok(version["gitVersion"].as_str().map(str::to_owned))
            }
            Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads a whole response, trying again after passing faults.
    pub async fn get(&self, path: &str) -> Result<Bytes, Error> {
        self.call(Method::GET, path, None).await
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Bytes, Error> {
        let (mut retries, mut rejected) = (Retries::default(), None);
        loop {
            let session = self.sessions.get(rejected.as_ref(), &self.progress).await?;
            match self.send(&session, self.request(method.clone(), path, body)?).await {
                Err(Error::Unauthorized { .. })
                    if rejected.is_none() && self.sessions.can_renew() =>
                {
                    rejected = Some(session);
                }
                Err(error) if method == Method::GET => {
                    tokio::time::sleep(retries.after(&error).ok_or(error)?).await
                }
                outcome => return outcome,
            }
        }
    }

    /// `body` is a content type and its text.
    fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<http::Request<Body>, Error> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::ACCEPT, "application/json");
        let request = match body {
            Some((format, text)) => {
                request.header(header::CONTENT_TYPE, format).body(text.as_bytes().to_vec().into())
            }
            None => request.body(Body::empty()),
        };
        request.map_err(|error| Error::Config(format!("cannot request {path}: {error}")))
    }

    fn log(&self, line: &str) {
        if self.flags.verbosity >= 6 {
            self.progress.note(line);
        }
    }

    /// One try, within `--request-timeout`.
    async fn send(&self, session: &Session, request: http::Request<Body>) -> Result<Bytes, Error> {
        let (method, uri, started) =
            (request.method().clone(), request.uri().clone(), Instant::now());
        let exchange = self.exchange(session, request);
        let answer = match self.flags.request_timeout.filter(|limit| !limit.is_zero()) {
            Some(limit) => self.within(limit, exchange).await.and_then(|answer| answer),
            None => exchange.await,
        };
        let outcome = answer.as_ref().map_or("failed".into(), |answer| answer.status().to_string());
        self.log(&format!(
            "{method} {}{uri} {outcome} in {} ms",
            self.server,
            started.elapsed().as_millis()
        ));
        let answer = answer?;
        if let Some(date) = response::date(answer.headers()) {
            self.clock_offset.set(date.duration_since(Timestamp::now()));
        }
        for warning in response::warnings(answer.headers()) {
            if self.warnings.borrow_mut().insert(warning.clone()) {
                self.progress.note(&format!("Warning: {warning}"));
            }
        }
        response::body(answer, &self.server, format!("{method} {}", uri.path()))
    }

    async fn exchange(
        &self,
        session: &Session,
        request: http::Request<Body>,
    ) -> Result<Response<Bytes>, Error> {
        let patience = match self.flags.request_timeout {
            Some(_) => Duration::MAX,
            None if self.reached.get() => SILENCE,
            None => FIRST_CONTACT,
        };
        let lost = |error| Error::transport(&self.server, &error, self.reached.get());
        let answer = self.within(patience, session.client.send(request)).await?.map_err(lost)?;
        self.reached.set(true);
        let (head, mut body) = answer.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = self.within(patience, body.frame()).await? {
            bytes.extend_from_slice(&frame.map_err(lost)?.into_data().unwrap_or_default());
        }
        Ok(Response::from_parts(head, bytes.into()))
    }

    async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T, Error> {
        let silent = |_| Error::Silent { server: self.server.clone(), after: limit };
        tokio::time::timeout(limit, work).await.map_err(silent)
    }
}
