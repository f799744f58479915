//! `cargo archives`.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use unstuck_release::{Platform, archive, build, index};

/// Build a release archive, then write checksums and krew manifests for every archive in --out.
#[derive(Parser)]
#[command(bin_name = "cargo archives")]
struct Cli {
    /// Where the archives will be served [default: --out, which krew takes only with --archive]
    #[arg(long, value_name = "URL", value_parser = url)]
    base_url: Option<String>,

    /// The project's page, for the manifests
    #[arg(long, value_name = "URL", value_parser = url)]
    homepage: Option<String>,

    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,

    /// Build for this Rust target [default: this machine's]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// Build with this Cargo profile
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,

    /// Build nothing, and describe the archives that are there
    #[arg(long, conflicts_with_all = ["target", "profile"])]
    no_build: bool,
}

fn url(text: &str) -> Result<String, &'static str> {
    let is_url = text.starts_with("https://") || text.starts_with("http://");
    is_url.then(|| text.to_owned()).ok_or("krew needs an https or http URL")
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    if !cli.no_build {
        let platform = match &cli.target {
            Some(triple) => Platform::of_target(triple)?,
            None => Platform::of_target(&format!("{}-{}", env::consts::ARCH, env::consts::OS))?,
        };
        let executables = build(&cli.profile, cli.target.as_deref())?;
        println!("{}", archive::write(&cli.out, platform, &executables)?.display());
    }
    for path in index::write(&cli.out, cli.base_url.as_deref(), cli.homepage.as_deref())? {
        println!("{}", path.display());
    }
    Ok(())
}
