//! Downloads a list, in pages or as one stream, while another thread decodes what has come.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, header};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::task::{self, JoinHandle};
use unstuck_core::objects::{DecodeError, Table};
use unstuck_core::protobuf::{self, Batch, ListReader};
use unstuck_core::snapshot::{List, Request};

use super::cache;
use super::query::{self, Paging};
use crate::{Connection, Error};

const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";
/// How much of a stream is decoded at a time.
const BATCH: usize = 1 << 18;
/// A server that answers within this is on the same network, where gzip takes longer than it saves.
const LOCAL_LATENCY: Duration = Duration::from_millis(3);
/// A busy server on this machine takes longer, but less than one behind a tunnel that ends here.
const LOOPBACK_LATENCY: Duration = Duration::from_millis(15);
/// The largest page that is asked for unbidden. For each page, etcd counts all the keys that are left.
const LARGEST_PAGE: u32 = 4000;
/// Only after a page of fewer bytes is the next one larger.
const SMALL_PAGE_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
struct Page<'a> {
    kind: String,
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMeta {
    resource_version: Option<String>,
    r#continue: Option<String>,
}

enum Items {
    Protobuf(Batch),
    Json(Bytes, Vec<Range<usize>>),
}

impl Items {
    fn len(&self) -> usize {
        match self {
            Self::Protobuf(batch) => batch.items,
            Self::Json(_, items) => items.len(),
        }
    }

    fn decode(self, table: &mut Table) -> Result<(), DecodeError> {
        match self {
            Self::Protobuf(batch) => batch.decode(table),
            Self::Json(page, items) => items.into_iter().enumerate().try_for_each(|(index, at)| {
                let inserted = table.insert(&String::from_utf8_lossy(&page[at]));
                inserted.map_err(|error| DecodeError(format!("items[{index}]: {error}")))
            }),
        }
    }
}

/// One attempt at a list. Its table is dropped with it, so another attempt counts nothing twice.
struct Download<'a> {
    connection: &'a Connection,
    request: &'a Request,
    decoding: Option<JoinHandle<Result<Table, DecodeError>>>,
}

impl Download<'_> {
    fn malformed(&self, problem: impl ToString) -> Error {
        let Request { kind, namespace, .. } = self.request;
        Error::Malformed {
            server: self.connection.server.clone(),
            request: format!("GET {}", kind.path(namespace.as_ref())),
            problem: problem.to_string(),
        }
    }

    /// Waits for the items before these, so that a fast server cannot fill our memory.
    async fn decode(&mut self, items: Items) -> Result<(), Error> {
        let mut table = self.table().await?;
        self.connection.progress.count(&self.request.kind.plural_name(), items.len());
        self.decoding =
            Some(task::spawn_blocking(move || items.decode(&mut table).map(|()| table)));
        Ok(())
    }

    async fn decode_batch(&mut self, reader: &mut ListReader) -> Result<(), Error> {
        let batch = reader.batch().map_err(|error| self.malformed(error))?;
        self.decode(Items::Protobuf(batch)).await
    }

    async fn table(&mut self) -> Result<Table, Error> {
        let Some(decoding) = self.decoding.take() else {
            return Ok(Table::new(self.request.kind));
        };
        let decoded = decoding.await.map_err(|error| self.malformed(error))?;
        decoded.map_err(|error| self.malformed(error))
    }

    /// Gives the page's `resourceVersion` and `continue`.
    async fn page(&mut self, body: Bytes) -> Result<(String, String), Error> {
        let kind = self.request.kind;
        let tap = &self.connection.tap;
        if protobuf::is_protobuf(&body) && tap.is_none() {
            let mut reader = ListReader::new(kind);
            reader.push(&body);
            self.decode_batch(&mut reader).await?;
            return reader.finish().map_err(|error| self.malformed(error));
        }
        let page = serde_json::from_slice::<Page>(&body).ok();
        let Page { metadata, items, .. } = page
            .filter(|page| page.kind.ends_with("List"))
            .ok_or_else(|| self.malformed("it is not a Kubernetes list in JSON"))?;
        let places = items.into_iter().flatten().map(|item| {
            tap.iter().for_each(|tap| tap(kind, item.get()));
            let start = item.get().as_ptr().addr() - body.as_ptr().addr();
            start..start + item.get().len()
        });
        let items = Items::Json(body.clone(), places.collect());
        self.decode(items).await?;
        Ok((metadata.resource_version.unwrap_or_default(), metadata.r#continue.unwrap_or_default()))
    }
}

impl Connection {
    pub(crate) async fn pages(&self, request: &Request, paging: Paging<'_>) -> Result<List, Error> {
        let mut download = Download { connection: self, request, decoding: None };
        let mut size = paging.size;
        let mut token = String::new();
        loop {
            let limit = if size == 0 { String::new() } else { size.to_string() };
            let [version, rule] =
                query::not_older_than(if token.is_empty() { paging.not_before } else { "" });
            let url =
                query::url(request, &[("limit", &limit), ("continue", &token), version, rule]);
            let is_long = paging.protobuf || !token.is_empty();
            let body = self
                .send_with_retries(|| self.list_request(&url, paging.protobuf, is_long))
                .await?;
            let is_small = body.len() < SMALL_PAGE_BYTES;
            let (version, next) = download.page(body).await?;
            if next.is_empty() {
                return Ok(List { table: download.table().await?, version });
            }
            token = next;
            if self.flags.chunk_size == cache::DEFAULT_CHUNK_SIZE && size < LARGEST_PAGE && is_small
            {
                size *= 2;
            }
        }
    }

    /// One try at the whole list in protobuf, from the watch cache.
    pub(crate) async fn stream(&self, request: &Request, not_before: &str) -> Result<List, Error> {
        let mut download = Download { connection: self, request, decoding: None };
        let mut reader = ListReader::new(request.kind);
        let url = query::url(request, &query::not_older_than(not_before));
        let session = self.sessions.get(None, self.progress.as_ref()).await?;
        self.receive(&session, self.list_request(&url, true, true)?, async |bytes| {
            if reader.push(&bytes) >= BATCH {
                download.decode_batch(&mut reader).await?;
            }
            Ok(())
        })
        .await?;
        download.decode_batch(&mut reader).await?;
        match reader.finish().map_err(|error| download.malformed(error))? {
            (version, next) if next.is_empty() => {
                Ok(List { table: download.table().await?, version })
            }
            _ => Err(download.malformed("it is only the first page")),
        }
    }

    fn list_request(
        &self,
        url: &str,
        protobuf: bool,
        is_long: bool,
    ) -> Result<http::Request<Bytes>, Error> {
        let mut request = self.request(Method::GET, url, None)?;
        let headers = request.headers_mut();
        if protobuf {
            headers.insert(header::ACCEPT, HeaderValue::from_static(PROTOBUF_OR_JSON));
        }
        let is_local =
            ["://127.", "://localhost:", "://[::1]"].iter().any(|host| self.server.contains(host));
        let local_latency = if is_local { LOOPBACK_LATENCY } else { LOCAL_LATENCY };
        if is_long
            && self.min_latency.get() < local_latency
            && self.flags.disable_compression.is_none()
        {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        Ok(request)
    }
}
