//! An HTTPS proxy on loopback that stands before an API server, and fails on cue.
//!
//! It passes the client's own credentials on, so the server still decides who may do what.

pub mod scripted;
mod wire;

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::Result;
use rustls::{ClientConfig, ServerConfig};
use serde_json::{Value, json};

use self::wire::{Client, Reply};
use crate::ControlPlane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers with this status in the server's place.
    Refuse(u16),
    /// The same, with a `Retry-After` of this many seconds.
    Defer(u16, u32),
    /// Sends half of the body, and resets the connection.
    Reset,
    /// Sends half of the body, and then nothing.
    Stall,
    /// Sends half of the body as if that were all of it.
    Truncate,
    /// Neither passes the request on nor answers.
    Swallow,
    /// Passes the request on, and never answers.
    Mute,
    /// Passes the request on, and resets the connection in place of the answer.
    LoseReply,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, less the proxy's prefix.
    pub target: String,
    headers: Vec<String>,
    body: Vec<u8>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The value of a query parameter that is not empty, still encoded.
    pub fn option(&self, name: &str) -> Option<&str> {
        let pairs = self.target.split_once('?')?.1.split('&');
        let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
        Some(pairs.find(|(key, value)| *key == name && !value.is_empty())?.1)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        wire::header(&self.headers, name)
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether it asks for a change, and is no dry run.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.option("dryRun").is_none()
    }
}

/// A request, noted once the server has answered it or the fault has struck.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub fault: Option<Fault>,
    /// The real server's, if it was asked.
    pub status: Option<u16>,
}

/// It works until it is dropped.
pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    port: u16,
}

type Rule = Box<dyn Fn(&Request) -> Option<Fault> + Send + Sync>;

struct Shared {
    server: String,
    prefix: String,
    inward: Arc<ServerConfig>,
    outward: Arc<ClientConfig>,
    rule: Rule,
    log: Mutex<Vec<Exchange>>,
}

impl Proxy {
    /// `rule` picks each request's fault, and may hold the request up by taking its time. The
    /// certificate is signed by the plane's authority.
    pub fn start(
        plane: &ControlPlane,
        rule: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(plane, "", Box::new(rule))
    }

    /// Serves the API under a path such as `/k8s/clusters/prod`, and nothing beside it.
    pub fn under(plane: &ControlPlane, prefix: &str) -> Result<Self> {
        Self::new(plane, prefix, Box::new(|_| None))
    }

    fn new(plane: &ControlPlane, prefix: &str, rule: Rule) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared {
            server: plane.server().trim_start_matches("https://").to_owned(),
            prefix: prefix.to_owned(),
            inward: Arc::new(plane.authority().serving()?),
            outward: Arc::new(plane.authority().trusting()?),
            rule,
            log: Mutex::default(),
        });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let Some(shared) = weak.upgrade() else { break };
                // The client sees a failure as a closed connection.
                thread::spawn(move || shared.serve(socket));
            }
        });
        Ok(Self { url: format!("https://{address}{prefix}"), shared, port: address.port() })
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.shared.log.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether any fault has struck.
    pub fn has_injected(&self) -> bool {
        self.exchanges().iter().any(|exchange| exchange.fault.is_some())
    }
}

impl Drop for Proxy {
    /// Wakes the listener, which then finds that it has no owner.
    fn drop(&mut self) {
        let (port, owner) = (self.port, Arc::downgrade(&self.shared));
        thread::spawn(move || {
            let _ = crate::wait_until("the clients to leave", || Ok(owner.strong_count() == 0));
            TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        });
    }
}

impl Shared {
    fn serve(&self, socket: TcpStream) -> Result<()> {
        let mut client = Client::accept(socket, &self.inward)?;
        while let Some(mut request) = client.request()? {
            let Some(target) = request.target.strip_prefix(&self.prefix) else {
                client.answer(404, "", "no such page")?;
                continue;
            };
            request.target = target.to_owned();
            let fault = (self.rule)(&request);
            let is_passed =
                !matches!(fault, Some(Fault::Refuse(_) | Fault::Defer(..) | Fault::Swallow));
            let reply = is_passed.then(|| Reply::to(&request, &self.server, &self.outward));
            let reply = reply.transpose()?;
            let status = reply.as_ref().map(|reply| reply.status);
            let exchange = Exchange { request, fault, status };
            self.log.lock().unwrap_or_else(PoisonError::into_inner).push(exchange);
            match (fault, reply) {
                (Some(Fault::Refuse(code)), _) => client.answer(code, "", &refusal(code))?,
                (Some(Fault::Defer(code, seconds)), _) => {
                    client.answer(code, &format!("Retry-After: {seconds}\r\n"), &refusal(code))?
                }
                (Some(Fault::Swallow | Fault::Mute), _) | (_, None) => return client.hang(),
                (Some(Fault::LoseReply), _) => return client.reset(),
                (None, Some(reply)) if reply.status == 101 => return client.tunnel(reply),
                // A tunnel has no body to halve.
                (Some(_), Some(reply)) if reply.status == 101 => return client.reset(),
                (None, Some(reply)) => client.pass(reply)?,
                (Some(cut), Some(reply)) => {
                    client.pass_half(reply)?;
                    match cut {
                        Fault::Reset => return client.reset(),
                        Fault::Stall => return client.hang(),
                        _ => client.end_body()?,
                    }
                }
            }
        }
        Ok(())
    }
}

fn refusal(code: u16) -> String {
    let (reason, message) = match code {
        401 => ("Unauthorized", "Unauthorized"),
        410 => ("Expired", "the continue token is too old"),
        429 => ("TooManyRequests", "too many requests"),
        _ => ("InternalError", "the server is having a bad day"),
    };
    let status: Value = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": code, "reason": reason, "message": message,
    });
    status.to_string()
}
