//! Kubeconfigs, token files and credential plugins as people and their tools write them.

use std::fs;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::faults::scripted::{self, Response};

use super::redirects::ask;
use super::{EXEC_V1, Login, cluster, exec_credential, exec_user};

#[test]
fn a_kubeconfig_that_was_edited_by_hand() -> Result<()> {
    let (server, ca, token) = (cluster().server(), cluster().ca_file(), cluster().admin_token());
    let text = format!(
        "apiVersion: v1
kind: Config
preferences: {{}}
current-context: old
current-context: test
clusters:
- name: test
  cluster: &base
    server: {server}
    certificate-authority: {}
    certificate-authority-data: ''
    proxy-url: ''
    insecure-skip-tls-verify:
    extensions: [{{name: empty}}]
- name: copy
  cluster: {{<<: *base, disable-compression: yes}}
contexts:
- name: unfinished
  context: {{namespace: shop}}
- name: test
  context: {{cluster: copy, user: me, namespace: ''}}
users:
- name: other
  user:
    auth-provider: {{name: oidc, config: null}}
- name: sso
  user:
    exec: {{command: login, args: null, env: null, interactiveMode: '', provideClusterInfo: null}}
- name: me
  user:
    token: {token}
    client-certificate: ''
    client-key-data: ''
",
        ca.display()
    );
    Login::with_file(&text)?.works_for_all();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    Login::with_file(&windows)?.works_for_all();
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    Login::with_file(utf16)?.works_for_all();
    Ok(())
}

#[test]
fn a_token_file_that_ends_in_a_newline() -> Result<()> {
    let login = Login::new(json!({}), json!({"tokenFile": "token"}))?;
    login.fails_for_all("cannot read the token file");
    fs::write(login.path(".kube/token"), format!("{}\n", cluster().admin_token()))?;
    login.works_for_all();
    Ok(())
}

#[test]
fn a_token_with_a_line_break_is_an_error() -> Result<()> {
    Login::new(json!({}), json!({"token": "first\nsecond"}))?.fails_for_all("holds a line break");
    Ok(())
}

#[test]
fn basic_authentication_by_field_or_in_the_url() -> Result<()> {
    let server = scripted::serve(cluster(), |request| match request.header("authorization") {
        // "me:p@ss" and "me:"
        Some("Basic bWU6cEBzcw==" | "Basic bWU6") => {
            let (status, answer) = ask(cluster(), "GET", &request.target, None);
            Response::json(status, answer)
        }
        _ => Response::json(401, json!({})),
    })?;
    for user in [json!({"username": "me", "password": "p@ss"}), json!({"username": "me"})] {
        Login::new(json!({"server": server}), user)?.works_for_all();
    }
    Login::admin(json!({"server": server.replace("://", "://me:p%40ss@")}))?.works_for_all();
    Login::admin(json!({"server": server}))?.fails_for_all("rejected the credentials");
    Ok(())
}

#[test]
fn a_credential_plugin_must_answer_in_the_api_version_that_was_asked_for() -> Result<()> {
    let answering = |text: &str| Login::new(json!({}), exec_user("echo", &[text]));
    answering(&exec_credential(EXEC_V1).to_string())?.works_for_all();
    answering(&serde_yaml::to_string(&exec_credential(EXEC_V1))?)?.works_for_all();
    let mut with_nulls = exec_credential(EXEC_V1);
    with_nulls["status"]["clientKeyData"] = json!(null);
    answering(&with_nulls.to_string())?.works_for_all();
    let mut other = exec_credential("client.authentication.k8s.io/v1beta1");
    answering(&other.to_string())?.fails_for_all("apiVersion client.authentication.k8s.io/v1beta1");
    other.as_object_mut().and_then(|fields| fields.remove("apiVersion"));
    answering(&other.to_string())?.fails_for_all("apiVersion none");
    Ok(())
}

#[test]
fn an_auth_provider_that_kubectl_has_dropped_runs_no_command() -> Result<()> {
    let config = json!({"cmd-path": "touch", "cmd-args": "ran"});
    let login = Login::new(json!({}), json!({"auth-provider": {"name": "gcp", "config": config}}))?;
    login.fails_for_all("the auth-provider \"gcp\" is not supported");
    assert!(!login.path("ran").exists());
    Ok(())
}
