//! Reads a list into a table of compact objects, by the cheapest way that is not stale.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use unstuck_core::objects::{Kind, Table};
use unstuck_core::snapshot::{List, Request};

use super::cache::Freshness;
use super::query::Paging;
use crate::retry::Retries;
use crate::{Connection, Error};

/// The objects that protobuf gives only in outline, as we keep their whole JSON.
const NEEDS_JSON: &str = "status.phase=Pending";

/// The metrics server is often down in a cluster that is stuck, and must not hold up the answer.
const METRICS_PROBE: Duration = Duration::from_secs(3);
const METRICS_LIST: Duration = Duration::from_secs(30);

/// What the lists for one answer have learnt, which spares the later ones some requests.
#[derive(Default)]
pub(crate) struct ListCache {
    pub(crate) caches: RefCell<HashMap<Kind, Freshness>>,
    /// What selective lists gave in JSON.
    whole: RefCell<Vec<Table>>,
}

impl Connection {
    /// The whole list or an error: a part of it is never returned.
    pub(crate) async fn list(&self, request: &Request, lists: &ListCache) -> Result<List, Error> {
        if request.kind.group == Kind::METRICS {
            self.get_once(&format!("/apis/{}", request.kind.api_version()), METRICS_PROBE).await?;
            return self.with_timeout(METRICS_LIST, self.list_at_version(request, lists)).await?;
        }
        self.at_served_version(request.kind, async |kind| {
            self.list_at_version(&Request { kind, ..request.clone() }, lists).await
        })
        .await
    }

    async fn list_at_version(&self, request: &Request, lists: &ListCache) -> Result<List, Error> {
        let has_protobuf = request.kind.has_protobuf;
        let cached =
            if has_protobuf { self.fresh_cache(request, &lists.caches).await? } else { None };
        let protobuf = has_protobuf && request.covers && self.tap.is_none();
        let not_before = cached.as_deref().unwrap_or_default();
        let paging = Paging { size: self.flags.chunk_size, protobuf, not_before };
        let mut list = match self.streamed(request, paging).await {
            Some(list) => list,
            None => self.paged(request, paging).await?,
        };
        if cached.is_some() {
            // Behind a load balancer, the next list may come from a cache that is further behind.
            lists.caches.borrow_mut().insert(request.kind, Freshness::At(list.version.clone()));
        }
        if has_protobuf && !request.covers {
            lists.whole.borrow_mut().push(list.table.fork());
        }
        lists.whole.borrow().iter().for_each(|whole| list.table.complete_from(whole));
        let fields = format!("{},{NEEDS_JSON}", request.fields);
        let whole = request.clone().with_fields(fields.trim_start_matches(','));
        let paging = Paging { protobuf: false, ..paging };
        if list.table.has_partial_objects() && cached.is_none() {
            // Any cache will do, as only objects at the very same version are taken from it.
            if let Ok(old) = self.pages(&whole, Paging { not_before: "0", ..paging }).await {
                list.table.complete_from(&old.table);
            }
        }
        if list.table.has_partial_objects() {
            let not_before = if cached.is_some() { &list.version } else { "" };
            let whole = self.paged(&whole, Paging { not_before, ..paging }).await?;
            list.table.merge(whole.table);
        }
        Ok(list)
    }

    /// One request, where the server can stream it from its cache. Pages make up for any failure,
    /// such as the server's limit of a minute on a slow link.
    async fn streamed(&self, request: &Request, paging: Paging<'_>) -> Option<List> {
        if !paging.protobuf || paging.not_before.is_empty() {
            return None;
        }
        let error = match self.stream(request, paging.not_before).await {
            Ok(list) => return Some(list),
            Err(error) => error,
        };
        self.log(&format!("reading in pages instead: {error}"));
        tokio::time::sleep(Retries::default().after(&error).unwrap_or_default()).await;
        None
    }

    async fn paged(&self, request: &Request, mut paging: Paging<'_>) -> Result<List, Error> {
        let mut larger = [paging.size.saturating_mul(4), 0].into_iter();
        loop {
            let error = match self.pages(request, paging).await {
                Ok(list) => return Ok(list),
                Err(error) => error,
            };
            match error.code() {
                Some(403) => return self.by_name(request).await.ok_or(error),
                // The server forgot the list's version before the last page. Fewer pages end sooner.
                Some(410) => paging.size = larger.next().ok_or(error)?,
                Some(504) if !paging.not_before.is_empty() => {}
                Some(406) if paging.protobuf => paging.protobuf = false,
                None if paging.protobuf && matches!(error, Error::Malformed { .. }) => {
                    paging.protobuf = false;
                }
                _ => return Err(error),
            }
            paging.not_before = "";
        }
    }

    /// A user who may not list a kind may still get the one object that a request names.
    async fn by_name(&self, request: &Request) -> Option<List> {
        let name = request.fields.strip_prefix("metadata.name=")?;
        let path = request.kind.path(request.namespace.as_ref());
        let mut table = Table::new(request.kind);
        match self.get(&format!("{path}/{name}")).await {
            Ok(body) => {
                let json = std::str::from_utf8(&body).ok()?;
                table.insert(json).ok()?;
                self.tap.iter().for_each(|tap| tap(request.kind, json));
            }
            Err(error)
                if error.code() == Some(404)
                    && (request.namespace.is_some() || !request.kind.namespaced) => {}
            Err(_) => return None,
        }
        Some(List { table, version: String::new() })
    }
}
