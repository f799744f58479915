//! The tables of finding codes in the manuals are generated from each plugin's `report/codes.rs`.

use anyhow::{Context, Result};
use unstuck_core::report::CodeDoc;

const HEADING: &str = "\n## Finding codes\n";

/// The manual with its section on codes written afresh.
pub fn with_tables(manual: &str, codes: &[CodeDoc]) -> Result<String> {
    let (before, rest) =
        manual.split_once(HEADING).context("the manual has no section on codes")?;
    let after = rest.find("\n## ").map_or("", |next| &rest[next..]);
    let mut tables = String::new();
    for section in codes.chunk_by(|one, other| one.section == other.section) {
        tables += &format!("\n| {} | Meaning |\n| --- | --- |\n", section[0].section);
        for CodeDoc { code, meaning, .. } in section {
            tables += &format!("| `{code}` | {meaning} |\n");
        }
    }
    Ok(format!("{before}{HEADING}{tables}{after}"))
}
