//! A scheduler extender that only listens.
//!
//! The scheduler publishes neither the nodes that passed its filters nor the victims it chose, but
//! it shows both to an extender. This one answers every filter call with an error, so that nothing
//! is bound, and hands preemption candidates back unchanged.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::mem;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::wait::DEADLINE;

/// The error that the scheduler reports for a pod that fits.
pub(super) const REFUSAL: &str = "the recorder binds nothing";

/// What the scheduler has revealed about one pod.
#[derive(Default)]
pub(super) struct Heard {
    /// The nodes of the first call. Only our error makes a pod look past its nominated node.
    pub(super) feasible: BTreeSet<String>,
    /// The first preemption's candidates: `{<node>: {"Pods": [{"UID": <uid>}]}}`.
    pub(super) candidates: Option<Value>,
}

pub(super) struct Extender {
    address: SocketAddr,
    heard: Arc<Mutex<Heard>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Extender {
    /// Listens for calls about the pod with this UID.
    pub(super) fn start(uid: Value) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let (heard, stop) = (Arc::<Mutex<Heard>>::default(), Arc::<AtomicBool>::default());
        let (notes, stopped) = (heard.clone(), stop.clone());
        let thread = thread::spawn(move || {
            let streams = listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst));
            for stream in streams.flatten() {
                // A call that fails shows in the pod's condition, where the recorder rejects it.
                let _ = serve(&stream, &uid, &notes);
            }
        });
        Ok(Self { address, heard, stop, thread: Some(thread) })
    }

    /// The part of a KubeSchedulerConfiguration that points here.
    pub(super) fn config(&self) -> Value {
        json!({"extenders": [{
            "urlPrefix": format!("http://{}", self.address),
            "filterVerb": "filter",
            "preemptVerb": "preempt",
            "nodeCacheCapable": true,
            "httpTimeout": format!("{}s", DEADLINE.as_secs()),
        }]})
    }

    pub(super) fn take(&self) -> Heard {
        mem::take(&mut self.heard.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Extender {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        if let (Ok(_), Some(thread)) = (TcpStream::connect(self.address), self.thread.take()) {
            let _ = thread.join();
        }
    }
}

fn serve(mut stream: &TcpStream, uid: &Value, heard: &Mutex<Heard>) -> Result<()> {
    let call = read_body(stream)?;
    let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
    let ours = call["Pod"]["metadata"]["uid"] == *uid;
    let answer = if let Some(candidates) = call.get("NodeNameToMetaVictims") {
        if ours {
            heard.candidates.get_or_insert_with(|| candidates.clone());
        }
        json!({"NodeNameToMetaVictims": candidates})
    } else {
        if ours && heard.feasible.is_empty() {
            heard
                .feasible
                .extend(serde_json::from_value::<Vec<String>>(call["NodeNames"].clone())?);
        }
        json!({"Error": REFUSAL})
    };
    let response = format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{answer}");
    Ok(stream.write_all(response.as_bytes())?)
}

fn read_body(stream: &TcpStream) -> Result<Value> {
    stream.set_read_timeout(Some(DEADLINE))?;
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    loop {
        let mut line = String::new();
        ensure!(reader.read_line(&mut line)? > 0, "the request ends in its headers");
        if line.trim().is_empty() {
            return Ok(serde_json::from_reader(reader.take(length))?);
        }
        if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
            length = value.trim().parse()?;
        }
    }
}
