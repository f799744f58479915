//! Keeps Metal3's June 2024 incident up, with a real Ironic, to try `kubectl bmo-status` by hand.

use std::io;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::metal3::{self, Ironic, Kubelet, layouts};
use unstuck_harness::objects::{self, Edit};

const HOME: &str = "metal3";

fn main() -> Result<()> {
    let (plane, ironic) = (ControlPlane::builder().scheduler(false).start()?, Ironic::start()?);
    metal3::install(&plane)?;
    Kubelet::start(&plane)?.listen(&format!("{HOME}/ironic-0"), 6385, ironic.port);
    let paused = annotation("baremetalhost.metal3.io/paused", "");
    let hosts = [
        unready_host(HOME, "new"),
        host(HOME, "running", "provisioned"),
        host(HOME, "paused", "provisioned").with(paused),
    ];
    let others = [
        bmc_secret(HOME, "running"),
        bmc_secret(HOME, "paused"),
        subscription(HOME, "events", "running"),
    ];
    plane.create(&objects::namespace(HOME))?;
    for object in
        layouts::upstream(HOME, "http://192.0.2.2:6385/v1/").iter().chain(&hosts).chain(&others)
    {
        plane.create(object)?;
    }
    let set_users = |text: String| {
        ironic.set_htpasswd(&text)?;
        let path = format!("/api/v1/namespaces/{HOME}/secrets/ironic-htpasswd");
        plane.patch(&path, &json!({"stringData": {"htpasswd": text}}))
    };
    set_users(format!("IRONIC_HTPASSWD={}", layouts::htpasswd()))?;
    println!("export KUBECONFIG={}\nkubectl bmo-status --now {NOW}", plane.kubeconfig().display());
    println!("Enter corrects the htpasswd, and a second Enter ends it all.");
    io::stdin().read_line(&mut String::new())?;
    set_users(layouts::htpasswd())?;
    io::stdin().read_line(&mut String::new())?;
    Ok(())
}
