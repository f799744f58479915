//! Decodes objects in batches, on other cores while they keep up and on this one otherwise.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, Mutex};
use std::thread;

use unstuck_core::Name;
use unstuck_core::objects::{Kind, Row, Table};
use unstuck_core::snapshot::Snapshot;

use crate::header::{self, Header};
use crate::problem::{Position, Problem};

const BATCH_BYTES: usize = 1 << 18;
/// One thread splits no faster than this many decode.
const MAX_THREADS: usize = 3;

#[derive(Default)]
struct Batch {
    json: Vec<u8>,
    /// Where each object ends.
    objects: Vec<(usize, Kind, Position)>,
}

/// The outcome of decoding a file.
#[derive(Default)]
pub(super) struct Staged {
    pub objects: Snapshot,
    /// The kind, namespace and name of each pod or node that was left out for having no status.
    pub without_status: Vec<(Kind, Name, Name)>,
}

enum Decoded {
    Object(Row),
    WithoutStatus { namespace: Name, name: Name },
}

type Rows = Result<Vec<(Kind, Decoded)>, Problem>;
type Job = (Batch, SyncSender<Rows>);

#[derive(Default)]
pub(super) struct Decoder {
    batch: Batch,
    own: Worker,
    /// Started by the first full batch.
    threads: Option<SyncSender<Job>>,
    /// In the order of the file, so that the last copy of an object wins and the first error is told.
    pending: VecDeque<Receiver<Rows>>,
}

impl Decoder {
    pub(super) fn push(
        &mut self,
        kind: Kind,
        position: Position,
        json: &[u8],
        into: &mut Staged,
    ) -> Result<(), Problem> {
        self.batch.json.extend_from_slice(json);
        self.batch.objects.push((self.batch.json.len(), kind, position));
        if self.batch.json.len() < BATCH_BYTES {
            return Ok(());
        }
        let next = Batch { json: Vec::with_capacity(BATCH_BYTES * 5 / 4), objects: Vec::new() };
        let batch = std::mem::replace(&mut self.batch, next);
        let (reply, rows) = mpsc::sync_channel(1);
        self.pending.push_back(rows);
        let threads = self.threads.get_or_insert_with(start);
        if let Err(TrySendError::Full(job) | TrySendError::Disconnected(job)) =
            threads.try_send((batch, reply))
        {
            self.own.serve(job);
        }
        while let Some(Ok(rows)) = self.pending.front().map(Receiver::try_recv) {
            self.pending.pop_front();
            store(rows, into).inspect_err(|_| self.pending.clear())?;
        }
        Ok(())
    }

    /// Stores all that was pushed.
    pub(super) fn flush(&mut self, into: &mut Staged) -> Result<(), Problem> {
        let last = self.own.decode(&std::mem::take(&mut self.batch));
        for rows in std::mem::take(&mut self.pending) {
            let lost = |_| std::io::Error::other("a thread that decodes objects has failed");
            store(rows.recv().map_err(lost)?, into)?;
        }
        store(last, into)
    }
}

fn store(rows: Rows, into: &mut Staged) -> Result<(), Problem> {
    for (kind, decoded) in rows? {
        match decoded {
            Decoded::Object(row) => into.objects.table(kind).put(row),
            Decoded::WithoutStatus { namespace, name } => {
                into.without_status.push((kind, namespace, name));
            }
        }
    }
    Ok(())
}

/// Where no thread starts, the channel is closed and every batch is decoded by the caller.
fn start() -> SyncSender<Job> {
    let count = thread::available_parallelism().map_or(0, |cores| cores.get() - 1).min(MAX_THREADS);
    let (jobs, queue) = mpsc::sync_channel(4 * count);
    let queue = Arc::new(Mutex::new(queue));
    for _ in 0..count {
        let queue = queue.clone();
        let _ = thread::Builder::new().spawn(move || {
            let mut worker = Worker::default();
            let next = || queue.lock().ok()?.recv().ok();
            while let Some(job) = next() {
                worker.serve(job);
            }
        });
    }
    jobs
}

#[derive(Default)]
struct Worker {
    /// They store nothing, and only let the objects of one thread share their parts.
    tables: HashMap<Kind, Table>,
}

impl Worker {
    fn serve(&mut self, (batch, reply): Job) {
        // After an error, nobody waits for the later batches.
        let _ = reply.send(self.decode(&batch));
    }

    fn decode(&mut self, batch: &Batch) -> Rows {
        let mut rows = Vec::with_capacity(batch.objects.len());
        let mut start = 0;
        for &(end, kind, position) in &batch.objects {
            let json = &as_text(&batch.json[std::mem::replace(&mut start, end)..end]);

            match self.table(kind).decode(json) {
                Ok(_) if has_lost_status(kind, json.as_bytes()) => {
                    let header = Header::parse(json.as_bytes(), true);
                    let namespace = header.namespace_as(kind);
                    rows.push((kind, Decoded::WithoutStatus { namespace, name: header.name }));
                }
                Ok(row) => rows.push((kind, Decoded::Object(row))),
                Err(error) => {
                    let Header { namespace, name, .. } = Header::parse(json.as_bytes(), true);
                    let slash = if namespace.is_empty() { "" } else { "/" };
                    let object = format!("{} {namespace}{slash}{name}", kind.name);
                    return Err(position.error(format!("{}: {error}", object.trim_end())));
                }
            }
        }
        Ok(rows)
    }

    fn table(&mut self, kind: Kind) -> &mut Table {
        self.tables.entry(kind).or_insert_with(|| Table::new(kind))
    }
}

/// The API server gives every pod and node a status. Without one it is a manifest, or has been
/// through a tool such as `kubectl neat`, and does not show the state of the cluster.
fn has_lost_status(kind: Kind, json: &[u8]) -> bool {
    (kind.is_core("Pod") || kind.is_core("Node"))
        && header::field(json, &["\"status\""])
            .is_none_or(|status| header::fields(status).next().is_none())
}

/// As the API server does, this replaces bytes that are not UTF-8.
pub(super) fn as_text(json: &[u8]) -> Cow<'_, str> {
    // The strict check is the faster one by far.
    std::str::from_utf8(json).map_or_else(|_| String::from_utf8_lossy(json), Cow::from)
}
