//! The `oidc` auth-provider, with an issuer that accepts each refresh token once.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, RwLock};
use std::{fs, thread};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use unstuck_harness::faults::scripted::{self, Response};
use unstuck_harness::objects::{Edit, item, location};
use unstuck_harness::wait_until;

use super::{KUBECTL, Login, PLUGINS, cluster};
use crate::run::{Run, plugin_folder};
use crate::running::Running;

/// A JWT that the real API server accepts: that of a service account with all rights.
fn id_token() -> &'static str {
    fn mint() -> Result<String> {
        let account = cluster().create(&item("v1", "ServiceAccount", "default", "sso"))?;
        let binding = item("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "sso");
        cluster().create(&binding.with(json!({
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "sso"}],
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        })))?;
        let path = format!("{}/token", location(&account));
        let answer = cluster().call("POST", &path, Some(&json!({"spec": {}})))?;
        let token = answer["status"]["token"].as_str().unwrap_or_default();
        wait_until("its rights", || Ok(cluster().with_token(token).get("/api/v1/pods").is_ok()))?;
        Ok(token.to_owned())
    }
    static TOKEN: LazyLock<String> = LazyLock::new(|| mint().expect("a token"));
    &TOKEN
}

fn expired_token() -> String {
    format!("e30.{}.x", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp": 1}"#))
}

#[derive(Default)]
struct Ledger {
    /// The valid refresh token is `refresh-<this>`.
    refreshes: usize,
    refusals: usize,
}

struct Issuer {
    url: String,
    ledger: Arc<Mutex<Ledger>>,
    /// While a test holds this, the issuer spends the token but does not answer.
    gate: Arc<RwLock<()>>,
}

impl Issuer {
    fn start() -> Result<Self> {
        let (ledger, gate) = (Arc::<Mutex<Ledger>>::default(), Arc::<RwLock<()>>::default());
        let (own_ledger, own_gate, token) = (ledger.clone(), gate.clone(), id_token());
        let url = scripted::serve(cluster(), move |request| {
            if request.method == "GET" {
                let endpoint = format!("https://{}/token", request.header("host").unwrap_or(""));
                return Response::json(200, json!({"token_endpoint": endpoint}));
            }
            let mut ledger = own_ledger.lock().expect("no handler panicked");
            let valid = format!("refresh_token=refresh-{}", ledger.refreshes);
            if !String::from_utf8_lossy(request.body()).split('&').any(|pair| pair == valid) {
                ledger.refusals += 1;
                return Response::json(400, json!({"error": "invalid_grant"}));
            }
            ledger.refreshes += 1;
            let next = format!("refresh-{}", ledger.refreshes);
            drop(ledger);
            drop(own_gate.read());
            Response::json(
                200,
                json!({"access_token": "a", "id_token": token, "refresh_token": next}),
            )
        })?;
        Ok(Self { url, ledger, gate })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("no handler panicked")
    }

    fn counts(&self) -> (usize, usize) {
        let ledger = self.ledger();
        (ledger.refreshes, ledger.refusals)
    }

    /// A login with the issuer's own authority and no client secret.
    fn login(&self, more: Value) -> Result<Login> {
        let config = json!({
            "idp-issuer-url": self.url,
            "idp-certificate-authority": cluster().ca_file(),
            "client-id": "kubernetes",
            "refresh-token": format!("refresh-{}", self.ledger().refreshes),
        });
        Login::new(
            json!({}),
            json!({"auth-provider": {"name": "oidc", "config": config.with(more)}}),
        )
    }
}

/// kubectl must be able to refresh with what the kubeconfig holds.
#[track_caller]
fn assert_kubectl_can_refresh(login: &Login, issuer: &Issuer) -> Result<()> {
    let saved = || fs::read_to_string(login.kubeconfig());
    wait_until("the tokens to be saved", || {
        Ok(saved()?.contains(id_token()) && !login.path(".kube/config.lock").exists())
    })?;
    fs::write(login.kubeconfig(), saved()?.replace(id_token(), &expired_token()))?;
    let (refreshes, _) = issuer.counts();
    login.run(KUBECTL).exits(0);
    assert_eq!(issuer.counts(), (refreshes + 1, 0));
    Ok(())
}

#[test]
fn kubectl_still_works_after_each_plugin_has_refreshed() -> Result<()> {
    let expired = json!({"id-token": expired_token(), "client-secret": "secret"});
    for line in [KUBECTL].into_iter().chain(PLUGINS) {
        for more in [&expired, &json!({})] {
            let issuer = Issuer::start()?;
            let login = issuer.login(more.clone())?;
            login.run(line).exits(0);
            login.run(line).exits(0);
            assert_eq!(issuer.counts(), (1, 0), "{line}");
            assert_kubectl_can_refresh(&login, &issuer)?;
        }
    }
    Ok(())
}

#[test]
fn a_token_that_is_valid_needs_no_issuer_and_changes_no_file() -> Result<()> {
    let issuer = Issuer::start()?;
    let login = issuer.login(json!({"id-token": id_token()}))?;
    let before = fs::read(login.kubeconfig())?;
    login.works_for_all();
    assert_eq!((issuer.counts(), fs::read(login.kubeconfig())?), ((0, 0), before));
    Ok(())
}

#[test]
fn the_tokens_are_saved_for_the_user_and_in_the_file_that_the_flags_pick() -> Result<()> {
    let issuer = Issuer::start()?;
    let login = issuer.login(json!({}))?;
    let context = json!({"name": "other", "context": {"cluster": "test", "user": "nobody"}});
    let first = json!({"current-context": "other", "contexts": [context]}).to_string();
    fs::write(login.path("first"), &first)?;
    let login = login.variable("KUBECONFIG", "first:.kube/config").flags("--user me");
    login.works_for_plugins();
    assert_eq!(fs::read_to_string(login.path("first"))?, first);
    assert_kubectl_can_refresh(&login, &issuer)
}

#[test]
fn commands_that_start_together_refresh_once() -> Result<()> {
    let issuer = Issuer::start()?;
    let login = issuer.login(json!({}))?;
    // Not through kubectl, which would read the kubeconfig while another writes it.
    thread::scope(|scope| {
        for line in PLUGINS {
            let mut command = crate::fault_injection::kubeconfig::direct(cluster(), line);
            command.env("KUBECONFIG", login.kubeconfig());
            scope.spawn(move || command.run().exits(0));
        }
    });
    assert_eq!(issuer.counts(), (1, 0));
    assert_kubectl_can_refresh(&login, &issuer)
}

#[test]
fn a_refresh_is_saved_although_the_tab_or_the_command_has_ended() -> Result<()> {
    for way in ["tab", "timeout", "signal"] {
        let issuer = Issuer::start()?;
        let (login, held) = (issuer.login(json!({}))?, issuer.gate.write());
        let is_spent = || issuer.counts().0 == 1;
        match way {
            // A second Tab must not use the token that the first has spent.
            "tab" => {
                let tab = || login.command("__complete why-pending").arg("").run().exits(0);
                wait_until("a refresh", || Ok(tab().code.is_some() && is_spent()))?;
                tab();
            }
            // This outlasts the timeout of kubectl's own request.
            "timeout" => wait_until("a refresh", || {
                login.run("why-pending --timeout 5").fails_with("took more than 5s");
                Ok(is_spent())
            })?,
            _ => {
                let mut command = login.command("why-pending");
                let mut child = command.process_group(0).spawn()?;
                wait_until("a refresh", || Ok(is_spent()))?;
                // To the group, as Ctrl-C is. A background job of a script ignores INT.
                let kill = format!("kill -s TERM -- -{}", child.id());
                Command::new("sh").args(["-c", &kill]).run().exits(0);
                child.wait()?;
            }
        }
        drop(held);
        assert_kubectl_can_refresh(&login, &issuer)?;
    }
    Ok(())
}

#[test]
fn a_refresh_that_fails_blames_the_issuer_and_spends_nothing() -> Result<()> {
    let issuer = Issuer::start()?;
    let revoked = issuer.login(json!({"refresh-token": "revoked"}))?;
    revoked.fails_for_all("cannot refresh the OIDC token of user \"me\"");
    assert!(revoked.run("why-pending").stderr.contains("invalid_grant"));

    let login = issuer.login(json!({}))?;
    let mut alone = Command::new(plugin_folder().join("kubectl-why_pending"));
    alone.env_clear().env("PATH", login.home.path()).env("KUBECONFIG", login.kubeconfig());
    Running::start(alone, &[]).end().fails_with("needs kubectl, which is not on PATH");
    assert_eq!(issuer.counts().0, 0);
    Ok(())
}
