//! Builders for the JSON of Kubernetes objects, and the API paths that such JSON implies.

use serde_json::{Value, json};

/// The label that holds a node's name.
pub const HOST: &str = "kubernetes.io/hostname";
/// The label that holds a node's zone.
pub const ZONE: &str = "topology.kubernetes.io/zone";

/// Adjusting built JSON.
pub trait Edit: Sized {
    /// Merges `more` in: objects key by key, anything else by replacement.
    fn merge(&mut self, more: Value);

    /// Appends to a list, which is created if this value is null.
    fn push(&mut self, element: Value);

    /// [`merge`](Self::merge), for chaining.
    #[must_use]
    fn with(mut self, more: Value) -> Self {
        self.merge(more);
        self
    }
}

impl Edit for Value {
    fn merge(&mut self, more: Value) {
        match (self, more) {
            (Value::Object(fields), Value::Object(more)) => {
                for (key, value) in more {
                    fields.entry(key).or_insert(Value::Null).merge(value);
                }
            }
            (this, more) => *this = more,
        }
    }

    fn push(&mut self, element: Value) {
        match self {
            Value::Array(elements) => elements.push(element),
            Value::Null => *self = json!([element]),
            other => panic!("cannot append to {other}"),
        }
    }
}

/// Any object. `namespace` is empty for a cluster-scoped kind.
pub fn item(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let mut item = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        item["metadata"]["namespace"] = json!(namespace);
    }
    item
}

pub fn namespace(name: &str) -> Value {
    item("v1", "Namespace", "", name)
}

/// A container with requests such as `[("cpu", "100m")]`.
pub fn container(name: &str, requests: &[(&str, &str)]) -> Value {
    let requests: Value = requests.iter().copied().collect();
    json!({"name": name, "image": "example.com/app:1", "resources": {"requests": requests}})
}

/// An unbound pod with one container, `app`.
pub fn pod(namespace: &str, name: &str, requests: &[(&str, &str)]) -> Value {
    item("v1", "Pod", namespace, name)
        .with(json!({"spec": {"containers": [container("app", requests)]}}))
}

/// A Ready node with room for 110 pods.
pub fn node(name: &str, cpu: &str, memory: &str) -> Value {
    let size = json!({"cpu": cpu, "memory": memory, "pods": "110"});
    item("v1", "Node", "", name).with(json!({
        "metadata": {"labels": {HOST: name}},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": format!("v{}", crate::assets::DEFAULT_VERSION)},
        },
    }))
}

/// One requirement of a selector. `values` is empty for `Exists` and `DoesNotExist`.
pub fn requirement(key: &str, operator: &str, values: &[&str]) -> Value {
    let mut requirement = json!({"key": key, "operator": operator});
    if !values.is_empty() {
        requirement["values"] = json!(values);
    }
    requirement
}

/// An object's name, or the empty string.
pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// The entry of `status.conditions` that has this type.
pub fn condition<'a>(object: &'a Value, of_type: &str) -> Option<&'a Value> {
    object["status"]["conditions"].as_array()?.iter().find(|entry| entry["type"] == of_type)
}

/// The path of the collection that an object belongs in.
pub fn collection(object: &Value) -> String {
    let root = match object["apiVersion"].as_str().unwrap_or_default() {
        "v1" => "/api/v1".to_owned(),
        version => format!("/apis/{version}"),
    };
    let plural = plural(object["kind"].as_str().unwrap_or_default());
    match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{root}/namespaces/{namespace}/{plural}"),
        None => format!("{root}/{plural}"),
    }
}

/// The path of an object.
pub fn location(object: &Value) -> String {
    format!("{}/{}", collection(object), name(object))
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if kind.ends_with("ss") => format!("{kind}es"),
        _ if kind.ends_with('s') => kind,
        _ => format!("{kind}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_group_scope_and_plural() {
        for (version, kind, namespace, expected) in [
            ("v1", "Pod", "shop", "/api/v1/namespaces/shop/pods/x"),
            ("v1", "Endpoints", "shop", "/api/v1/namespaces/shop/endpoints/x"),
            ("a.io/v1", "StorageClass", "", "/apis/a.io/v1/storageclasses/x"),
            ("a.io/v1", "NetworkPolicy", "", "/apis/a.io/v1/networkpolicies/x"),
            ("a.io/v1", "Gateway", "", "/apis/a.io/v1/gateways/x"),
        ] {
            assert_eq!(location(&item(version, kind, namespace, "x")), expected);
        }
    }

    #[test]
    fn merging_joins_objects_and_replaces_lists() {
        let merged = json!({"a": {"b": 1}, "c": [1]}).with(json!({"a": {"d": 2}, "c": [2]}));
        assert_eq!(merged, json!({"a": {"b": 1, "d": 2}, "c": [2]}));
    }
}
