//! Builds the HTTP client for a configuration: its proxy, TLS, compression and credentials.
//!
//! kube's own builder takes no TLS settings but its own, which refuse certificates that kubectl
//! accepts.

use std::fmt::Display;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderValue, Request, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::AuthInfo;
use kube::{Client, Config};
use rustls::ClientConfig;
use secrecy::ExposeSecret;
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::Error;
use crate::config::kubeconfig;
use crate::tls::{self, Identity, ServerName, Trust};

/// TCP keepalive finds a dead connection that may rightly be silent, such as that of a followed log.
const KEEPALIVE_AFTER: Duration = Duration::from_secs(20);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 4;
/// Shorter than it takes to find a watch dead, so that the watch does not resume on an idle
/// connection that died with it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// A request with only a path goes to `config.cluster_url`.
pub(crate) fn client(config: &Config) -> Result<Client, Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_keepalive(Some(KEEPALIVE_AFTER));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
    let tls = Tls::new(config)?;
    let Some(proxy) = config.proxy_url.clone() else {
        return layered(config, tls.over(tcp));
    };
    let login = kubeconfig::login(&proxy);
    if proxy.scheme_str().is_some_and(|scheme| scheme.starts_with("socks5")) {
        let mut socks = SocksV5::new(proxy, tcp);
        if let Some((user, password)) = login {
            socks = socks.with_auth(user, password);
        }
        return layered(config, tls.over(socks));
    }
    let mut tunnel = Tunnel::new(proxy, Tls { name: None, ..tls.clone() }.over(tcp));
    if let Some((user, password)) = login {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
        tunnel = tunnel.with_auth(HeaderValue::try_from(basic).map_err(unusable)?);
    }
    layered(config, tls.over(tunnel))
}

/// The URL of a path on the server, which may have a prefix.
pub(crate) fn absolute(server: &Uri, path: &Uri) -> String {
    format!("{}{path}", server.to_string().trim_end_matches('/'))
}

fn layered(
    config: &Config,
    connector: impl Connect + Clone + Send + Sync + 'static,
) -> Result<Client, Error> {
    // kube would panic.
    let token = config.auth_info.token.as_ref().map(ExposeSecret::expose_secret);
    if token.is_some_and(|token| HeaderValue::try_from(token).is_err()) {
        return Err(unusable("the token holds a line break or another control character"));
    }
    let http = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(connector);
    let server = config.cluster_url.clone();
    let address = move |mut request: Request<Body>| {
        if request.uri().scheme().is_none()
            && let Ok(url) = absolute(&server, request.uri()).parse()
        {
            *request.uri_mut() = url;
        }
        request
    };
    let service = ServiceBuilder::new()
        .map_request(address)
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer().map_err(unusable)?)
        .layer(config.extra_headers_layer().map_err(unusable)?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

#[derive(Clone)]
struct Tls {
    settings: ClientConfig,
    /// The name to ask for and to verify, in place of the host's.
    name: Option<ServerName<'static>>,
}

impl Tls {
    fn new(config: &Config) -> Result<Self, Error> {
        let uses_tls = |url: &Uri| url.scheme_str() == Some("https");
        let is_used = uses_tls(&config.cluster_url) || config.proxy_url.iter().any(uses_tls);
        let trust = match &config.root_cert {
            _ if config.accept_invalid_certs => Trust::Any,
            Some(roots) => Trust::Authorities(roots.iter().cloned().map(Into::into).collect()),
            None if is_used => Trust::System,
            // Loading the system's authorities takes longer than a request.
            None => Trust::Authorities(Vec::new()),
        };
        let settings = tls::client_config(trust, Vec::new(), identity(&config.auth_info)?);
        let name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            settings: settings.map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => {
                    unusable("the client key does not belong to the client certificate")
                }
                rustls::Error::General(_) if config.auth_info.client_key.is_some() || config.auth_info.client_key_data.is_some() => unusable(
                    "the client key is none of RSA from 2,048 bits, ECDSA from P-256, and Ed25519",
                ),
                other => unusable(other),
            })?,
            name: name.map_err(|_| unusable("tls-server-name is not a host name"))?,
        })
    }

    fn over<C>(self, connector: C) -> HttpsConnector<C> {
        let mut https = HttpsConnectorBuilder::new().with_tls_config(self.settings).https_or_http();
        if let Some(name) = self.name {
            https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        https.enable_http1().wrap_connector(connector)
    }
}

fn identity(user: &AuthInfo) -> Result<Option<Identity>, Error> {
    let data = user.client_certificate_data.as_deref();
    let file = &user.client_certificate;
    let Some(pem) = kubeconfig::data_or_file("client-certificate", data, file)? else {
        return Ok(None);
    };
    let chain = tls::certificates(&pem);
    if chain.is_empty() {
        return Err(unusable("the client certificate holds no PEM certificate"));
    }
    let data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let pem = kubeconfig::data_or_file("client-key", data, &user.client_key)?
        .ok_or_else(|| unusable("the client certificate has no client-key"))?;
    let key = tls::private_key(&pem)
        .ok_or_else(|| unusable("the client key holds no unencrypted PEM private key"))?;
    Ok(Some(Identity { chain, key }))
}

fn unusable(problem: impl Display) -> Error {
    Error::Config(format!("cannot use the kubeconfig: {problem}"))
}
