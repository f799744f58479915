//! What `cargo archives` does: [`build`], pack an [`archive`], and write the krew [`index`].

pub mod archive;
pub mod index;
mod plugins;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub use self::plugins::{PLUGINS, Plugin};

pub const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

/// In Go's words, which krew uses.
#[derive(Clone, Copy)]
pub struct Platform {
    os: &'static str,
    arch: &'static str,
}

impl Platform {
    /// Each with a word by which Rust knows it.
    const SYSTEMS: [(&str, &str); 4] =
        [("linux", "linux"), ("darwin", "darwin"), ("macos", "darwin"), ("windows", "windows")];
    const PROCESSORS: [(&str, &str); 2] = [("x86_64", "amd64"), ("aarch64", "arm64")];

    pub fn of_target(triple: &str) -> Result<Self> {
        let find = |table: &[(&str, &'static str)]| {
            let found = table.iter().find(|(word, _)| triple.split('-').any(|part| part == *word));
            found.map(|(_, name)| *name).with_context(|| {
                format!("{triple} is not Linux, macOS or Windows on x86_64 or aarch64")
            })
        };
        Ok(Self { os: find(&Self::SYSTEMS)?, arch: find(&Self::PROCESSORS)? })
    }

    fn all() -> impl Iterator<Item = Self> {
        let systems = ["darwin", "linux", "windows"].into_iter();
        systems.flat_map(|os| Self::PROCESSORS.map(|(_, arch)| Self { os, arch }))
    }

    fn is_windows(self) -> bool {
        self.os == "windows"
    }

    /// The folder in its archive that holds everything.
    fn folder(self) -> String {
        format!("unstuck-{VERSION}-{}-{}", self.os, self.arch)
    }

    fn archive(self) -> String {
        self.folder() + if self.is_windows() { ".zip" } else { ".tar.gz" }
    }
}

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// Builds what `cargo install` would, and gives the executables.
pub fn build(profile: &str, target: Option<&str>) -> Result<Vec<PathBuf>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args([
        "build",
        "--locked",
        "--package",
        "kubectl-unstuck",
        "--bins",
        "--profile",
        profile,
    ]);
    cargo.args(target.map(|triple| format!("--target={triple}")));
    cargo.arg("--manifest-path").arg(repository().join("Cargo.toml"));
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    // `cargo run` sets these for us. A build script that watches them would rebuild everything.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let messages = messages.collect::<Result<Vec<_>, _>>().context("cannot read cargo's output")?;
    Ok(messages.iter().filter_map(|it| it["executable"].as_str()).map(PathBuf::from).collect())
}
