//! What an install brings: the executables, the archives, and the krew manifests.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use serde_json::Value;
use tempfile::TempDir;
use unstuck_release::{PLUGINS, Platform, VERSION, archive, index};

use crate::run::{Run, column, each, in_repository};

const EXECUTABLES: [&str; 10] = [
    "kubectl-bmo-status",
    "kubectl-bmo_status",
    "kubectl-buildmgr",
    "kubectl-rebalance",
    "kubectl-why-pending",
    "kubectl-why_pending",
    "kubectl_complete-bmo_status",
    "kubectl_complete-buildmgr",
    "kubectl_complete-rebalance",
    "kubectl_complete-why_pending",
];

/// `cargo install --git` refuses to choose among several packages with binaries.
#[test]
fn one_package_has_every_executable_and_there_is_no_other() -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let workspace = cargo.current_dir(in_repository("")).run().exits(0).json();
    let mut found = BTreeSet::new();
    for package in each(&workspace["packages"]) {
        for target in each(&package["targets"]).filter(|target| target["kind"][0] == "bin") {
            assert_eq!(package["name"], env!("CARGO_PKG_NAME"));
            found.extend(target["name"].as_str());
        }
    }
    assert_eq!(Vec::from_iter(found), EXECUTABLES);

    // It looks beyond the workspace too, in every folder that is not hidden.
    let members = column(&workspace["packages"], "manifest_path");
    let mut folders = vec![in_repository("")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            let is_build_output = path.join("CACHEDIR.TAG").exists() || name == "target";
            if path.is_dir() && !name.to_string_lossy().starts_with('.') && !is_build_output {
                folders.push(path);
            } else if name == "Cargo.toml" {
                assert!(members.iter().any(|member| Path::new(member) == path), "{path:?}");
            }
        }
    }
    Ok(())
}

/// Small files stand in for the executables, which take minutes to compress in a debug build.
fn pack(out: &Path, target: &str) -> Result<PathBuf> {
    let (built, suffix) = (TempDir::new()?, if target.contains("windows") { ".exe" } else { "" });
    let executables = EXECUTABLES.map(|name| built.path().join(format!("{name}{suffix}")));
    executables.iter().try_for_each(|path| fs::write(path, target))?;
    archive::write(out, Platform::of_target(target)?, &executables)
}

/// The name and mode of each file.
fn contents(path: &Path) -> Result<Vec<(String, u32)>> {
    if path.extension().is_some_and(|extension| extension == "zip") {
        let mut zip = zip::ZipArchive::new(File::open(path)?)?;
        let entry = |index| {
            let file = zip.by_index(index)?;
            let name = file.enclosed_name().context("a safe name")?.display().to_string();
            Ok((name, file.unix_mode().unwrap_or(0) & 0o777))
        };
        return (0..zip::ZipArchive::new(File::open(path)?)?.len()).map(entry).collect();
    }
    let mut tar = tar::Archive::new(GzDecoder::new(File::open(path)?));
    let entries = tar.entries()?.map(|entry| {
        let entry = entry?;
        assert!(entry.header().entry_type().is_file(), "krew takes only plain files");
        Ok((entry.path()?.display().to_string(), entry.header().mode()?))
    });
    entries.collect()
}

#[test]
fn manifests_name_what_the_archives_hold() -> Result<()> {
    let folder = TempDir::new()?;
    let out = folder.path();
    assert!(index::write(out, None, None).is_err());
    let first = fs::read(pack(out, "aarch64-apple-darwin")?)?;
    assert!(first == fs::read(pack(out, "aarch64-apple-darwin")?)?, "an archive is reproducible");
    pack(out, "x86_64-pc-windows-msvc")?;
    assert!(pack(out, "riscv64gc-unknown-linux-gnu").is_err());
    index::write(out, Some("https://example.com/releases/"), None)?;

    let checked = Command::new("sha256sum").args(["-c", "SHA256SUMS"]).current_dir(out).run();
    assert_eq!(checked.exits(0).stdout.lines().count(), 2);
    let sums = fs::read_to_string(out.join("SHA256SUMS"))?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for plugin in PLUGINS {
        let manifest = fs::read_to_string(out.join(format!("plugins/{}.yaml", plugin.name)))?;
        let manifest: Value = serde_yaml::from_str(&manifest)?;
        assert_eq!(manifest["metadata"]["name"], plugin.name);
        assert_eq!(manifest["spec"]["version"], VERSION);
        assert!(text(&manifest["spec"]["shortDescription"]).len() <= 50);
        let platforms: Vec<_> = each(&manifest["spec"]["platforms"]).collect();
        assert_eq!(platforms.len(), 2);
        for (platform, expected) in platforms.iter().zip(["darwin-arm64", "windows-amd64"]) {
            let labels = &platform["selector"]["matchLabels"];
            assert_eq!(format!("{}-{}", text(&labels["os"]), text(&labels["arch"])), expected);
            let name = text(&platform["uri"]).replace("https://example.com/releases/", "");
            assert!(sums.contains(&format!("{}  {name}\n", text(&platform["sha256"]))));
            let held = contents(&out.join(name))?;
            assert_eq!(held.iter().filter(|(_, mode)| *mode == 0o755).count(), EXECUTABLES.len());
            for from in each(&platform["files"]).map(|file| text(&file["from"])) {
                assert!(held.iter().any(|(name, _)| *name == from), "no {from} in {held:?}");
            }
            assert!(text(&platform["files"][0]["from"]).ends_with(&text(&platform["bin"])));
        }
    }
    Ok(())
}
