//! Reads a list page by page into a table of compact objects.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Connection, Error};
use crate::snapshot::{List, Request};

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

impl Connection {
    /// The whole list or an error: a part of it is never returned.
    pub(crate) async fn list(&self, request: &Request) -> Result<List, Error> {
        let mut page_size = self.flags.chunk_size;
        for _ in 0..2 {
            match self.pages(request, page_size).await {
                // The server forgot the list's version before the last page. Fewer pages end sooner.
                Err(error) if error.code() == Some(410) => page_size = page_size.saturating_mul(4),
                Err(error) if error.code() == Some(403) => {
                    return self.by_name(request).await.ok_or(error);
                }
                outcome => return outcome,
            }
        }
        self.pages(request, 0).await
    }

    /// A user who may not list a kind may still get the one object that a request names.
    async fn by_name(&self, request: &Request) -> Option<List> {
        let name = request.fields.strip_prefix("metadata.name=")?;
        let path = request.kind.path(request.namespace.as_ref());
        let mut table = (request.kind.new_table)();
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

    async fn pages(&self, request: &Request, page_size: u32) -> Result<List, Error> {
        let (path, label) =
            (request.kind.path(request.namespace.as_ref()), request.kind.plural_name());
        let malformed = |problem| Error::Malformed {
            server: self.server.clone(),
            request: format!("GET {path}"),
            problem,
        };
        let (mut table, mut token) = ((request.kind.new_table)(), String::new());
        loop {
            let limit = if page_size == 0 { String::new() } else { page_size.to_string() };
            let body = self.get(&url(request, &[("limit", &limit), ("continue", &token)])).await?;
            let page = serde_json::from_slice::<Page>(&body)
                .ok()
                .filter(|page| page.kind.ends_with("List"));
            let page =
                page.ok_or_else(|| malformed("it is not a Kubernetes list in JSON".into()))?;
            let items = page.items.unwrap_or_default();
            for (index, item) in items.iter().enumerate() {
                table
                    .insert(item.get())
                    .map_err(|error| malformed(format!("items[{index}]: {error}")))?;
                self.tap.iter().for_each(|tap| tap(request.kind, item.get()));
            }
            self.progress.count(&label, items.len());
            token = page.metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(List {
                    table,
                    version: page.metadata.resource_version.unwrap_or_default(),
                });
            }
        }
    }
}

/// A request's URL with its selectors, and those of `options` that are not empty.
pub(super) fn url(request: &Request, options: &[(&str, &str)]) -> String {
    let selectors =
        [("fieldSelector", request.fields.as_str()), ("labelSelector", &request.labels)];
    let pairs = selectors.iter().chain(options).filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("{}?{query}", request.kind.path(request.namespace.as_ref()))
        .trim_end_matches('?')
        .to_owned()
}
