//! Describes the archives in a folder: their checksums, and the manifests of a krew index.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{PLUGINS, Platform, Plugin, VERSION};

/// Writes `SHA256SUMS` and `plugins/`, and gives the files.
pub fn write(out: &Path, base_url: Option<&str>, homepage: Option<&str>) -> Result<Vec<PathBuf>> {
    let mut archives = Vec::new();
    for platform in Platform::all().filter(|platform| out.join(platform.archive()).exists()) {
        let path = out.join(platform.archive());
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let sum: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        archives.push((platform, sum));
    }
    ensure!(!archives.is_empty(), "{} holds no archive of {VERSION}", out.display());
    let local = format!("file://{}", path::absolute(out)?.display());
    let base = base_url.unwrap_or(&local).trim_end_matches('/');

    let sums = archives.iter().map(|(platform, sum)| format!("{sum}  {}\n", platform.archive()));
    let mut files = vec![(out.join("SHA256SUMS"), sums.collect())];
    for plugin in &PLUGINS {
        let platforms =
            archives.iter().map(|(platform, sum)| download(plugin, *platform, base, sum));
        let text = serde_yaml::to_string(&manifest(plugin, platforms.collect(), homepage))?;
        files.push((out.join("plugins").join(format!("{}.yaml", plugin.name)), text));
    }
    fs::create_dir_all(out.join("plugins"))?;
    for (path, text) in &files {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn manifest(plugin: &Plugin, platforms: Value, homepage: Option<&str>) -> Value {
    let Plugin { name, summary, description, example } = plugin;
    let caveats = format!(
        "For Tab completion, run once:\n  kubectl {name} --install-completer\n\
         To try it with no cluster:\n  cd ~/.krew/store/{name}/{VERSION}\n  kubectl {name} {}\n",
        example.join(" ")
    );
    let mut spec = json!({
        "version": VERSION,
        "shortDescription": summary,
        "description": description,
        "caveats": caveats,
        "platforms": platforms,
    });
    if let Some(homepage) = homepage {
        spec["homepage"] = homepage.into();
    }
    json!({
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
        "kind": "Plugin",
        "metadata": {"name": name},
        "spec": spec,
    })
}

fn download(plugin: &Plugin, platform: Platform, base: &str, sum: &str) -> Value {
    let (name, top) = (plugin.name, platform.folder());
    let suffix = if platform.is_windows() { ".exe" } else { "" };
    let bin = format!("kubectl-{}{suffix}", name.replace('-', "_"));
    let copy = |from: &str, to: &str| json!({"from": format!("{top}/{from}"), "to": to});
    let example = plugin.example.iter().filter(|word| word.starts_with("examples/"));
    let files = [
        copy(&format!("bin/{bin}"), "."),
        copy("LICENSE", "."),
        copy(&format!("docs/{name}.md"), "."),
    ];
    json!({
        "selector": {"matchLabels": {"os": platform.os, "arch": platform.arch}},
        "uri": format!("{base}/{}", platform.archive()),
        "sha256": sum,
        "bin": bin,
        "files": files.into_iter().chain(example.map(|path| copy(path, path))).collect::<Value>(),
    })
}
