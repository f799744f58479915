//! A source for a plugin that reads several clusters at once, and runs its own requests.

use std::path::PathBuf;

use itertools::Itertools;
use unstuck_client::{Connection, fetch};
use unstuck_core::Name;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_dump::{Dump, Input};

use super::{Error, Source};
use crate::flags::InputFlags;

impl Source {
    /// The paths of `--from` make up one cluster, unless they are written `CLUSTER=PATH`.
    pub fn open_many(input: &InputFlags, plugin: &str) -> Result<Self, Error> {
        let split = |path: &PathBuf| match path.to_str().and_then(|text| text.split_once('=')) {
            Some((name, rest)) if !path.exists() => (Some(Name::from(name)), PathBuf::from(rest)),
            _ => (None, path.clone()),
        };
        let groups = input.from.iter().map(split).into_group_map();
        let from = groups.values().flatten().cloned().collect();
        let mut source = Self::new(InputFlags { from, ..input.clone() }, plugin);
        let has_names = groups.keys().any(Option::is_some);
        for (name, paths) in groups.into_iter().sorted() {
            let input = if has_names {
                Input::Dump(Dump::new(&paths))
            } else {
                Input::open(&paths, plugin)?
            };
            source.offline.add(name, input);
        }
        Ok(source)
    }

    /// Fills a snapshot of one cluster with the lists that `needs` asks for, within `--timeout`.
    pub async fn fetch(
        &self,
        connection: &Connection,
        needs: impl Fn(&Snapshot) -> Result<(), Needs>,
    ) -> Result<Snapshot, Error> {
        self.with_timeout(connection, fetch::gather(connection, self.input.now, needs)).await
    }
}
