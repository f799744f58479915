//! A control plane leaves nothing behind, however its owner ends.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use unstuck_harness::{ControlPlane, wait_until};

const SERVERS: [&str; 4] = ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"];

fn full_plane() -> Result<ControlPlane> {
    ControlPlane::builder().controllers(&["deployment"]).start()
}

/// The command lines that mention a plane's folder.
fn processes(folder: &Path) -> Result<Vec<String>> {
    let output = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output()?;
    let folder = folder.to_string_lossy();
    let all = String::from_utf8_lossy(&output.stdout);
    Ok(all.lines().filter(|line| line.contains(&*folder)).map(String::from).collect())
}

fn all_servers_run(folder: &Path) -> Result<bool> {
    let running = processes(folder)?;
    let runs = |name| running.iter().any(|line| line.contains(&format!("/{name} --")));
    Ok(SERVERS.into_iter().all(runs))
}

#[test]
fn a_panic_leaves_nothing() -> Result<()> {
    let plane = full_plane()?;
    let folder = plane.folder().to_owned();
    assert!(all_servers_run(&folder)?);
    let outcome = panic::catch_unwind(AssertUnwindSafe(move || {
        let _owned = plane;
        panic!("a test fails");
    }));
    assert!(outcome.is_err());
    assert_eq!(processes(&folder)?, [""; 0]);
    assert!(!folder.exists());
    Ok(())
}

/// Runs itself again in a child process, which owns the plane and is killed.
#[test]
fn a_killed_owner_leaves_nothing() -> Result<()> {
    const OWNER: &str = "UNSTUCK_TEST_PLANE_OWNER";
    if env::var_os(OWNER).is_some() {
        let plane = full_plane()?;
        println!("\nfolder={}", plane.folder().display());
        io::stdin().read_line(&mut String::new())?;
        return Ok(());
    }
    let mut owner = Command::new(env::current_exe()?)
        .args(["--exact", "cleanup::a_killed_owner_leaves_nothing", "--nocapture"])
        .env(OWNER, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut lines = BufReader::new(owner.stdout.take().context("no pipe")?).lines();
    let folder = lines.find_map(|line| Some(PathBuf::from(line.ok()?.strip_prefix("folder=")?)));
    let folder = folder.context("the owner started no control plane")?;
    assert!(all_servers_run(&folder)?);

    owner.kill()?;
    owner.wait()?;
    wait_until("every process to end", || Ok(processes(&folder)?.is_empty()))?;
    assert!(!folder.exists());
    Ok(())
}
