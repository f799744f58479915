//! Writes objects to etcd, behind the API server's back and without its validation.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use ureq::Agent;

use crate::objects::location;
use crate::{ControlPlane, wait_within};

/// etcd's limits for one transaction, with a margin.
const MOST_WRITES: usize = 128;
const MOST_BYTES: usize = 1_000_000;
const CATCH_UP: Duration = Duration::from_secs(900);

pub struct Store<'a> {
    plane: &'a ControlPlane,
    agent: Agent,
    writes: Vec<String>,
    bytes: usize,
    /// The API path of the last object of each resource.
    last: BTreeMap<String, String>,
}

impl<'a> Store<'a> {
    pub fn new(plane: &'a ControlPlane) -> Self {
        let agent = Agent::config_builder().proxy(None).build().into();
        Self { plane, agent, writes: Vec::new(), bytes: 0, last: BTreeMap::new() }
    }

    /// Stores an object of a built-in kind as it is, but for its `resourceVersion`.
    pub fn put(&mut self, object: &Value) -> Result<()> {
        self.put_encoded(&location(object), object.to_string().as_bytes())
    }

    /// `path` is the object's in the API.
    pub(super) fn put_encoded(&mut self, path: &str, object: &[u8]) -> Result<()> {
        let parts: Vec<_> = path.split_once("/v1/").unwrap_or_default().1.split('/').collect();
        let (resource, name) = match parts[..] {
            ["namespaces", namespace, resource, name] => (resource, format!("{namespace}/{name}")),
            [resource, name] => (resource, name.to_owned()),
            _ => anyhow::bail!("{path} is not the path of an object"),
        };
        let folder = match resource {
            "nodes" => "minions",
            "services" => "services/specs",
            other => other,
        };
        let (key, value) =
            (STANDARD.encode(format!("/registry/{folder}/{name}")), STANDARD.encode(object));
        self.writes.push(format!(r#"{{"requestPut":{{"key":"{key}","value":"{value}"}}}}"#));
        self.bytes += object.len();
        self.last.insert(resource.to_owned(), path.to_owned());
        if self.writes.len() >= MOST_WRITES || self.bytes >= MOST_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let body = format!(r#"{{"success":[{}]}}"#, std::mem::take(&mut self.writes).join(","));
        self.bytes = 0;
        let url = format!("{}/v3/kv/txn", self.plane.etcd());
        self.agent.post(url).send(body)?.body_mut().read_to_vec()?;
        Ok(())
    }

    /// Writes what is left, and waits until the API server's caches have it.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.last.values().try_for_each(|path| {
            let cached = format!("{path}?resourceVersion=0");
            wait_within(CATCH_UP, path, || self.plane.find(&cached)).map(drop)
        })
    }
}
