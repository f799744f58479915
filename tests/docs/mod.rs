//! The docs tell the truth. `UPDATE=1 cargo test docs` rewrites the output that they show.

mod codes;
mod commands;
mod links;
mod picture;

use std::fs;

use anyhow::Result;

use crate::run::in_repository;

/// The path and the text of each page.
fn pages() -> Result<Vec<(String, String)>> {
    let mut paths =
        ["README.md", "CONTRIBUTING.md", "examples/README.md"].map(str::to_owned).to_vec();
    for entry in fs::read_dir(in_repository("docs"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        paths.extend(name.ends_with(".md").then(|| format!("docs/{name}")));
    }
    let read = |path: String| Ok((path.clone(), fs::read_to_string(in_repository(&path))?));
    paths.into_iter().map(read).collect()
}
