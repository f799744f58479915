//! The kubelet's `/containerLogs`, which the API server calls for `kubectl logs`.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustls::{ServerConnection, StreamOwned};

use super::Worker;
use super::container::POLL;
use crate::pki::Authority;

/// Gives the port. The API server does not check a kubelet's certificate unless it is told to.
pub(super) fn serve(worker: Worker) -> Result<u16> {
    let config = Authority::new()?.serving()?;
    let (config, listener) = (Arc::new(config), TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (worker, config) = (worker.clone(), config.clone());
            thread::spawn(move || {
                let mut stream = StreamOwned::new(ServerConnection::new(config)?, socket);
                let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let target = head.first().and_then(|line| line.split(' ').nth(1));
                answer(&worker, target.context("no request")?, &mut stream)
            });
        }
    });
    Ok(port)
}

fn answer(worker: &Worker, target: &str, stream: &mut impl Write) -> Result<()> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let option = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
    let mut parts = path.split('/').skip(2);
    let root = worker.root(parts.next().context("no namespace")?, parts.next().context("no pod")?);
    let log = fs::read(root.join("log"))?;
    let tail = option("tailLines=").map_or(Ok(usize::MAX), str::parse)?;
    let lines = log.split_inclusive(|byte| *byte == b'\n');
    let mut sent = log.len() - lines.rev().take(tail).map(<[u8]>::len).sum::<usize>();
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n")?;
    loop {
        let is_last = option("follow=") != Some("true") || root.join("ended").exists();
        let news = fs::read(root.join("log"))?.split_off(sent);
        if !news.is_empty() {
            write!(stream, "{:x}\r\n", news.len())?;
            stream.write_all(&news)?;
            stream.write_all(b"\r\n")?;
            sent += news.len();
        }
        if is_last {
            stream.write_all(b"0\r\n\r\n")?;
            return Ok(stream.flush()?);
        }
        stream.flush()?;
        thread::sleep(POLL);
    }
}
