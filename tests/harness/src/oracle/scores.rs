//! Reads scores from the scheduler's log, which is the only place where it shows them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{NAMESPACE, TARGET};

/// Makes the scheduler log each plugin's weighted score for each node.
pub(super) const LOG_FLAG: &str = "--vmodule=schedule_one=10";

/// By node, then by plugin. Scores of 0 are left out.
pub type Scores = BTreeMap<String, BTreeMap<String, i64>>;

pub(super) fn parse(log: &str) -> Result<Scores> {
    let prefix = format!("\"Plugin scored node for pod\" pod=\"{NAMESPACE}/{TARGET}\"");
    let mut scores = Scores::new();
    for (_, fields) in log.lines().filter_map(|line| line.split_once(&prefix)) {
        let field = |key: &str| {
            let value = fields.split(' ').find_map(|it| it.strip_prefix(key)?.strip_prefix('='));
            value.map(|it| it.trim_matches('"')).with_context(|| format!("no {key} in {fields}"))
        };
        let of_node = scores.entry(field("node")?.into()).or_default();
        match field("score")?.parse()? {
            0 => {}
            score => drop(of_node.insert(field("plugin")?.into(), score)),
        }
    }
    Ok(scores)
}
