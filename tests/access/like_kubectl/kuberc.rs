//! kuberc. Its credential plugin policy came with kubectl 1.35, so here only the plugins run it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::json;

use super::{EXEC_V1, KUBECTL, Login, PLUGINS, cluster, exec_credential, exec_user};
use crate::fault_injection::kubeconfig::direct;
use crate::run::{Run, plugin_folder};

const HEAD: &str = "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n";
const DENY_ALL: &str = "credentialPluginPolicy: DenyAll\n";
const FORBIDDEN: &str = "is not allowed by the credentialPluginPolicy in";

/// The credential plugin is `bin/login`, on `PATH`, and leaves the file `ran`. `@` is the home folder.
fn login(command: &str, policy: &str) -> Result<Login> {
    let login = Login::new(json!({}), exec_user(command, &[]))?;
    fs::create_dir(login.path("bin"))?;
    let script = format!("#!/bin/sh\n: > ran\necho '{}'\n", exec_credential(EXEC_V1));
    fs::write(login.path("bin/login"), script)?;
    fs::set_permissions(login.path("bin/login"), fs::Permissions::from_mode(0o755))?;
    let policy = policy.replace('@', &login.home.path().to_string_lossy());
    fs::write(login.path(".kube/kuberc"), format!("{HEAD}{policy}"))?;
    let kubectl = cluster().kubectl();
    let inherited = kubectl.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, it)| it);
    let folders = [login.path("bin"), plugin_folder().into(), inherited.unwrap_or_default().into()];
    Ok(login.variable("PATH", folders.map(|it| it.display().to_string()).join(":")))
}

fn allowlist(entries: &str) -> String {
    format!("credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{entries}]\n")
}

#[track_caller]
fn assert_not_run(login: &Login, phrase: &str) {
    login.fails_for_plugins(phrase);
    login.command("__complete why-pending").arg("").run().exits(0);
    assert!(!login.path("ran").exists());
}

#[test]
fn a_plugin_runs_only_if_the_policy_allows_it() -> Result<()> {
    for policy in [
        String::new(),
        "credentialPluginPolicy: AllowAll\n".into(),
        allowlist("{command: other}, {command: login}"),
        allowlist("{name: login}"),
        allowlist("{command: @/bin/login}"),
    ] {
        login("login", &policy)?.works_for_plugins();
    }
    for policy in
        [DENY_ALL.into(), allowlist("{command: other}"), allowlist("{command: @/elsewhere/login}")]
    {
        assert_not_run(&login("login", &policy)?, FORBIDDEN);
    }
    Ok(())
}

#[test]
fn a_bare_name_in_the_allowlist_means_the_program_on_path() -> Result<()> {
    let beside = login("./login", &allowlist("{command: login}"))?;
    fs::copy(beside.path("bin/login"), beside.path(".kube/login"))?;
    assert_not_run(&beside, FORBIDDEN);
    let config = fs::read_to_string(beside.kubeconfig())?;
    let on_path = beside.path("bin/login").display().to_string();
    fs::write(beside.kubeconfig(), config.replace("./login", &on_path))?;
    beside.works_for_plugins();
    Ok(())
}

#[test]
fn a_policy_that_makes_no_sense_is_an_error() -> Result<()> {
    for (policy, phrase) in [
        (allowlist(""), "is empty"),
        ("credentialPluginPolicy: Allowlist\n".into(), "is empty"),
        (allowlist("{command: login}").replace(": Allowlist", ": AllowAll"), "needs the"),
        (allowlist("{}"), "has no command"),
        (allowlist("{name: login, command: other}"), "has both"),
        (allowlist("{command: @/bin/../bin/login}"), "not a normalized path"),
        (allowlist("login"), "credentialPluginAllowlist[0]"),
        ("credentialPluginPolicy: denyall\n".into(), "is none of"),
    ] {
        assert_not_run(&login("login", &policy)?, phrase);
    }
    Ok(())
}

#[test]
fn the_flag_wins_over_the_variable_and_that_over_the_default_file() -> Result<()> {
    let with_files = |default| -> Result<Login> {
        let login = login("login", default)?;
        fs::write(login.path("allow"), HEAD)?;
        let deny = format!("\u{feff}kind: Other\n---\n{HEAD}{DENY_ALL}").replace('\n', "\r\n");
        fs::write(login.path("deny"), deny)?;
        Ok(login)
    };
    assert_not_run(&with_files("")?.variable("KUBERC", "deny"), FORBIDDEN);
    assert_not_run(&with_files("")?.flags("--kuberc deny").variable("KUBERC", "allow"), FORBIDDEN);
    if cluster().has("kubectl's --kuberc", 34)? {
        with_files(DENY_ALL)?.flags("--kuberc allow").variable("KUBERC", "deny").works_for_all();
    }
    with_files(DENY_ALL)?.variable("KUBERC", "off").works_for_all();
    with_files(DENY_ALL)?.variable("KUBECTL_KUBERC", "false").works_for_all();
    Ok(())
}

#[test]
fn an_unreadable_kuberc_is_an_error_only_if_it_was_named() -> Result<()> {
    if !cluster().has("kubectl's --kuberc", 34)? {
        return Ok(());
    }
    // kubectl itself reads the file before it runs a plugin.
    let is_refused = |kuberc: &str, login: &Login| {
        login.run(&format!("{KUBECTL} --kuberc {kuberc}")).exits(1);
        for line in PLUGINS {
            let mut command = direct(cluster(), line);
            command.env("KUBECONFIG", login.kubeconfig()).arg("--kuberc").arg(login.path(kuberc));
            assert!(command.run().exits(1).stderr.contains("cannot use kuberc"), "{line}");
        }
    };
    let broken = login("login", "aliases: [")?;
    broken.works_for_all();
    assert!(broken.run("why-pending").stderr.contains("Warning: cannot use kuberc"));
    is_refused(".kube/kuberc", &broken);
    is_refused("absent", &broken);
    Ok(())
}
