//! Sends requests to one API server, with timeouts and retries.

mod cache;
mod discovery;
mod download;
mod dry_run;
mod list;
mod logs;
mod objects;
mod query;
mod redirect;
mod watch;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, Response, header};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use tokio::sync::OnceCell;
use unstuck_core::objects::Kind;
use unstuck_core::progress::Progress;
use unstuck_core::snapshot::Tap;
use unstuck_core::{Name, redact};

use crate::auth::{Session, Sessions};
use crate::config::kubeconfig;
use crate::retry::Retries;
use crate::{ConnectionFlags, Error, kubectl, response};

pub(crate) use self::list::ListCache;
pub use self::{discovery::ApiResource, logs::LogOptions, watch::Event};

/// How long the first answer may take, unless `--request-timeout` says otherwise.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The API server itself ends a request after a minute, so a longer silence is a dead connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(70);

pub struct Connection {
    sessions: Sessions,
    flags: ConnectionFlags,
    progress: Box<dyn Progress>,
    /// The server's URL, without any credentials in it.
    server: String,
    context: Option<String>,
    namespace: Name,
    reached: Cell<bool>,
    /// The API server's release, once it has been asked for.
    release: Cell<Option<(u32, u32)>>,
    /// The least time that the server has taken to begin an answer.
    min_latency: Cell<Duration>,
    /// How far the server's clock is ahead of ours.
    clock_offset: Cell<SignedDuration>,
    warnings: RefCell<BTreeSet<String>>,
    /// The kinds that the server has at another version than ours, each with that version.
    discovered: RefCell<HashSet<Kind>>,
    /// Set once `--match-server-version` has been checked.
    versions_match: OnceCell<()>,
    tap: Option<Tap>,
}

impl Connection {
    /// Reads the kubeconfig. Nothing is sent, and no credential plugin runs, until a request.
    pub fn open(
        flags: &ConnectionFlags,
        plugin: &str,
        progress: impl Progress + 'static,
    ) -> Result<Self, Error> {
        let user_agent = &format!("kubectl-{plugin}/{} (unstuck)", env!("CARGO_PKG_VERSION"));
        let target = kubeconfig::resolve(flags)?;
        Ok(Self {
            flags: flags.clone(),
            progress: Box::new(progress),
            server: redact::address(target.config.cluster_url.to_string().trim_end_matches('/')),
            context: target.context.clone(),
            namespace: target.config.default_namespace.as_str().into(),
            sessions: Sessions::new(target, flags, user_agent)?,
            reached: Cell::default(),
            release: Cell::default(),
            min_latency: Cell::new(Duration::MAX),
            clock_offset: Cell::default(),
            warnings: RefCell::default(),
            discovered: RefCell::default(),
            versions_match: OnceCell::new(),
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
        let proxy = flags.proxy_url.as_deref().map(redact::address);
        let named = [
            ("kuberc", flags.kuberc.as_ref()),
            ("kubeconfig", flags.kubeconfig.as_ref()),
            ("context", context),
            ("cluster", flags.cluster.as_ref()),
            ("user", flags.user.as_ref()),
            ("server", server),
            ("proxy-url", proxy.as_ref()),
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
                let reply: serde_json::Value =
                    serde_json::from_slice(&body).map_err(|_| Error::Malformed {
                        server: self.server.clone(),
                        request: "GET /version".into(),
                        problem: "it is not JSON".into(),
                    })?;
                let version = reply["gitVersion"].as_str();
                self.release.set(version.and_then(cache::release));
                Ok(version.map(str::to_owned))
            }
            Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads a whole response, trying again after passing faults.
    pub async fn get(&self, path: &str) -> Result<Bytes, Error> {
        self.call(Method::GET, path, None).await
    }

    /// One try, for what is not worth waiting for.
    async fn get_once(&self, path: &str, limit: Duration) -> Result<Bytes, Error> {
        let once = self.with_retries(false, async |session| {
            self.whole_body(session, self.request(Method::GET, path, None)?).await
        });
        self.with_timeout(limit, once).await?
    }

    /// Runs a request that kube's client upgrades to a WebSocket. `request` is what errors call it.
    pub async fn upgrade<T>(
        &self,
        request: &str,
        path: &str,
        open: impl AsyncFn(kube::Client) -> kube::Result<T>,
    ) -> Result<T, Error> {
        self.with_retries(true, async |session| {
            let opened = self
                .with_request_timeout(self.with_timeout(IDLE_TIMEOUT, open(session.client.clone())))
                .await?;
            let outcome = if opened.is_ok() { "opened" } else { "failed" };
            self.log(&format!("GET {}{path} {outcome}", self.server));
            opened.map_err(|error| match error {
                kube::Error::Api(status) => {
                    Error::from_status(&self.server, request.into(), *status)
                }
                error => Error::transport(&self.server, &error, true),
            })
        })
        .await
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Bytes, Error> {
        self.send_with_retries(|| self.request(method.clone(), path, body)).await
    }

    async fn send_with_retries(
        &self,
        request: impl Fn() -> Result<http::Request<Bytes>, Error>,
    ) -> Result<Bytes, Error> {
        let is_read = request()?.method() == Method::GET;
        self.with_retries(is_read, async |session| self.whole_body(session, request()?).await).await
    }

    async fn whole_body(
        &self,
        session: &Session,
        request: http::Request<Bytes>,
    ) -> Result<Bytes, Error> {
        let mut body = Vec::new();
        self.receive(session, request, async |bytes| {
            body.extend_from_slice(&bytes);
            Ok(())
        })
        .await?;
        Ok(body.into())
    }

    /// For `--match-server-version`, which compares the server with kubectl.
    async fn match_versions(&self, session: &Session) -> Result<(), Error> {
        let body = self.whole_body(session, self.request(Method::GET, "/version", None)?).await?;
        let server: kubectl::Version = self.parsed("/version", &body)?;
        let client = kubectl::version().await?;
        if server == client {
            return Ok(());
        }
        Err(Error::Config(format!(
            "--match-server-version is set, and {} is {server} while kubectl is {client}",
            self.server
        )))
    }

    /// Tries once more with new credentials after a 401, and repeats a read after passing faults.
    async fn with_retries<T>(
        &self,
        is_read: bool,
        attempt: impl AsyncFn(&Session) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut retries = Retries::default();
        let mut rejected = None;
        loop {
            let session = self.sessions.get(rejected.as_ref(), self.progress.as_ref()).await?;
            let checked = async {
                if self.flags.match_server_version == Some(true) {
                    let check = || Box::pin(self.match_versions(&session));
                    self.versions_match.get_or_try_init(check).await?;
                }
                attempt(&session).await
            };
            match checked.await {
                Err(Error::Unauthorized { .. })
                    if rejected.is_none() && self.sessions.can_renew() =>
                {
                    rejected = Some(session);
                }
                Err(error) if is_read => {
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
    ) -> Result<http::Request<Bytes>, Error> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(header::ACCEPT, "application/json");
        let request = match body {
            Some((format, text)) => {
                request.header(header::CONTENT_TYPE, format).body(text.to_owned().into())
            }
            None => request.body(Bytes::new()),
        };
        request.map_err(|error| Error::Config(format!("cannot request {path}: {error}")))
    }

    fn log(&self, line: &str) {
        if self.flags.verbosity >= 6 {
            self.progress.note(line);
        }
    }

    /// One try, within `--request-timeout`. `each` gets the body of a success as it comes.
    async fn receive(
        &self,
        session: &Session,
        request: http::Request<Bytes>,
        mut each: impl AsyncFnMut(Bytes) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let method = request.method().clone();
        let uri = request.uri().clone();
        let started = Instant::now();
        let mut status = None;
        let mut size = 0;
        let exchange = async {
            let answer = self.send_for_headers(session, request).await?;
            status = Some(answer.status());
            let mut body = self.success_body(answer, format!("{method} {}", uri.path())).await?;
            while let Some(bytes) = self.frame(&mut body).await? {
                size += bytes.len();
                each(bytes).await?;
            }
            Ok(())
        };
        let outcome = self.with_request_timeout(exchange).await;
        let status = status.map_or("failed".into(), |status| status.to_string());
        let millis = started.elapsed().as_millis();
        self.log(&format!("{method} {}{uri} {status} in {millis} ms, {size} bytes", self.server));
        outcome
    }

    /// One try at a response whose body is read as it comes. `name` is what errors call it.
    async fn open_stream(&self, session: &Session, url: &str, name: &str) -> Result<Body, Error> {
        self.with_request_timeout(async {
            let answer =
                self.send_for_headers(session, self.request(Method::GET, url, None)?).await?;
            self.log(&format!("GET {}{url} {}", self.server, answer.status()));
            self.success_body(answer, name.to_owned()).await
        })
        .await
    }

    /// Sends a request, and takes note of the answer's headers.
    async fn send_for_headers(
        &self,
        session: &Session,
        request: http::Request<Bytes>,
    ) -> Result<Response<Body>, Error> {
        let started = Instant::now();
        let answer = self.send(session, request).await?;
        self.reached.set(true);
        self.min_latency.set(self.min_latency.get().min(started.elapsed()));
        if let Some(date) = response::date(answer.headers()) {
            self.clock_offset.set(date.duration_since(Timestamp::now()));
        }
        for warning in response::warnings(answer.headers()) {
            if self.warnings.borrow_mut().insert(warning.clone()) {
                self.progress.note(&format!("Warning: {}", redact::text(&warning)));
            }
        }
        Ok(answer)
    }

    /// The body of a success, or the server's refusal of `request`.
    async fn success_body(&self, answer: Response<Body>, request: String) -> Result<Body, Error> {
        let (head, mut body) = answer.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let mut reply = Vec::new();
        while let Some(bytes) = self.frame(&mut body).await? {
            reply.extend_from_slice(&bytes);
        }
        response::body(Response::from_parts(head, reply.into()), &self.server, request)
            .map(Body::from)
    }

    async fn frame(&self, body: &mut Body) -> Result<Option<Bytes>, Error> {
        let frame = self.with_timeout(self.idle_timeout(), body.frame()).await?.transpose();
        let frame = frame.map_err(|error| Error::transport(&self.server, &error, true))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// How long the server may be silent.
    fn idle_timeout(&self) -> Duration {
        match self.flags.request_timeout {
            Some(_) => Duration::MAX,
            None if self.reached.get() => IDLE_TIMEOUT,
            None => CONNECT_TIMEOUT,
        }
    }

    /// Holds `work` to `--request-timeout`.
    async fn with_request_timeout<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let limit = self.flags.request_timeout.filter(|limit| !limit.is_zero());
        self.with_timeout(limit.unwrap_or(Duration::MAX), work).await?
    }

    async fn with_timeout<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T, Error> {
        let timed_out = |_| Error::Timeout { server: self.server.clone(), after: limit };
        tokio::time::timeout(limit, work).await.map_err(timed_out)
    }
}
