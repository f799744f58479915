//! HTTP to one Ironic. There is no redirect and no proxy, so a request can go nowhere else.

use std::error::Error;
use std::io;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderValue, Request, StatusCode, header};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use itertools::Either;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::{TlsConnector, rustls};
use unstuck_client::Connection;
use unstuck_core::duration;
use unstuck_core::objects::Handle;

use super::port_forward::Tunnel;
use super::{Readiness, tls};
use crate::discovery::Endpoint;
use crate::sanitize;

const LARGEST_ANSWER: usize = 64 << 20;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Client<'a> {
    pub endpoint: &'a Endpoint,
    /// The pod and port to go through, in place of the endpoint's own address.
    pub tunnel: Option<(&'a Connection, Handle, u16)>,
    pub tls: Option<TlsConnector>,
    pub limit: Duration,
    pub open: Option<http1::SendRequest<Empty<Bytes>>>,
}

pub struct Answer {
    pub status: StatusCode,
    pub body: Bytes,
}

pub fn basic([username, password]: [&[u8]; 2]) -> Option<HeaderValue> {
    let token = STANDARD.encode([username, b":", password].concat());
    let mut value = HeaderValue::try_from(format!("Basic {token}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}

impl Client<'_> {
    /// `path` is below the versioned root.
    pub async fn get(
        &mut self,
        path: &str,
        version: Option<u32>,
        login: Option<&HeaderValue>,
    ) -> Result<Answer, Readiness> {
        let mut request = Request::get(format!("{}{path}", self.endpoint.root))
            .header(header::HOST, self.endpoint.authority())
            .header(header::ACCEPT, "application/json")
            .header(header::USER_AGENT, concat!("kubectl-bmo-status/", env!("CARGO_PKG_VERSION")));
        if let Some(version) = version {
            request = request.header("X-OpenStack-Ironic-API-Version", format!("1.{version}"));
        }
        if let Some(login) = login {
            request = request.header(header::AUTHORIZATION, login);
        }
        let request =
            request.body(Empty::new()).map_err(|error| Readiness::Unknown(error.to_string()))?;
        // The server may have closed a connection that was kept.
        if self.open.is_some()
            && let Ok(answer) = self.send(request.clone()).await
        {
            return Ok(answer);
        }
        self.send(request).await
    }

    async fn send(&mut self, request: Request<Empty<Bytes>>) -> Result<Answer, Readiness> {
        let transport = match self.open.take() {
            Some(sender) => Either::Left(sender),
            None => Either::Right(self.connect().await?),
        };
        let exchange = async {
            let mut sender = match transport {
                Either::Left(sender) => sender,
                Either::Right(stream) => self.handshake(stream).await?,
            };
            sender.ready().await?;
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, LARGEST_ANSWER).collect().await?.to_bytes();
            Ok::<_, Box<dyn Error + Send + Sync>>((sender, Answer { status: head.status, body }))
        };
        let (sender, answer) = match timeout(self.limit, exchange).await {
            Ok(done) => done.map_err(|error| failure(&*error, self.tunnel.is_some()))?,
            // The operator waits longer than we do, and a slow Ironic may still serve it.
            Err(_) => {
                let waited = duration::human(self.limit);
                return Err(Readiness::Unknown(format!(
                    "it accepted a connection, but did not answer within {waited}"
                )));
            }
        };
        self.open = Some(sender);
        Ok(answer)
    }

    async fn connect(&self) -> Result<Box<dyn Stream>, Readiness> {
        let silent = format!("no answer within {}", duration::human(self.limit));
        if let Some((connection, pod, port)) = &self.tunnel {
            let tunnel = timeout(self.limit, Tunnel::open(connection, pod, *port)).await;
            return match tunnel.map_err(|_| silent).and_then(|it| it.map_err(|it| it.to_string())) {
                Ok(tunnel) => Ok(Box::new(tunnel)),
                Err(why) => Err(Readiness::Unknown(format!("the port-forward failed: {why}"))),
            };
        }
        let host = self.endpoint.host.as_str();
        let port = self.endpoint.port;
        let found = timeout(self.limit, lookup_host((host, port))).await;
        let addresses = Vec::from_iter(found.into_iter().flatten().flatten());
        if addresses.is_empty() {
            return Err(Readiness::NoSuchHost(format!("the name {host} does not resolve")));
        }
        match timeout(self.limit, TcpStream::connect(&addresses[..])).await {
            Ok(Ok(stream)) => Ok(Box::new(stream)),
            Ok(Err(error)) => Err(failure(&error, false)),
            Err(_) => Err(Readiness::NoConnection(silent)),
        }
    }

    async fn handshake(
        &self,
        mut stream: Box<dyn Stream>,
    ) -> Result<http1::SendRequest<Empty<Bytes>>, Box<dyn Error + Send + Sync>> {
        if let Some(tls) = &self.tls {
            stream = Box::new(tls.connect(self.endpoint.host.clone().try_into()?, stream).await?);
        }
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

fn failure(error: &(dyn Error + 'static), is_forwarded: bool) -> Readiness {
    // An I/O error hides the one that it wraps from `source`.
    let chain = Vec::from_iter(std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as &(dyn Error + 'static)),
            None => error.source(),
        }
    }));
    if let Some(error) = chain.iter().find_map(|error| error.downcast_ref::<rustls::Error>()) {
        return tls::failure(error);
    }
    let root = chain.last().unwrap_or(&error).to_string();
    let root = unstuck_core::words::without_errno(&root);
    if error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse) {
        Readiness::NotIronic("what answers there does not speak plain HTTP".into())
    } else if sanitize::mentions(root, &["connection refused"]) {
        Readiness::NoConnection("connection refused".into())
    } else if is_forwarded {
        // The way through the API server and the kubelet can break by itself.
        Readiness::Unknown(format!("the port-forward broke: {}", sanitize::sanitize(root)))
    } else {
        Readiness::NoConnection(sanitize::sanitize(root))
    }
}
