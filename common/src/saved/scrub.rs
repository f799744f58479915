//! Takes the secrets out of an object.

use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;
use serde_json::{Map, Value};

use super::{Masks, Policy, addresses::url};
use crate::{
    objects::hosts,
    redact::{self, MASK},
    snapshot::Kind,
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Settings that are passed on to a driver, a probe or a proxy. No report reads them.
const OPAQUE: [&str; 7] = [
    "httpGet",
    "httpHeaders",
    "mountOptions",
    "options",
    "parameters",
    "proxyHeader",
    "volumeAttributes",
];

pub(super) fn object(kind: Kind, object: &mut Value, policy: &Policy, masks: &mut Masks) {
    (policy.trim)(kind, object, masks);
    let is_compared = (policy.compared)(kind, object);
    let mut scrubber = Scrubber { kind, policy, masks, is_compared };
    if let ("", Value::Object(fields)) = (kind.group, &mut *object) {
        scrubber.data(fields);
    }
    scrubber.walk(object);
    masks.in_value(object);
}

struct Scrubber<'a> {
    kind: Kind,
    policy: &'a Policy,
    masks: &'a mut Masks,
    is_compared: bool,
}

impl Scrubber<'_> {
    /// A value keeps its type, since a wrong one may be what a report is about.
    fn hide(&mut self, value: &mut Value) {
        match value {
            Value::String(text) if self.is_compared => *text = self.masks.of(text),
            Value::String(text) if !text.is_empty() => *text = MASK.into(),
            Value::Number(number) => *number = 0.into(),
            Value::Array(items) => items.clear(),
            Value::Object(fields) => fields.clear(),
            _ => {}
        }
    }

    fn data(&mut self, object: &mut Map<String, Value>) {
        for part in ["data", "stringData", "binaryData"] {
            let Some(Value::Object(entries)) = object.get_mut(part) else {
                object.remove(part);
                continue;
            };
            for (key, value) in entries {
                let text = value.as_str().unwrap_or_default();
                match (self.kind.name, part) {
                    ("ConfigMap", "data") if (self.policy.config)(key, text) => {}
                    ("ConfigMap", "data") => self.hide(value),
                    (_, "stringData") => {
                        *value = if is_blank(text.as_bytes()) { "" } else { MASK }.into()
                    }
                    _ if BASE64_STANDARD.decode(text).is_ok_and(|bytes| is_blank(&bytes)) => {
                        *value = "".into();
                    }
                    _ => *value = BASE64_STANDARD.encode(MASK).into(),
                }
            }
        }
    }

    fn walk(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    self.variable(item);
                    self.walk(item);
                }
            }
            Value::Object(fields) => {
                // A label may have any of these names, but its value is text.
                fields.retain(|key, field| field.is_string() || !OPAQUE.contains(&key.as_str()));
                if !self.is_compared {
                    self.arguments(fields);
                }
                for (key, field) in fields {
                    match (key.as_str(), field) {
                        ("metadata", Value::Object(metadata)) => self.metadata(metadata),
                        // That is the end of a log, or whatever the program chose to write.
                        ("terminated", Value::Object(ending)) => drop(ending.remove("message")),
                        ("command" | "args" | "script", field) if self.is_compared => {
                            self.script(field)
                        }
                        (_, field) => self.walk(field),
                    }
                }
            }
            _ => {}
        }
    }

    fn metadata(&mut self, metadata: &mut Map<String, Value>) {
        match metadata.get_mut("managedFields") {
            Some(Value::Array(entries)) if (self.policy.managers)(self.kind) => {
                for entry in entries.iter_mut().filter_map(Value::as_object_mut) {
                    entry.retain(|key, _| key == "manager" || key == "time");
                }
            }
            _ => drop(metadata.remove("managedFields")),
        }
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.remove(LAST_APPLIED);
            let hidden = annotations.iter_mut().filter(|(key, _)| !(self.policy.annotations)(key));
            hidden.collect_vec().into_iter().for_each(|(_, value)| self.hide(value));
        }
    }

    /// Any item of a list with a name and a value is taken for an env variable.
    fn variable(&mut self, item: &mut Value) {
        let Some(name) = item.get("name").map(|name| name.as_str().unwrap_or_default().to_owned())
        else {
            return;
        };
        let Some(value) = item.get_mut("value").filter(|_| !(self.policy.env)(&name)) else {
            return;
        };
        let text = value.as_str().filter(|_| self.policy.hosts).unwrap_or_default();
        let urls = hosts::in_setting(&name, text).map(|host| url(&host)).join(" ");
        if urls.is_empty() { self.hide(value) } else { *value = urls.into() }
    }

    fn script(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masks.in_script(text),
            Value::Array(words) => {
                let mut command = redact::Command::default();
                for word in words {
                    match word.as_str().and_then(|text| Some((text, command.next(text)?))) {
                        Some((text, kept)) => {
                            *word =
                                format!("{}{}", &text[..kept], self.masks.of(&text[kept..])).into()
                        }
                        None => self.script(word),
                    }
                }
            }
            other => self.walk(other),
        }
    }

    /// Rewrites the `command` and `args` of a container, a probe or a hook.
    fn arguments(&mut self, fields: &mut Map<String, Value>) {
        let mut all = Vec::new();
        for part in ["command", "args"] {
            if let Some(Value::Array(words)) = fields.get_mut(part) {
                let texts = words.iter().filter_map(Value::as_str).map(str::to_owned).collect_vec();
                *words = self.flags(&texts);
                all.extend(texts);
            }
        }
        let named = if self.policy.hosts { hosts::in_arguments(all.iter()) } else { Vec::new() };
        let words = named.iter().flat_map(|host| match host.setting.as_str() {
            "" => vec![url(host)],
            flag if flag.starts_with("--") => vec![flag.into(), url(host)],
            flag => vec![format!("{flag}={}", url(host))],
        });
        if !named.is_empty()
            && let Value::Array(args) = fields.entry("args").or_insert(Value::Array(Vec::new()))
        {
            args.extend(words.map(Value::from));
        }
    }

    fn flags(&mut self, words: &[String]) -> Vec<Value> {
        let (mut kept, mut words) = (Vec::new(), words.iter().peekable());
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((&**word, None), |(a, b)| (a, Some(b)));
            if !flag.starts_with('-')
                || flag.contains(char::is_whitespace)
                || !(self.policy.flags)(flag)
            {
                continue;
            }
            let shown =
                |value| if redact::is_sensitive(flag) { MASK.into() } else { redact::shell(value) };
            match attached {
                Some(value) => kept.push(format!("{flag}={}", shown(value))),
                None => {
                    kept.push(flag.into());
                    kept.extend(
                        words.next_if(|next| !next.starts_with('-')).map(|value| shown(value)),
                    );
                }
            }
        }
        kept.into_iter().map(Value::from).collect()
    }
}

/// The second is how a must-gather says it.
fn is_blank(value: &[u8]) -> bool {
    String::from_utf8_lossy(value).trim().is_empty() || value == b"0 bytes long"
}
