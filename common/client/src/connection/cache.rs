//! Finds out whether the server's watch cache may answer a large list.
//!
//! The cache is several times cheaper than etcd, but it can lag. So a tiny consistent read gives the
//! current version, and the cache is used only once it has reached that.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Deserialize;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::Request;

use super::query::{self, not_older_than};
use crate::{Connection, Error};

/// The first release that sends a list while it encodes it. An older one would hold it all in memory.
const FIRST_STREAMING_RELEASE: (u32, u32) = (1, 33);
/// Any other `--chunk-size` is a wish for pages.
pub(crate) const DEFAULT_CHUNK_SIZE: u32 = 500;
/// The server asks etcd for its progress every 100 ms. An etcd before 3.4.31 or 3.5.13 is not asked,
/// and then a cache learns the version only from the next change to its kind, which may never come.
const CATCH_UP: Duration = Duration::from_millis(250);
/// The longer the list, and the busier the server, the more a wait for the cache is worth.
const CATCH_UP_PER_OBJECT: Duration = Duration::from_micros(5);

#[derive(Clone)]
pub(crate) enum Freshness {
    /// The cache has reached this version, which was current when the reading began.
    At(String),
    Behind,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Probe {
    metadata: ProbeMeta,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProbeMeta {
    resource_version: String,
    remaining_item_count: u64,
}

impl Connection {
    /// The version to ask the cache for, or `None` for a consistent read.
    pub(crate) async fn fresh_cache(
        &self,
        request: &Request,
        caches: &RefCell<HashMap<Kind, Freshness>>,
    ) -> Result<Option<String>, Error> {
        if self.release.get().is_none_or(|release| release < FIRST_STREAMING_RELEASE)
            || self.flags.chunk_size != DEFAULT_CHUNK_SIZE
        {
            return Ok(None);
        }
        let known = caches.borrow().get(&request.kind).cloned();
        let is_one_key = request.fields.starts_with("metadata.name=")
            && request.namespace.is_some() == request.kind.namespaced;
        let freshness = match known {
            None if !is_one_key => self.probe(request).await?,
            known => known,
        };
        caches.borrow_mut().extend(freshness.clone().map(|it| (request.kind, it)));
        Ok(match freshness {
            Some(Freshness::At(version)) => Some(version),
            _ => None,
        })
    }

    /// `None` is a list too small to bother, or a refusal that the list itself will report.
    async fn probe(&self, request: &Request) -> Result<Option<Freshness>, Error> {
        let kind = request.kind;
        let started = Instant::now();
        let all = Request::list_kind(kind, request.namespace.as_ref());
        let first = match self.get(&query::url(&all, &[("limit", "1")])).await {
            Err(error) if matches!(error.code(), Some(400..429)) => return Ok(None),
            first => first?,
        };
        let ProbeMeta { resource_version: version, remaining_item_count } =
            serde_json::from_slice::<Probe>(&first).unwrap_or_default().metadata;
        if remaining_item_count < DEFAULT_CHUNK_SIZE.into() || version.is_empty() {
            return Ok(None);
        }
        let namespace = request.namespace.clone().unwrap_or("default".into());
        let one_key = Request::list_kind(kind, Some(&namespace)).with_fields("metadata.name=0");
        let url = query::url(&one_key, &not_older_than(&version));
        let size = remaining_item_count.min(500_000) as u32;
        let idle_timeout = CATCH_UP + CATCH_UP_PER_OBJECT * size + started.elapsed() * 4;
        let caught_up = self.with_timeout(idle_timeout, self.get(&url)).await;
        Ok(Some(match caught_up {
            Ok(Ok(_)) => Freshness::At(version),
            _ => {
                self.log(&format!("the watch cache of {} is not known to be current", kind.plural));
                Freshness::Behind
            }
        }))
    }
}

/// The major and minor number of a `gitVersion`.
pub(crate) fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
