//! Gateways that redirect.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::faults::Request;
use unstuck_harness::faults::scripted::{self, Response};
use unstuck_harness::karmada::objects::{deployment, rebalancer};
use unstuck_harness::objects::{Edit, location};
use unstuck_harness::{Api, ApiError};

use super::{Login, cluster};
use crate::fake_server::{FakeServer, response};

/// The real server's answer at `target`, to the request's own token.
pub fn forward(request: &Request, target: &str) -> Response {
    let token = request.header("authorization").unwrap_or_default().trim_start_matches("Bearer ");
    let body = serde_json::from_slice(request.body()).ok();
    let (status, answer) = ask(&cluster().with_token(token), &request.method, target, body);
    Response::json(status, answer)
}

pub fn ask(api: &Api, method: &str, target: &str, body: Option<Value>) -> (u16, Value) {
    match api.call(method, target, body.as_ref()) {
        Ok(answer) => (200, answer),
        Err(error) => (error.downcast_ref().map_or(502, |it: &ApiError| it.status), json!({})),
    }
}

/// Redirects every request to the same one under `base`, and serves the API under `/moved`.
fn gateway(status: u16, base: &str) -> Result<String> {
    let base = base.to_owned();
    scripted::serve(cluster(), move |request| match request.target.strip_prefix("/moved") {
        Some(target) => forward(request, target),
        None => Response::redirect(status, &format!("{base}{}", request.target)),
    })
}

#[test]
fn a_redirect_within_the_server_keeps_the_credentials() -> Result<()> {
    for status in [301, 302, 307] {
        Login::admin(json!({"server": gateway(status, "/moved")?}))?.works_for_all();
    }
    Login::admin(json!({"server": gateway(307, "")?}))?.fails_for_all("more than 10 times");
    Ok(())
}

#[test]
fn a_redirect_to_another_host_is_followed_without_credentials() -> Result<()> {
    let open = FakeServer::http(|target, _| {
        let (status, answer) = ask(cluster(), "GET", target, None);
        response(status, "Content-Type: application/json\r\n", &answer)
    });
    let login = Login::admin(json!({"server": gateway(302, &open.url)?}))?.flags("--as admin");
    login.works_for_plugins();
    let heads = open.requests().concat().to_lowercase();
    assert!(!heads.contains("authorization") && !heads.contains("impersonate"), "{heads}");
    login.works_for_all();
    Ok(())
}

#[test]
fn the_404_of_a_host_that_is_no_cluster_is_not_an_empty_cluster() -> Result<()> {
    let other = FakeServer::http(|_, _| response(404, "", &json!({})));
    Login::admin(json!({"server": gateway(302, &other.url)?}))?.fails_for_all("404 Not Found");
    Ok(())
}

/// kubectl differs here: it sends its token and its certificate along.
#[test]
fn another_host_gets_neither_the_token_nor_the_client_certificate() -> Result<()> {
    let server = json!({"server": gateway(307, cluster().server())?});
    let pki = cluster().pki.path();
    let user =
        json!({"client-certificate": pki.join("p521.crt"), "client-key": pki.join("p521.key")});
    for login in [Login::admin(server.clone())?, Login::new(server, user)?] {
        login.fails_for_plugins("403 Forbidden; credentials are not sent to another host");
    }
    Ok(())
}

#[test]
fn a_write_is_never_turned_into_a_read_or_sent_to_another_host() -> Result<()> {
    let other = FakeServer::http(|_, _| response(200, "", &json!({})));
    let workloads = [deployment("default", "web")];
    let status = json!({"finishTime": "2020-01-01T00:00:00Z", "observedGeneration": 1,
        "observedWorkloads": [{"workload": workloads[0], "result": "Successful"}]});
    let old = rebalancer("redirected", &workloads, None).with(json!({"status": status}));
    let old = location(&cluster().create(&old)?);
    for (status, base, code) in [(302, "/moved", 1), (307, &*other.url, 1), (307, "/moved", 0)] {
        let base = base.to_owned();
        let server = scripted::serve(cluster(), move |request| {
            match request.target.strip_prefix("/moved") {
                None if request.is_write() => {
                    Response::redirect(status, &format!("{base}{}", request.target))
                }
                target => forward(request, target.unwrap_or(&request.target)),
            }
        })?;
        let login = Login::admin(json!({"server": server}))?;
        let ran = login.run("rebalance gc --older-than 1h --yes").exits(code);
        assert_eq!(ran.stderr.contains("a write follows only a 307 or 308"), code == 1, "{ran:?}");
        assert_eq!(cluster().find(&old)?.is_some(), code == 1);
    }
    assert!(other.requests().is_empty());
    Ok(())
}
