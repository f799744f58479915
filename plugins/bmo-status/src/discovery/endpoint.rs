//! The address of Ironic's API.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;
use unstuck_core::Name;

/// It keeps no credentials that the URL had, so it is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub is_secure: bool,
    /// Without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
    /// The path of the versioned API, which ends in `/v1/`.
    pub root: String,
}

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &str = "it is not a URL such as https://192.0.2.2:6385/v1/";
        let uri: Uri = text.trim().parse().map_err(|_| SHAPE)?;
        let is_secure = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(SHAPE),
        };
        let (authority, host) = uri.authority().zip(uri.host()).ok_or(SHAPE)?;
        let port = match authority.as_str().rsplit_once(host).map_or("", |(_, port)| port) {
            "" if is_secure => 443,
            "" => 80,
            _ => uri.port_u16().ok_or(SHAPE)?,
        };
        let path = uri.path().trim_end_matches('/');
        let root = format!("{}/v1/", path.strip_suffix("/v1").unwrap_or(path));
        let host = host.trim_matches(['[', ']']).to_owned();
        (!host.is_empty()).then_some(Self { is_secure, host, port, root }).ok_or(SHAPE)
    }
}

impl Endpoint {
    pub fn authority(&self) -> String {
        match self.host.contains(':') {
            true => format!("[{}]:{}", self.host, self.port),
            false => format!("{}:{}", self.host, self.port),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// The namespace and name, if the host is unmistakably a Service's.
    pub fn service(&self) -> Option<(Name, Name)> {
        match self.host.split('.').collect::<Vec<_>>()[..] {
            [name, namespace, "svc", ..] => Some((namespace.into(), name.into())),
            _ => None,
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_secure { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority(), self.root)
    }
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn every_spelling_leads_to_the_versioned_root_and_drops_credentials() {
        for (text, url) in [
            ("http://192.0.2.2:6385/v1/", "http://192.0.2.2:6385/v1/"),
            ("http://192.0.2.2:6385", "http://192.0.2.2:6385/v1/"),
            (
                "https://me:pw@ironic.example/baremetal/v1",
                "https://ironic.example:443/baremetal/v1/",
            ),
            ("https://[fd00::2]:6385/", "https://[fd00::2]:6385/v1/"),
        ] {
            assert_eq!(text.parse::<Endpoint>().unwrap().to_string(), url);
        }
        for text in ["", "192.0.2.2:6385", "ftp://a", "http://a:99999", "http://:1", "http://a b"] {
            assert!(text.parse::<Endpoint>().is_err(), "{text}");
        }
    }
}
