//! Just enough HTTP/1.1 to pass a request on, and to cut its answer at a chosen point.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};

use super::Request;

/// How long a tunnel listens to one side before it turns to the other.
const TURN: Duration = Duration::from_millis(5);

pub(super) fn header<'h>(headers: &'h [String], name: &str) -> Option<&'h str> {
    let mut pairs = headers.iter().filter_map(|line| line.split_once(':'));
    Some(pairs.find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.trim())
}

/// The first line and the headers.
fn head(stream: &mut impl BufRead) -> Vec<String> {
    stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect()
}

/// The server's answer, whose body is still to be read.
pub(super) struct Reply {
    pub status: u16,
    headers: Vec<String>,
    body: BufReader<StreamOwned<ClientConnection, TcpStream>>,
}

impl Reply {
    pub(super) fn to(request: &Request, server: &str, tls: &Arc<ClientConfig>) -> Result<Self> {
        let socket = TcpStream::connect(server)?;
        socket.set_nodelay(true)?;
        let session = ClientConnection::new(tls.clone(), "127.0.0.1".try_into()?)?;
        let mut stream = StreamOwned::new(session, socket);
        // Under HTTP/1.0 a body comes plain, and ends with the connection.
        let version = if request.header("upgrade").is_some() { "1.1" } else { "1.0" };
        let Request { method, target, headers, body } = request;
        let text = format!("{method} {target} HTTP/{version}\r\n{}\r\n\r\n", headers.join("\r\n"));
        stream.write_all(&[text.as_bytes(), body].concat())?;
        let mut body = BufReader::new(stream);
        let mut headers = head(&mut body).into_iter();
        let first = headers.next().context("the server hung up")?;
        let status = first.split(' ').nth(1).context("no status")?.parse()?;
        Ok(Self { status, headers: headers.collect(), body })
    }
}

pub(super) struct Client(BufReader<StreamOwned<ServerConnection, TcpStream>>);

impl Client {
    pub(super) fn accept(socket: TcpStream, tls: &Arc<ServerConfig>) -> Result<Self> {
        socket.set_nodelay(true)?;
        Ok(Self(BufReader::new(StreamOwned::new(ServerConnection::new(tls.clone())?, socket))))
    }

    /// `None` once the client has left.
    pub(super) fn request(&mut self) -> Result<Option<Request>> {
        let mut headers = head(&mut self.0).into_iter();
        let Some(first) = headers.next() else { return Ok(None) };
        let (mut words, headers) = (first.split(' ').map(String::from), Vec::from_iter(headers));
        let (method, target) = words.next().zip(words.next()).context("no request")?;
        let mut body = vec![0; header(&headers, "content-length").map_or(Ok(0), str::parse)?];
        self.0.read_exact(&mut body)?;
        Ok(Some(Request { method, target, headers, body }))
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.get_mut().write_all(bytes)?;
        Ok(self.0.get_mut().flush()?)
    }

    /// `headers` is empty, or lines that each end in CRLF.
    pub(super) fn answer(&mut self, status: u16, headers: &str, body: &str) -> Result<()> {
        let length = body.len();
        let text =
            format!("HTTP/1.1 {status} -\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        self.send(text.as_bytes())
    }

    fn begin_body(&mut self, reply: &Reply) -> Result<()> {
        let is_kept = |line: &&String| {
            let name = line.split(':').next().unwrap_or_default().to_ascii_lowercase();
            !matches!(name.as_str(), "connection" | "content-length")
        };
        let kept = reply.headers.iter().filter(is_kept).map(|line| format!("{line}\r\n"));
        let (status, kept) = (reply.status, kept.collect::<String>());
        let text = format!("HTTP/1.1 {status} -\r\n{kept}Transfer-Encoding: chunked\r\n\r\n");
        self.send(text.as_bytes())
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<()> {
        self.send(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }

    pub(super) fn end_body(&mut self) -> Result<()> {
        self.chunk(&[])
    }

    /// Passes the body on as it comes, so that a watch works.
    pub(super) fn pass(&mut self, mut reply: Reply) -> Result<()> {
        self.begin_body(&reply)?;
        let mut buffer = [0; 1 << 14];
        loop {
            let length = reply.body.read(&mut buffer)?;
            self.chunk(&buffer[..length])?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    pub(super) fn pass_half(&mut self, mut reply: Reply) -> Result<()> {
        let mut body = Vec::new();
        reply.body.read_to_end(&mut body)?;
        self.begin_body(&reply)?;
        match &body[..body.len() / 2] {
            [] => Ok(()),
            half => self.chunk(half),
        }
    }

    /// Says nothing more until the client leaves.
    pub(super) fn hang(mut self) -> Result<()> {
        Ok(io::copy(&mut self.0, &mut io::sink()).map(drop)?)
    }

    pub(super) fn reset(self) -> Result<()> {
        Ok(socket2::SockRef::from(&self.0.get_ref().sock).set_linger(Some(Duration::ZERO))?)
    }

    /// After a change of protocol, copies both ways until one side leaves.
    pub(super) fn tunnel(mut self, mut reply: Reply) -> Result<()> {
        self.send(format!("HTTP/1.1 101 -\r\n{}\r\n\r\n", reply.headers.join("\r\n")).as_bytes())?;
        self.0.get_ref().sock.set_read_timeout(Some(TURN))?;
        reply.body.get_ref().sock.set_read_timeout(Some(TURN))?;
        while relay(&mut self.0, reply.body.get_mut())? && relay(&mut reply.body, self.0.get_mut())?
        {
        }
        Ok(())
    }
}

/// Passes on what has come, and says whether more may.
fn relay(from: &mut impl Read, to: &mut impl Write) -> io::Result<bool> {
    let mut buffer = [0; 1 << 14];
    match from.read(&mut buffer) {
        Ok(length) => {
            to.write_all(&buffer[..length]).and_then(|()| to.flush()).map(|()| length > 0)
        }
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(true),
        Err(error) => Err(error),
    }
}
