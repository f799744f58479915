//! An object as the API server stores it, with blanks to fill in.

use std::io::Read;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Store, protobuf};
use crate::objects::{self, location};
use crate::{ControlPlane, wait_for};

/// A blank is filled with as many digits as it has characters, so that no length in the protobuf
/// changes. These are the blanks, in the order of [`Numbers::all`]. The last can stand in a quantity.
const BLANKS: [&str; 8] = ["qqspc", "qqapp", "qqpod", "qqnod", "qqzon", "qqpol", "qqpal", "77777"];

#[derive(Clone, Copy, Default)]
pub(super) struct Numbers {
    pub space: usize,
    pub app: usize,
    pub pod: usize,
    /// It also decides the zone and the pool.
    pub node: usize,
    /// Another app, which a rule refers to.
    pub pal: usize,
    pub millicores: usize,
}

impl Numbers {
    fn all(self) -> [usize; 8] {
        let Self { space, app, pod, node, pal, millicores } = self;
        [space, app, pod, node, node % 3, node % 20, pal, millicores]
    }
}

/// Bytes, and where each blank is in them.
struct Form(Vec<u8>, Vec<(usize, usize)>);

impl Form {
    fn new(bytes: Vec<u8>) -> Self {
        let blank = |word: &[u8]| BLANKS.iter().position(|blank| blank.as_bytes() == word);
        let places = bytes.windows(5).enumerate().filter_map(|(at, word)| Some((at, blank(word)?)));
        let places = places.collect();
        Self(bytes, places)
    }

    fn filled(&self, digits: &[String]) -> Vec<u8> {
        let mut bytes = self.0.clone();
        for &(at, blank) in &self.1 {
            bytes[at..at + 5].copy_from_slice(digits[blank].as_bytes());
        }
        bytes
    }
}

pub(super) struct Model {
    path: Form,
    stored: Form,
}

/// A uid that differs with the sort of object and with two blanks.
pub(super) fn uid(sort: u8, one: &str, other: &str) -> String {
    format!("{sort:08x}-5c1e-4d2a-9b3f-0a{one}{other}")
}

impl Model {
    /// Has the server create the object and set its status, and deletes it again. The copies get
    /// the `metadata.uid` that it states.
    pub(super) fn new(plane: &ControlPlane, object: &Value) -> Result<Self> {
        if let Some(namespace) = object["metadata"]["namespace"].as_str()
            && plane.find(&format!("/api/v1/namespaces/{namespace}"))?.is_none()
        {
            plane.create(&objects::namespace(namespace))?;
        }
        if object["spec"]["priorityClassName"].is_string() {
            let path = format!("{}?dryRun=All", objects::collection(object));
            let is_unknown =
                |error: anyhow::Error| format!("{error:#}").contains("no PriorityClass");
            wait_for("admission to know the class", || {
                Ok((!plane.call("POST", &path, Some(object)).is_err_and(is_unknown)).then_some(()))
            })?;
        }
        let (mut fresh, path) = (object.clone(), location(object));
        let wanted = fresh["metadata"]["uid"].take();
        let created = plane.create(&fresh)?;
        let mut stored = Vec::new();
        protobuf(plane, &path)?.read_to_end(&mut stored)?;
        let at_once = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        plane.call("DELETE", &path, Some(&at_once))?;

        let given = created["metadata"]["uid"].as_str().context("the server gave no uid")?;
        let at = stored.windows(given.len()).position(|word| word == given.as_bytes());
        let (at, wanted) = at.zip(wanted.as_str()).with_context(|| format!("{path} has no uid"))?;
        stored[at..at + given.len()].copy_from_slice(wanted.as_bytes());
        Ok(Self { path: Form::new(path.into()), stored: Form::new(stored) })
    }

    pub(super) fn copy(&self, numbers: Numbers, store: &mut Store) -> Result<()> {
        let digits = numbers.all().map(|number| format!("{number:05}"));
        let path = String::from_utf8(self.path.filled(&digits))?;
        store.put_encoded(&path, &self.stored.filled(&digits))
    }
}
