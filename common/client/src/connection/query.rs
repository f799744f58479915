//! The query parameters of lists and watches.

use unstuck_core::snapshot::Request;

/// How the pages of a list are asked for.
#[derive(Clone, Copy)]
pub(crate) struct Paging<'a> {
    pub size: u32,
    pub protobuf: bool,
    /// A version that the watch cache has reached, or nothing for a consistent read.
    pub not_before: &'a str,
}

/// A request's URL with its selectors, and those of `options` that are not empty.
pub(crate) fn url(request: &Request, options: &[(&str, &str)]) -> String {
    let selectors =
        [("fieldSelector", request.fields.as_str()), ("labelSelector", &request.labels)];
    let pairs = selectors.iter().chain(options).filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("{}?{query}", request.kind.path(request.namespace.as_ref()))
        .trim_end_matches('?')
        .to_owned()
}

/// The options of a read from the cache. With no version, they are empty.
pub(crate) fn not_older_than(version: &str) -> [(&str, &str); 2] {
    let rule = if version.is_empty() { "" } else { "NotOlderThan" };
    [("resourceVersion", version), ("resourceVersionMatch", rule)]
}
