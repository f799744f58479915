//! The kubelet's part in `kubectl logs` and `kubectl port-forward`, which the API server calls.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::{ServerConnection, StreamOwned};
use serde_json::json;
use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::layouts::NODE;
use super::stub::Head;
use crate::Api;
use crate::objects::{Edit, node};
use crate::pki::Authority;

type Stream = StreamOwned<ServerConnection, TcpStream>;

/// How long each side of a forward is waited on, before the other gets its turn.
const TURN: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Pods {
    /// By `namespace/pod`, and whether it is the previous container's.
    logs: HashMap<(String, bool), String>,
    /// The port on loopback that stands for a pod's port.
    ports: HashMap<(String, u16), u16>,
}

#[derive(Clone, Default)]
pub struct Kubelet(Arc<Mutex<Pods>>);

impl Kubelet {
    /// Registers the node that the layouts' pods are on.
    pub fn start(api: &Api) -> Result<Self> {
        let (kubelet, config) = (Self::default(), Arc::new(Authority::new()?.serving()?));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        api.create(&node(NODE, "8", "16Gi").with(json!({"status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr()?.port()}},
        }})))?;
        let serving = kubelet.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (kubelet, config) = (serving.clone(), config.clone());
                thread::spawn(move || {
                    kubelet.answer(StreamOwned::new(ServerConnection::new(config)?, socket))
                });
            }
        });
        Ok(kubelet)
    }

    /// `pod` is `namespace/name`.
    pub fn log(&self, pod: &str, is_previous: bool, line: &str) {
        self.pods().logs.entry((pod.into(), is_previous)).or_default().extend([line, "\n"]);
    }

    pub fn listen(&self, pod: &str, port: u16, on_loopback: u16) {
        self.pods().ports.insert((pod.into(), port), on_loopback);
    }

    fn pods(&self) -> MutexGuard<'_, Pods> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, mut stream: Stream) -> Result<()> {
        let head = Head::read(&mut stream)?;
        let (path, query) = head.target.split_once('?').unwrap_or((&head.target, ""));
        let option = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let pod = path.split('/').skip(2).take(2).collect::<Vec<_>>().join("/");
        if path.starts_with("/portForward/") {
            let port = option("port=").context("no port")?.parse()?;
            let behind = self.pods().ports.get(&(pod, port)).copied();
            return forward(stream, &head, port, behind);
        }
        let log = self
            .pods()
            .logs
            .get(&(pod, option("previous=") == Some("true")))
            .cloned()
            .unwrap_or_default();
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{log}",
            log.len()
        )?;
        Ok(stream.flush()?)
    }
}

/// Channel 0 carries the data, and channel 1 the kubelet's errors. Each begins with the port.
fn forward(mut stream: Stream, head: &Head, port: u16, behind: Option<u16>) -> Result<()> {
    let accept =
        derive_accept_key(head.header("sec-websocket-key").context("no WebSocket")?.as_bytes());
    write!(
        stream,
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {accept}\r\nSec-WebSocket-Protocol: v4.channel.k8s.io\r\n\r\n"
    )?;
    stream.sock.set_read_timeout(Some(TURN))?;
    stream.sock.set_nodelay(true)?;
    let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    let on = |channel: u8, bytes: &[u8]| Message::binary([&[channel], bytes].concat());
    socket.send(on(0, &port.to_le_bytes()))?;
    socket.send(on(1, &port.to_le_bytes()))?;
    let Some(mut pod) =
        behind.and_then(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok())
    else {
        let error = format!(
            "error forwarding port {port} to pod: dial tcp4 127.0.0.1:{port}: connect: connection refused"
        );
        socket.send(on(1, error.as_bytes()))?;
        return close(socket);
    };
    pod.set_read_timeout(Some(TURN))?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match socket.read() {
            Ok(Message::Binary(bytes)) => pod.write_all(bytes.get(1..).unwrap_or_default())?,
            Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(Message::Close(_)) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
        match pod.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return close(socket),
            Ok(length) => socket.send(on(0, &buffer[..length]))?,
        }
    }
}

/// Waits for the other side, since a socket that is closed with unread data loses what it sent.
fn close(mut socket: WebSocket<Stream>) -> Result<()> {
    socket.get_ref().sock.set_read_timeout(Some(Duration::from_secs(10)))?;
    socket.close(None)?;
    while socket.read().is_ok() {}
    Ok(())
}
