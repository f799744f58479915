//! Chooses the proxy as Go programs do.

use std::env;
use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use itertools::Itertools;
use kube::config::Cluster;
use unstuck_core::redact;

use crate::Error;

/// A cluster's `proxy-url` always applies. The environment's never applies to loopback.
pub(crate) fn for_server(server: &Uri, cluster: &Cluster) -> Result<Option<Uri>, Error> {
    choose(server, cluster.proxy_url.clone(), |name| env::var(name).ok())
}

fn choose(
    server: &Uri,
    configured: Option<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Error> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .iter()
            .find_map(|name| variable(name).filter(|v| !v.is_empty()))
    };
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let inherited = || {
        if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) {
            variable(name)
        } else {
            None
        }
    };
    let Some(proxy) = configured.or_else(inherited) else {
        return Ok(None);
    };
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    let is_known =
        |url: &Uri| matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
    url.parse().ok().filter(is_known).map(Some).ok_or_else(|| {
        let url = redact::address(&url);
        Error::Config(format!("the proxy {url:?} is not an http, https or socks5 URL"))
    })
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()) {
        return true;
    }
    // The matcher knows neither ports nor stars.
    let default_port = if server.scheme_str() == Some("https") { 443 } else { 80 };
    let port = format!(":{}", server.port_u16().unwrap_or(default_port));
    let mut entries = no_proxy.split(',').map(str::trim);
    if entries.clone().contains("*") {
        return true;
    }
    let entries = entries
        .by_ref()
        .map(|entry| entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['*', '[', ']']))
        .join(",");
    Matcher::builder().all("http://proxy").no(entries).build().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_rules_of_client_go() {
        for (server, configured, no_proxy, expected) in [
            ("https://api.example.com", None, "", Some("http://env:3128/")),
            ("http://api.example.com", None, "", None),
            ("https://127.0.0.2:6443", None, "", None),
            ("https://[::1]:6443", None, "", None),
            ("https://localhost", Some("socks5://own:1080"), "*", Some("socks5://own:1080/")),
            ("https://api.example.com", None, "other.org, example.com,", None),
            ("https://api.example.com", None, "*.example.com", None),
            ("https://api.example.com:6443", None, "example.com:6443", None),
            (
                "https://api.example.com",
                None,
                "example.com:6443,ample.com",
                Some("http://env:3128/"),
            ),
            ("https://192.0.2.7", None, "192.0.2.0/24", None),
            ("https://192.0.2.7", None, "*", None),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("env:3128".to_owned()),
                "NO_PROXY" => Some(no_proxy.to_owned()),
                _ => None,
            };
            let chosen =
                choose(&server.parse().unwrap(), configured.map(Into::into), variable).unwrap();
            assert_eq!(
                chosen.map(|url| url.to_string()).as_deref(),
                expected,
                "{server} {no_proxy}"
            );
        }
    }
}
