//! Reads a list page by page into a table of compact objects.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Connection, Error};
use crate::snapshot::{Request, Table};

#[derive(Deserialize)]
struct Page<'a> {
    kind: String,
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMeta {
    r#continue: Option<String>,
}

impl Connection {
    /// The whole list or an error: a part of it is never returned.
    pub(crate) async fn list(&self, request: &Request) -> Result<Box<dyn Table>, Error> {
        let mut page_size = self.flags.chunk_size;
        for _ in 0..2 {
            match self.pages(request, page_size).await {
                // The server forgot the list's version before the last page. Fewer pages end sooner.
                Err(error) if error.code() == Some(410) => page_size = page_size.saturating_mul(4),
                outcome => return outcome,
            }
        }
        self.pages(request, 0).await
    }

    async fn pages(&self, request: &Request, page_size: u32) -> Result<Box<dyn Table>, Error> {
        let (path, label) = (path(request), request.kind.plural_name());
        let malformed = |problem| Error::Malformed {
            server: self.server.clone(),
            request: format!("GET {path}"),
            problem,
        };
        let (mut table, mut token) = ((request.kind.new_table)(), String::new());
        loop {
            let limit = if page_size == 0 { String::new() } else { page_size.to_string() };
            let query = [
                ("fieldSelector", &request.fields),
                ("labelSelector", &request.labels),
                ("limit", &limit),
                ("continue", &token),
            ];
            let query = query.into_iter().filter(|(_, value)| !value.is_empty());
            let query =
                form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            let body = self.get(format!("{path}?{query}").trim_end_matches('?')).await?;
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
            }
            self.progress.count(&label, items.len());
            token = page.metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok(table);
            }
        }
    }
}

fn path(Request { kind, namespace, .. }: &Request) -> String {
    let root =
        if kind.group.is_empty() { "/api".to_owned() } else { format!("/apis/{}", kind.group) };
    let scope = namespace.as_ref().map_or(String::new(), |namespace| {
        format!(
            "/namespaces/{}",
            form_urlencoded::byte_serialize(namespace.as_bytes()).collect::<String>()
        )
    });
    format!("{root}/{}{scope}/{}", kind.version, kind.plural)
}
