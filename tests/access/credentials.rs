//! The ways in which a kubeconfig, a flag or a pod leads to a cluster.

use std::fs;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::faults::{Fault, Proxy};
use unstuck_harness::objects::{Edit, item};

use super::roles;
use crate::fake_server::FakeServer;
use crate::fault_injection::shop::{NAMESPACE, READS, Read, Shop, typical};
use crate::fault_injection::{each_of, kubeconfig};
use crate::run::{Run, plugin_folder};

fn with_each(
    reads: impl IntoIterator<Item = &'static Read>,
    check: impl Fn(&Shop, &Read) -> Result<()> + Sync,
) -> Result<()> {
    let cases = reads.into_iter().map(|read| (read.line.to_owned(), read));
    each_of(2, cases, |read| check(Shop::shared(), read))
}

fn as_user(shop: &Shop, url: &str, credentials: Value) -> Value {
    let mut config = shop.config(url);
    config["users"][0]["user"] = credentials;
    config
}

/// A credential plugin that gives `first` and then `later`, and adds a line to `calls` each time.
fn login(folder: &TempDir, first: Value, later: Value) -> Value {
    let script = r#"if [ -s "$0" ]; then printf %s "$2"; else printf %s "$1"; fi; echo >> "$0""#;
    let api_version = "client.authentication.k8s.io/v1";
    let answer = |status| {
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status}).to_string()
    };
    let args = json!(["-c", script, folder.path().join("calls"), answer(first), answer(later)]);
    json!({"exec": {"apiVersion": api_version, "command": "sh", "args": args, "interactiveMode": "Never"}})
}

fn calls(folder: &TempDir) -> Result<usize> {
    Ok(fs::read_to_string(folder.path().join("calls"))?.lines().count())
}

#[test]
fn a_credential_plugin_runs_once_and_again_when_its_token_has_expired() -> Result<()> {
    with_each(typical(), |shop, read| {
        let good = json!({"token": shop.admin_token()});
        let expired = good.clone().with(json!({"expirationTimestamp": "2020-01-01T00:00:00Z"}));
        for (first, expected) in [(good.clone(), 1), (expired, 2)] {
            let folder = TempDir::new()?;
            let config = as_user(shop, shop.server(), login(&folder, first, good.clone()));
            read.check(shop.through_kubectl(&read.steady(), &config)?);
            assert_eq!(calls(&folder)?, expected);
        }
        Ok(())
    })
}

#[test]
fn a_token_that_is_rejected_at_the_last_request_is_renewed() -> Result<()> {
    with_each(READS, |shop, read| {
        let calm = Proxy::start(shop, |_| None)?;
        shop.start(&read.steady(), &calm.url)?.end();
        let last = calm.exchanges().pop().map(|exchange| exchange.request.path().to_owned());
        let is_first = AtomicBool::new(true);
        let proxy = Proxy::start(shop, move |request| {
            (Some(request.path()) == last.as_deref() && is_first.swap(false, Ordering::SeqCst))
                .then_some(Fault::Refuse(401))
        })?;
        let (folder, token) = (TempDir::new()?, json!({"token": shop.admin_token()}));
        let config = as_user(shop, &proxy.url, login(&folder, token.clone(), token));
        assert_eq!(shop.through_kubectl(&read.steady(), &config)?.stdout, shop.baseline(read));
        assert_eq!(calls(&folder)?, 2);
        Ok(())
    })
}

#[test]
fn a_client_certificate_in_one_of_several_kubeconfigs() -> Result<()> {
    with_each(typical(), |shop, read| {
        let (folder, minted) =
            (TempDir::new()?, shop.client_certificate("operator", Some("system:masters"))?);
        let write = |name: &str, text: String| fs::write(folder.path().join(name), text);
        write("own.crt", minted.certificate)?;
        write("own.key", minted.key)?;
        // Paths count from the file that holds them, and the first file to define a name wins.
        let relative = json!({"client-certificate": "own.crt", "client-key": "own.key"});
        let users = as_user(shop, shop.server(), relative)["users"].take();
        write("users", json!({"users": users}).to_string())?;
        let rest = kubeconfig::file(&as_user(shop, shop.server(), json!({"token": "wrong"})))?;
        let merged = format!("absent::{}/users:{}", folder.path().display(), rest.path().display());
        read.check(shop.dispatch(&read.steady()).env("KUBECONFIG", merged).run());

        let ran = shop.dispatch(read.line).env("KUBECONFIG", rest.path()).run().exits(1);
        ensure!(ran.stderr.contains("rejected the credentials"), "{ran:?}");
        Ok(())
    })
}

#[test]
fn a_proxy_url_carries_every_request() -> Result<()> {
    with_each(READS, |shop, read| {
        // The tunnel leads to the server, whatever address it is asked for.
        let (tunnel, bypassed) = (FakeServer::tunnel(shop.server()), Proxy::start(shop, |_| None)?);
        let mut config = shop.config(&bypassed.url);
        config["clusters"][0]["cluster"]["proxy-url"] = json!(tunnel.url);
        assert_eq!(shop.through_kubectl(&read.steady(), &config)?.stdout, shop.baseline(read));
        assert!(bypassed.exchanges().is_empty());
        Ok(())
    })
}

#[test]
fn a_server_under_a_path_prefix_and_a_wrong_prefix() -> Result<()> {
    with_each(READS, |shop, read| {
        let proxy = Proxy::under(shop, "/k8s/clusters/c-1")?;
        let slash = if read.code == 0 { "/" } else { "" };
        let config = shop.config(&format!("{}{slash}", proxy.url));
        assert_eq!(shop.through_kubectl(&read.steady(), &config)?.stdout, shop.baseline(read));
        // Where every path is unknown, there is no telling that nothing is stuck.
        shop.start(read.line, &proxy.url.replace("c-1", "c-2"))?.end().exits(1);
        Ok(())
    })
}

#[test]
fn as_acts_with_the_rights_of_another() -> Result<()> {
    with_each(typical(), |shop, read| {
        let run = |flags: &str| {
            shop.through_kubectl(&format!("{} {flags}", read.steady()), &shop.config(shop.server()))
        };
        let ran = run("--as nobody")?.exits(1);
        ensure!(ran.stderr.contains("User \"nobody\" cannot list resource"), "{ran:?}");
        read.check(run("--as nobody --as-group system:masters")?);
        Ok(())
    })
}

/// A pod finds its token at a fixed path, so this needs util-linux's `unshare`, and a kernel that
/// lets a user have a mount namespace. Without them it says so, and checks nothing.
#[test]
fn a_pods_own_service_account_needs_no_kubeconfig() -> Result<()> {
    const PRIVATE: &str = "mount -t tmpfs none /var/run";
    let probe = Command::new("unshare").args(["-rm", "sh", "-c", PRIVATE]).output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        unstuck_harness::skip("a pod's service account needs `unshare -rm` to work");
        return Ok(());
    }
    let shop = Shop::shared();
    let account = shop.create(&item("v1", "ServiceAccount", NAMESPACE, "doctor"))?;
    let path = format!("{}/token", unstuck_harness::objects::location(&account));
    let token = shop.call("POST", &path, Some(&json!({"spec": {}})))?["status"]["token"].take();
    roles::install(shop)?;
    let user = format!("system:serviceaccount:{NAMESPACE}:doctor");
    roles::grant(shop, &user, "read", "")?;
    roles::grant_strong(shop, &user)?;
    let folder = TempDir::new()?;
    fs::write(folder.path().join("token"), token.as_str().unwrap_or_default())?;
    fs::write(folder.path().join("namespace"), NAMESPACE)?;
    fs::copy(shop.ca_file(), folder.path().join("ca.crt"))?;
    let script = format!(
        r#"{PRIVATE} && mkdir -p /var/run/secrets/kubernetes.io &&
        cp -r "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec kubectl "$@""#
    );
    with_each(typical(), |shop, read| {
        let mut command = shop.command("unshare", &[plugin_folder()]);
        command.args(["-rm", "sh", "-c", &script]).arg(folder.path());
        command.args(read.steady().split_whitespace()).env_remove("KUBECONFIG");
        command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
        command
            .env("KUBERNETES_SERVICE_PORT", shop.server().rsplit(':').next().unwrap_or_default());
        read.check(command.run());
        Ok(())
    })
}
