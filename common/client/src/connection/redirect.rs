//! Follows redirects. Credentials and writes never leave the server's own scheme, host and port.

use bytes::Bytes;
use fluent_uri::UriRef;
use http::{Method, Request, Response, StatusCode, Uri, header};
use kube::Client;
use kube::client::Body;

use crate::auth::Session;
use crate::{Connection, Error, transport};

/// As in Go's HTTP client.
const MAX_REDIRECTS: usize = 10;

impl Connection {
    /// Sends a request, and gives the first answer that is no redirect.
    pub(crate) async fn send(
        &self,
        session: &Session,
        mut request: Request<Bytes>,
    ) -> Result<Response<Body>, Error> {
        let server_url = self.sessions.server();
        let asked = request.uri().path().to_owned();
        let method = request.method().clone();
        let failed = |problem: String| Error::Redirect {
            server: self.server.clone(),
            request: format!("{method} {asked}"),
            problem,
        };
        let mut url = transport::absolute(server_url, request.uri());
        // Once a request has left the server, no later redirect gets it the credentials back.
        let mut client = session.client.clone();
        let mut other_host = None::<String>;
        for _ in 0..=MAX_REDIRECTS {
            let sending = client.send(request.clone().map(Body::from));
            let answer =
                self.with_timeout(self.idle_timeout(), sending).await?.map_err(|error| {
                    let host = other_host.as_ref().unwrap_or(&self.server);
                    Error::transport(host, &error, self.reached.get())
                })?;
            let status = answer.status();
            let Some(location) = location(&answer) else {
                return match other_host {
                    Some(_) if status == StatusCode::NOT_FOUND && self.has_api(&client).await => {
                        Ok(answer)
                    }
                    // Its 403 or 404 says nothing about the user's rights, or about the cluster.
                    Some(host) if status.is_client_error() => Err(failed(format!(
                        "to {host}, which answered {status}; credentials are not sent to another host, so if that is the cluster, make it the kubeconfig's server"
                    ))),
                    _ => Ok(answer),
                };
            };
            let next = resolve(&url, location)
                .ok_or_else(|| failed("to a location that is not an http or https URL".into()))?;
            let has_left = other_host.is_some() || origin(&next) != origin(server_url);
            // Go would repeat a write as a GET after these, and report that it succeeded.
            let drops_body =
                !matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            if method != Method::GET && (has_left || drops_body) {
                return Err(failed(format!(
                    "to {} with {status}; a write follows only a 307 or 308 within the same server",
                    origin(&next)
                )));
            }
            if has_left {
                client = self.sessions.anonymous(&origin(&next))?;
                other_host = Some(origin(&next));
            }
            self.log(&format!("{method} {asked} {status} to {}{}", origin(&next), next.path()));
            url = next.to_string();
            *request.uri_mut() = next;
        }
        Err(failed(format!("more than {MAX_REDIRECTS} times")))
    }

    /// Whether the client's host serves the Kubernetes API without credentials.
    async fn has_api(&self, client: &Client) -> bool {
        let versions =
            self.with_timeout(self.idle_timeout(), client.list_core_api_versions()).await;
        matches!(versions, Ok(Ok(served)) if !served.versions.is_empty())
    }
}

fn location(answer: &Response<Body>) -> Option<&str> {
    let is_redirect = matches!(answer.status().as_u16(), 301..=303 | 307 | 308);
    if is_redirect { answer.headers().get(header::LOCATION)?.to_str().ok() } else { None }
}

fn resolve(base: &str, location: &str) -> Option<Uri> {
    let base = fluent_uri::Uri::parse(base).ok()?;
    let next = UriRef::parse(location).ok()?.resolve_against(&base).ok()?;
    let next: Uri = next.as_str().parse().ok()?;
    matches!(next.scheme_str(), Some("http" | "https")).then_some(next)
}

/// The scheme, host and port, in one spelling.
fn origin(url: &Uri) -> String {
    let scheme = url.scheme_str().unwrap_or_default();
    let port = url.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
    format!("{scheme}://{}:{port}", url.host().unwrap_or_default().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_scheme_host_and_port_are_the_same_server() {
        let server_url = "https://api.example.com/prefix/api?limit=1";
        for (location, is_same) in [
            ("/other/api", true),
            ("../api", true),
            ("https://API.example.com:443/api", true),
            ("//login.example.com/api", false),
            ("https://api.example.com:8443/api", false),
            ("http://api.example.com:443/api", false),
            ("https://api.example.com@example.org/api", false),
            ("https://sub.api.example.com/api", false),
        ] {
            let next = resolve(server_url, location).unwrap();
            assert_eq!(
                origin(&next) == origin(&server_url.parse().unwrap()),
                is_same,
                "{location}"
            );
        }
        assert_eq!(resolve(server_url, "ftp://api.example.com/"), None);
    }
}
