//! A scripted web server on loopback, for a BMC, a webhook, and what a real Ironic cannot be made to say.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::pki;

#[derive(Clone, Debug)]
pub struct Head {
    pub target: String,
    headers: Vec<String>,
}

impl Head {
    /// Reads no byte beyond the head.
    pub(super) fn read(stream: &mut impl Read) -> Result<Self> {
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let headers: Vec<_> = String::from_utf8(head)?.lines().map(String::from).collect();
        Ok(Self { target: headers[0].split(' ').nth(1).context("no request")?.into(), headers })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// A self-signed certificate that is marked as an authority, as `openssl req -x509` makes them.
#[derive(Clone)]
pub struct Identity {
    pub pem: String,
    config: Arc<ServerConfig>,
}

impl Identity {
    pub fn new(name: &str, is_expired: bool) -> Result<Self> {
        let (mut params, key) = (CertificateParams::new([name.to_owned()])?, KeyPair::generate()?);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        if is_expired {
            params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        }
        let certificate = params.self_signed(&key)?;
        let config = ServerConfig::builder_with_provider(pki::crypto().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )?;
        Ok(Self { pem: certificate.pem(), config: Arc::new(config) })
    }
}

pub struct Stub {
    pub port: u16,
    requests: Arc<Mutex<Vec<Head>>>,
}

impl Stub {
    /// `answer` turns a request's target into a status line, with any headers after it, and a body.
    pub fn start(
        identity: Option<Identity>,
        answer: impl Fn(&str) -> (String, String) + Send + 'static,
    ) -> Result<Self> {
        Self::with_bodies(identity, move |target, _| answer(target))
    }

    /// The same, where `answer` also gets the request's body.
    pub fn with_bodies(
        identity: Option<Identity>,
        answer: impl Fn(&str, &[u8]) -> (String, String) + Send + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let stub = Self { port: listener.local_addr()?.port(), requests: Arc::default() };
        let requests = stub.requests.clone();
        trait Stream: Read + Write {}
        impl<T: Read + Write> Stream for T {}
        let serve = move |socket| -> Result<()> {
            let mut stream: Box<dyn Stream> = match &identity {
                Some(identity) => Box::new(StreamOwned::new(
                    ServerConnection::new(identity.config.clone())?,
                    socket,
                )),
                None => Box::new(socket),
            };
            let head = Head::read(&mut stream)?;
            let mut sent = vec![0; head.header("Content-Length").map_or(Ok(0), str::parse)?];
            stream.read_exact(&mut sent)?;
            let (status, body) = answer(&head.target, &sent);
            requests.lock().unwrap_or_else(PoisonError::into_inner).push(head);
            write!(
                stream,
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )?;
            Ok(stream.flush()?)
        };
        thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(serve(socket))));
        Ok(stub)
    }

    pub fn requests(&self) -> Vec<Head> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
