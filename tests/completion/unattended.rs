//! A Tab ends by itself and in silence, asks nothing, and writes nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::wait_until;

use super::{Reply, assert_offers, completer};
use crate::fake_server::{FakeServer, response};
use crate::run::plugin_folder;

const LIVE: [&str; 4] = ["why-pending", "buildmgr status", "rebalance plan", "bmo-status"];

fn kubeconfig(folder: &Path, servers: &[(&str, &str)], user: Value) -> Result<PathBuf> {
    let cluster = |(name, url): &(_, _)| json!({"name": name, "cluster": {"server": url, "insecure-skip-tls-verify": true}});
    let context =
        |(name, _): &(_, _)| json!({"name": name, "context": {"cluster": name, "user": "me"}});
    let config = json!({
        "current-context": servers[0].0,
        "clusters": servers.iter().map(cluster).collect::<Value>(),
        "contexts": servers.iter().map(context).collect::<Value>(),
        "users": [{"name": "me", "user": user}],
    });
    fs::write(folder.join("config"), config.to_string())?;
    Ok(folder.join("config"))
}

/// Has one pod, host and build of this name, and sends a warning with every answer.
fn server_of(name: &'static str) -> FakeServer {
    FakeServer::http(move |target, _| {
        let kinds = ["Pod", "BareMetalHost", "BuildManager"];
        let kind =
            kinds.into_iter().find(|kind| target.contains(&format!("/{}s", kind.to_lowercase())));
        let item =
            json!({"metadata": {"name": name, "namespace": "default"}, "spec": {"containers": []}});
        let list = json!({"kind": format!("{}List", kind.unwrap_or_default()), "metadata": {}, "items": [item]});
        response(if kind.is_some() { 200 } else { 404 }, "Warning: 299 - \"deprecated\"\r\n", &list)
    })
}

#[test]
fn no_cluster_or_a_stalled_one_gives_nothing() {
    let stalled = FakeServer::silent();
    // Left to these flags, a command would wait for good.
    let patient = format!("--server {} --request-timeout 0 --timeout 0 ", stalled.url);
    std::thread::scope(|scope| {
        for (line, flags) in LIVE.iter().flat_map(|line| [(line, ""), (line, &patient)]) {
            scope.spawn(move || {
                let reply = Reply::alone(&format!("{line} {flags}"));
                assert_eq!((reply.words.len(), reply.directive), (0, 4), "{line}");
            });
        }
    });
}

#[test]
fn a_stalled_member_costs_only_its_own_names() -> Result<()> {
    let (folder, stalled, host) = (TempDir::new()?, FakeServer::silent(), server_of("nav"));
    let config =
        kubeconfig(folder.path(), &[("host", &host.url), ("far", &stalled.url)], json!({}))?;
    let line = format!("buildmgr --kubeconfig {} --member far=far status ", config.display());
    assert_offers(Reply::alone, &[(&line, "nav")]);
    Ok(())
}

#[test]
fn flags_that_write_are_not_acted_on() -> Result<()> {
    let (folder, server) = (TempDir::new()?, server_of("web"));
    let flags = format!("--server {} -v 9 --yes --save saved.gz", server.url);
    assert_offers(
        |line| Reply::from_command(completer(line).current_dir(&folder).env("HOME", folder.path())),
        &[
            (&format!("why-pending {flags} --fix --emit out --install-completer=. "), "web"),
            (&format!("buildmgr {flags} delete "), "web"),
            (&format!("bmo-status {flags} --fix "), "web"),
        ],
    );
    assert!(server.requests().iter().all(|head| head.starts_with("GET ")));
    assert_eq!(fs::read_dir(&folder)?.count(), 0);
    Ok(())
}

#[test]
fn a_credential_plugin_has_no_terminal_and_does_not_outlive_the_tab() -> Result<()> {
    let (folder, server) = (TempDir::new()?, FakeServer::silent());
    let login = "echo Password: >&2; echo Password: >/dev/tty; sleep 600 & echo $! >pid; wait";
    let exec = json!({"command": "sh", "args": ["-c", login]});
    let url = server.url.replace("http:", "https:");
    let config = kubeconfig(folder.path(), &[("sso", &url)], json!({"exec": exec}))?;
    let line = format!("{}/kubectl_complete-why_pending ''", plugin_folder().display());
    let mut on_terminal = Command::new("script");
    on_terminal.args(["-qec", &line, "typescript"]).current_dir(&folder).stdin(Stdio::piped());
    on_terminal.env("KUBECONFIG", config).env("SHELL", "/bin/sh");
    let pid = || fs::read_to_string(folder.path().join("pid")).unwrap_or_default();
    wait_until("the credential plugin to have run", || {
        assert_eq!(String::from_utf8(on_terminal.output()?.stdout)?.trim(), ":4");
        Ok(!pid().is_empty())
    })?;
    wait_until("what it started to end", || {
        let state = fs::read_to_string(format!("/proc/{}/stat", pid().trim()));
        Ok(state.map_or(true, |state| state.contains(") Z ")))
    })
}
