//! Builds the saved copy of an object from the fields that a report needs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use serde_json::{Map, Value};
use unstuck_core::objects::{Host, Kind, fields, hosts};
use unstuck_core::redact::{self, MASK};

use super::addresses::url;
use super::{Masks, Policy, messages};

impl Policy {
    /// What is saved of an object, or `None` if it cannot be decoded. Its messages are still whole.
    pub fn keep(&self, kind: Kind, original: &Value, masks: &mut Masks) -> Option<Value> {
        let mut kept = (kind.fields)(original).filter(Value::is_object)?;
        fields::copy((self.fields)(kind), original, &mut kept);
        // The items of a list lack these.
        kept["kind"] = kind.name.into();
        kept["apiVersion"] =
            original["apiVersion"].as_str().map_or(kind.api_version(), Into::into).into();
        let annotations = original["metadata"]["annotations"].as_object().into_iter().flatten();
        for (key, value) in annotations.filter(|(key, _)| (self.annotations)(key)) {
            kept["metadata"]["annotations"][key] = value.clone();
        }
        (self.adjust)(kind, original, &mut kept, masks);
        match (kind.group, kind.name) {
            ("", "Secret") => secret(&mut kept),
            ("", "ConfigMap") => config_map(&mut kept, self),
            _ => {}
        }
        walk(&mut kept, self, masks);
        Some(kept)
    }
}

/// Leaves the keys, and whether each value is blank.
fn secret(object: &mut Value) {
    for (part, mask) in [("data", BASE64_STANDARD.encode(MASK)), ("stringData", MASK.into())] {
        for (_, value) in object.get_mut(part).and_then(Value::as_object_mut).into_iter().flatten()
        {
            let text = value.as_str().unwrap_or_default();
            let bytes = if part == "data" { BASE64_STANDARD.decode(text) } else { Ok(text.into()) };
            // The second is how a must-gather says it.
            let is_blank =
                bytes.is_ok_and(|bytes| matches!(bytes.trim_ascii(), b"" | b"0 bytes long"));
            *value = if is_blank { "" } else { &mask }.into();
        }
    }
}

fn config_map(object: &mut Value, policy: &Policy) {
    let Some(Value::Object(entries)) = object.get_mut("data") else { return };
    entries.retain(|key, value| (policy.config)(key, value.as_str().unwrap_or_default()));
}

fn hosts_in(setting: &str, value: &str, policy: &Policy) -> Option<String> {
    let urls =
        policy.hosts.then(|| hosts::in_setting(setting, value).map(|host| url(&host)).join(" "));
    urls.filter(|urls| !urls.is_empty())
}

fn walk(value: &mut Value, policy: &Policy, masks: &mut Masks) {
    match value {
        Value::String(text) => masks.in_urls(text),
        Value::Array(items) => items.iter_mut().for_each(|item| walk(item, policy, masks)),
        Value::Object(fields) => {
            // A command can take its host from a variable, so this comes first.
            arguments(fields, policy);
            let variables = fields.get_mut("env").and_then(Value::as_array_mut);
            variables.into_iter().flatten().for_each(|entry| variable(entry, policy));
            for (key, field) in fields {
                if !messages::is_message(key, field) {
                    walk(field, policy, masks);
                }
            }
        }
        _ => {}
    }
}

fn variable(variable: &mut Value, policy: &Policy) {
    let name = variable["name"].as_str().unwrap_or_default().to_owned();
    match variable.get_mut("value") {
        Some(Value::String(text)) if text.is_empty() || redact::is_mask(text) => {}
        Some(Value::String(_)) if (policy.env)(&name) => {}
        Some(Value::String(text)) => *text = hosts_in(&name, text, policy).unwrap_or(MASK.into()),
        // A value keeps its type, since a wrong one may be what a report is about.
        Some(other) => *other = fields::emptied(other),
        None => {}
    }
}

/// Rewrites the `command` and `args` of a container.
fn arguments(fields: &mut Map<String, Value>, policy: &Policy) {
    let named = if policy.hosts { hosts_in_arguments(fields) } else { Vec::new() };
    for part in ["command", "args"] {
        if let Some(Value::Array(words)) = fields.get_mut(part) {
            let texts = words.iter().filter_map(Value::as_str).map(str::to_owned).collect_vec();
            *words = listed(&texts, policy).into_iter().map(Value::from).collect();
        }
    }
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

/// The hosts that a container names, but for those in its env.
fn hosts_in_arguments(container: &Map<String, Value>) -> Vec<Host> {
    let items = |field| container.get(field).and_then(Value::as_array).into_iter().flatten();
    let arguments = items("command").chain(items("args")).filter_map(Value::as_str).collect_vec();
    if arguments.is_empty() {
        return Vec::new();
    }
    let env = items("env")
        .map(|variable| ["name", "value"].map(|field| variable[field].as_str().unwrap_or_default()))
        .collect_vec();
    let mut found =
        env.iter().flat_map(|[name, value]| hosts::in_setting(name, value)).collect_vec();
    let in_env = found.len();
    let value_of =
        |wanted: &str| env.iter().find(|[name, _]| *name == wanted).map(|[_, value]| *value);
    hosts::add_from_arguments(&mut found, arguments.iter(), value_of);
    found.split_off(in_env)
}

/// The words that the policy lists, each flag with its value.
fn listed(words: &[String], policy: &Policy) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter().peekable();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if word.contains(char::is_whitespace) || !(policy.arguments)(name) {
            continue;
        }
        kept.push(word.clone());
        if word.starts_with('-') && name == word {
            kept.extend(words.next_if(|next| !next.starts_with('-')).cloned());
        }
    }
    kept
}
