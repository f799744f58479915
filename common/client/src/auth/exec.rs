//! Runs a kubeconfig's credential plugin.
//!
//! kube would run it three times for each client, assume a terminal and never ask again after a
//! 401, so the plugin runs here and kube gets the resulting token or certificate.

use std::io::{self, ErrorKind, IsTerminal};
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kube::config::{AuthInfo, Cluster, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::Error;
use crate::config::kuberc::PluginPolicy;
use crate::config::{file, kubeconfig};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credential {
    pub expiration_timestamp: Option<Timestamp>,
    #[serde(default)]
    token: String,
    #[serde(default)]
    client_certificate_data: String,
    #[serde(default)]
    client_key_data: String,
}

impl Credential {
    pub(crate) fn apply(self, user: &mut AuthInfo) {
        if !self.token.is_empty() {
            user.token = Some(self.token.into());
        }
        if !self.client_certificate_data.is_empty() {
            user.client_certificate_data =
                Some(BASE64_STANDARD.encode(self.client_certificate_data));
            user.client_key_data = Some(BASE64_STANDARD.encode(self.client_key_data).into());
        }
    }
}

pub(crate) async fn run(
    plugin: &ExecConfig,
    cluster: &Cluster,
    policy: &PluginPolicy,
) -> Result<Credential, Error> {
    let program = plugin.command.clone().unwrap_or_default();
    let failed =
        |problem: String| Error::Config(format!("the credential plugin {program:?} {problem}"));
    let path = policy.permit(&program).map_err(failed)?;
    let interactive = match (&plugin.interactive_mode, io::stdin().is_terminal()) {
        (Some(ExecInteractiveMode::Always), false) => {
            return Err(failed("needs a terminal on standard input".into()));
        }
        (Some(ExecInteractiveMode::Never), _) => false,
        (_, terminal) => terminal,
    };
    let mut spec = json!({"interactive": interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = describe(cluster)?;
    }
    let question =
        json!({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec});
    let variables = plugin.env.iter().flatten().filter_map(|entry| {
        Some((entry.get("name")?, entry.get("value").map_or("", String::as_str)))
    });
    #[cfg(unix)]
    let _modes = interactive.then(TerminalModes::save);
    let child = Command::new(path)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", question.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match (error.kind(), &plugin.install_hint) {
            (ErrorKind::NotFound, Some(hint)) => failed(format!("is not installed: {hint}")),
            (ErrorKind::NotFound, None) => failed("is not installed, or not on PATH".into()),
            _ => failed(format!("did not start: {error}")),
        })?;
    let output =
        child.wait_with_output().await.map_err(|error| failed(format!("failed: {error}")))?;
    if !output.status.success() {
        return Err(failed(format!("failed ({}); log in again", output.status)));
    }
    let answer = serde_saphyr::from_slice(&output.stdout).ok().and_then(|mut answer| {
        file::drop_unset(&mut answer);
        serde_json::from_value::<ExecCredential>(answer).ok()
    });
    let ExecCredential { api_version, status } = answer
        .filter(|ExecCredential { status, .. }| {
            !(status.token.is_empty() && status.client_certificate_data.is_empty())
        })
        .ok_or_else(|| failed("printed no ExecCredential with a token or a certificate".into()))?;
    if api_version != plugin.api_version {
        let [given, wanted] =
            [&api_version, &plugin.api_version].map(|it| it.as_deref().unwrap_or("none"));
        return Err(failed(format!(
            "answered with the apiVersion {given}, and the kubeconfig asks for {wanted}"
        )));
    }
    Ok(status)
}

/// Puts the terminal's modes back when dropped. A plugin that is cut off while it asks for a
/// password cannot turn the echo on again.
#[cfg(unix)]
struct TerminalModes(Option<rustix::termios::Termios>);

#[cfg(unix)]
impl TerminalModes {
    fn save() -> Self {
        Self(rustix::termios::tcgetattr(io::stdin()).ok())
    }
}

#[cfg(unix)]
impl Drop for TerminalModes {
    fn drop(&mut self) {
        use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
        // Setting them needlessly would stop a job that runs in the background.
        if let (Some(before), Ok(now)) = (&self.0, tcgetattr(io::stdin()))
            && before.local_modes != now.local_modes
        {
            // Half a password must not reach the shell, so what was typed is dropped.
            let _ = tcsetattr(io::stdin(), OptionalActions::Flush, before);
        }
    }
}

fn describe(cluster: &Cluster) -> Result<Value, Error> {
    let mut extensions = cluster.extensions.iter().flatten();
    let own = extensions.find(|extension| extension.name == "client.authentication.k8s.io/exec");
    Ok(json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": kubeconfig::authority(cluster)?.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
        "config": own.map(|extension| &extension.extension),
    }))
}
