//! Finds the control plane's binaries, and installs them on first use.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The release that is installed unless `UNSTUCK_TEST_KUBERNETES` names another.
pub const DEFAULT_VERSION: &str = "1.34.3";

pub(crate) const BINARIES: [&str; 5] =
    ["etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "kubectl"];
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// The folder that holds etcd, kubectl and the Kubernetes servers.
///
/// That is `KUBEBUILDER_ASSETS` if it is set. Otherwise they are installed from conda-forge into
/// `.controlplane/<version>` at the top of the repository.
pub fn folder() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("KUBEBUILDER_ASSETS").filter(|value| !value.is_empty()) {
        let folder = std::path::absolute(folder)?;
        check(&folder).context("KUBEBUILDER_ASSETS does not hold a control plane")?;
        return Ok(folder);
    }
    let version = env::var("UNSTUCK_TEST_KUBERNETES").ok().filter(|value| !value.is_empty());
    let root = root()?;
    let path = env::var_os("PATH").unwrap_or_default();
    install(&root, version.as_deref().unwrap_or(DEFAULT_VERSION), env::split_paths(&path).collect())
}

/// The 34 of Kubernetes 1.34, for flags that have to be chosen before a server can be asked.
pub(crate) fn minor() -> Result<u32> {
    let output = Command::new(folder()?.join("kube-apiserver")).arg("--version").output()?;
    let text = String::from_utf8(output.stdout)?;
    let minor = text.split('.').nth(1).and_then(|it| it.parse().ok());
    minor.with_context(|| format!("kube-apiserver gives its version as {text:?}"))
}

/// Where the tests keep what they install.
pub(crate) fn root() -> Result<PathBuf> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    Ok(repository.context("the harness is outside its repository")?.join(".controlplane"))
}

fn check(folder: &Path) -> Result<()> {
    for binary in BINARIES.map(|name| folder.join(name)) {
        ensure!(binary.is_file(), "{} is missing", binary.display());
    }
    Ok(())
}

fn install(root: &Path, version: &str, search: Vec<PathBuf>) -> Result<PathBuf> {
    ensure!(
        version.split('.').all(|part| part.parse::<u32>().is_ok()),
        "UNSTUCK_TEST_KUBERNETES must be a version such as {DEFAULT_VERSION}, not {version:?}"
    );
    fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
    let lock = File::create(root.join(format!("{version}.lock")))?;
    lock.lock().context("cannot lock the control plane's folder")?;

    // The marker is written last, so a folder without it is an interrupted install.
    let prefix = root.join(version);
    let (bin, marker) = (prefix.join("bin"), prefix.join(".complete"));
    if marker.exists() && check(&bin).is_ok() {
        return Ok(bin);
    }
    let installer = INSTALLERS
        .iter()
        .flat_map(|name| search.iter().map(move |folder| folder.join(name)))
        .find(|candidate| candidate.is_file())
        .context(
            "the tests need a Kubernetes control plane: put micromamba, mamba or conda on PATH, \
             or set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver, kube-scheduler, \
             kube-controller-manager and kubectl",
        )?;
    match fs::remove_dir_all(&prefix) {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
        _ => {}
    }
    eprintln!("installing Kubernetes {version} into {}", prefix.display());
    let output = Command::new(&installer)
        .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(&prefix)
        .args(["server", "client"].map(|part| format!("kubernetes-{part}={version}")))
        .arg("etcd")
        // An installer that outlives a killed test keeps the lock until it ends.
        .stdin(lock.try_clone()?)
        .output()
        .with_context(|| format!("cannot run {}", installer.display()))?;
    ensure!(
        output.status.success(),
        "{} could not install Kubernetes {version}: {}",
        installer.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    check(&bin)?;
    File::create(marker)?;
    Ok(bin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(bin: &Path) {
        fs::create_dir_all(bin).unwrap();
        for name in BINARIES {
            File::create(bin.join(name)).unwrap();
        }
    }

    #[test]
    fn a_complete_install_needs_no_installer() {
        let root = tempfile::tempdir().unwrap();
        let bin = root.path().join("1.2.3/bin");
        fill(&bin);
        File::create(root.path().join("1.2.3/.complete")).unwrap();
        assert_eq!(install(root.path(), "1.2.3", vec![]).unwrap(), bin);
    }

    #[test]
    fn an_interrupted_install_is_not_used() {
        let root = tempfile::tempdir().unwrap();
        fill(&root.path().join("1.2.3/bin"));
        let error = install(root.path(), "1.2.3", vec![]).unwrap_err().to_string();
        assert!(error.contains("micromamba") && error.contains("KUBEBUILDER_ASSETS"), "{error}");
    }

    #[test]
    fn a_version_cannot_name_another_folder() {
        let root = tempfile::tempdir().unwrap();
        let error = install(root.path(), "../1.2", vec![]).unwrap_err().to_string();
        assert!(error.contains("must be a version"), "{error}");
    }
}
