//! Keeps the hosts that lead to a Service of the cluster, and masks the others.
//!
//! What was taken for a host may be a password, as in `admin:1234`. Only when all objects have come
//! can it be told whether a report could rest on it.

use std::{
    collections::{HashMap, HashSet},
    io::{self, Write},
};

use memchr::memmem;
use serde_json::Value;

use crate::{objects::Host, snapshot::Kind};

const SCHEME: &str = "host://";

/// A form in which a host is found again, whatever its setting is called.
pub(super) fn url(host: &Host) -> String {
    format!("{SCHEME}{}{}", host.name, host.port.map_or(String::new(), |port| format!(":{port}")))
}

#[derive(Default)]
pub(super) struct Addresses {
    /// Each by its name, and by its name and namespace.
    services: HashSet<String>,
    routed: HashSet<String>,
    /// Stand-ins are numbered, since reports depend on which hosts and ports are equal.
    masked: HashMap<String, usize>,
    ports: HashMap<String, usize>,
}

impl Addresses {
    pub(super) fn learn(&mut self, kind: Kind, object: &Value) {
        match kind.name {
            "Service" => {
                let [name, namespace] = ["name", "namespace"]
                    .map(|field| object["metadata"][field].as_str().unwrap_or("default"));
                self.services.extend([name.to_owned(), format!("{name}.{namespace}")]);
            }
            "Ingress" => {
                let rules = object["spec"]["rules"].as_array().into_iter().flatten();
                self.routed.extend(rules.filter_map(|rule| rule["host"].as_str().map(Into::into)));
            }
            _ => {}
        }
    }

    /// Writes the JSON of an object in which [`url`] has spelled the hosts.
    pub(super) fn write(&mut self, json: &[u8], into: &mut impl Write) -> io::Result<()> {
        let mut written = 0;
        for mark in memmem::find_iter(json, SCHEME) {
            if !matches!(json[..mark], [.., b'"' | b' ' | b'=']) {
                continue;
            }
            let start = mark + SCHEME.len();
            let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b".-:".contains(byte);
            let end = start + json[start..].iter().take_while(is_part).count();
            let shown = self.shown(&String::from_utf8_lossy(&json[start..end]));
            into.write_all(&json[written..start])?;
            into.write_all(shown.as_bytes())?;
            written = end;
        }
        into.write_all(&json[written..])
    }

    fn shown(&mut self, address: &str) -> String {
        let (name, port) = address.split_once(':').unwrap_or((address, ""));
        let port = match port {
            "" => String::new(),
            port => format!(":{}", number(&mut self.ports, port) - 1),
        };
        // The name of one of a Service's pods has one more label in front.
        let short = name.strip_suffix(".svc").or(name.split(".svc.").next()).unwrap_or(name);
        let mut names = short.split_once('.').map(|(_, rest)| rest).into_iter().chain([short]);
        if self.routed.contains(name) || names.any(|name| self.services.contains(name)) {
            return format!("{name}{port}");
        }
        let zone = match name {
            _ if name.contains(".svc") => ".masked.svc",
            _ if name.contains('.') => ".masked.invalid",
            _ => "",
        };
        format!("masked-{}{zone}{port}", number(&mut self.masked, name))
    }
}

fn number(known: &mut HashMap<String, usize>, text: &str) -> usize {
    let next = known.len() + 1;
    *known.entry(text.to_owned()).or_insert(next)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::{Object, Pod};

    #[test]
    fn only_what_leads_to_a_service_stays() {
        let (mut addresses, kind) = (Addresses::default(), |name| Kind { name, ..Pod::KIND });
        addresses.learn(kind("Service"), &json!({"metadata": {"name": "db", "namespace": "shop"}}));
        addresses.learn(kind("Ingress"), &json!({"spec": {"rules": [{"host": "ci.example.com"}]}}));
        let json = r#"["host://db:5432 host://db-0.db.shop:5432","-a=host://ci.example.com","host://me:1234","host://db.secret host://a.b.svc host://me","localhost://a"]"#;
        let mut written = Vec::new();
        addresses.write(json.as_bytes(), &mut written).unwrap();
        assert_eq!(
            String::from_utf8(written).unwrap(),
            r#"["host://db:0 host://db-0.db.shop:0","-a=host://ci.example.com","host://masked-1:1","host://masked-2.masked.invalid host://masked-3.masked.svc host://masked-1","localhost://a"]"#
        );
    }
}
