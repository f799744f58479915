//! Stages the Jenkins deadlock on a real control plane, to try the plugins by hand.

use anyhow::Result;
use unstuck_harness::fleet::Fleet;
use unstuck_harness::incident;

fn main() -> Result<()> {
    let plane = incident::plane()?;
    incident::healthy(&plane)?;
    incident::deadlock(&plane)?;
    let _kubelets = Fleet::start(&plane);
    println!("export KUBECONFIG={}", plane.kubeconfig().display());
    eprintln!("The cluster runs until you press Enter.");
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}
