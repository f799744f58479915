//! Loopback servers for what a real API server cannot be made to do on cue.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

pub struct FakeServer {
    pub url: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl FakeServer {
    /// `answer` gets each request's target, and how many requests came before it.
    pub fn http(answer: impl Fn(&str, usize) -> String + Send + Sync + 'static) -> Self {
        Self::start(move |target, index, mut stream| {
            stream.write_all(answer(target, index).as_bytes())
        })
    }

    /// Accepts requests and never answers.
    pub fn silent() -> Self {
        Self::start(|_, _, mut stream| io::copy(&mut stream, &mut io::sink()).map(drop))
    }

    /// An HTTP proxy that tunnels to `upstream`, whatever it is asked for.
    pub fn tunnel(upstream: &str) -> Self {
        let upstream = upstream.trim_start_matches("https://").to_owned();
        Self::start(move |_, _, mut client| {
            let mut server = TcpStream::connect(&upstream)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut client, &mut server).map(drop)
        })
    }

    /// The request line and headers of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.heads.lock().expect("no handler panicked").clone()
    }

    /// `serve` also gets the connection, and keeps it for as long as it likes.
    pub fn start(
        serve: impl Fn(&str, usize, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (heads, serve) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(serve));
        let seen = heads.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let mut seen = seen.lock().expect("no handler panicked");
                let (index, serve) = (seen.len(), serve.clone());
                seen.push(head.clone());
                thread::spawn(move || {
                    serve(head.split(' ').nth(1).unwrap_or_default(), index, stream)
                });
            }
        });
        Self { url, heads }
    }
}

/// `headers` is empty, or lines that each end in CRLF.
pub fn response(status: u16, headers: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} -\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}
