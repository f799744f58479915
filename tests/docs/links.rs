//! Links between the pages lead somewhere.

use std::fs;

use anyhow::Result;
use regex::Regex;

use super::pages;
use crate::run::in_repository;

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_link_has_its_file_and_its_heading() -> Result<()> {
    let (link, mut broken) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)")?, Vec::new());
    for (path, text) in pages()? {
        for found in link.captures_iter(&text) {
            let page = in_repository(&path);
            let target = if found[1].is_empty() { page } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{path}: {}", &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
    Ok(())
}
