//! The commands. All I/O happens here.

mod batch;
mod cancel;
mod gc;
mod reading;
mod run;
mod show;
mod telling;
mod ttl;
mod workloads;
mod writing;

use std::{cell::RefCell, time::Duration};

use unstuck_cli::{exit::Fallible, flags::DryRun, source::Source};
use unstuck_core::{kubectl::Kubectl, report::Write};
use unstuck_dump::saved::Policy;

use crate::{analysis::preview::Limits, cli::Cli};

const POLL: Duration = Duration::from_millis(250);

/// One run of a command.
pub struct Session<'c> {
    pub cli: &'c Cli,
    source: Source,
    kubectl: Kubectl,
    writes: RefCell<Vec<Write>>,
}

impl<'c> Session<'c> {
    pub fn open(cli: &'c Cli) -> Fallible<Self> {
        // They show who set a binding's trigger.
        let policy = Policy { fields: |_| "metadata.managedFields.manager", ..Policy::STRICT };
        let source = Source::open(&cli.input, &cli.connection, "rebalance")?
            .saving(policy, cli.write.yes)?;
        Ok(Self { cli, kubectl: source.kubectl(), source, writes: RefCell::default() })
    }

    fn limits(&self) -> Limits {
        Limits {
            release: self.cli.karmada_version,
            min_available: self.cli.min_available,
            force: self.cli.force,
            direct: self.cli.direct,
        }
    }

    fn context(&self) -> &str {
        self.source.name().unwrap_or_default()
    }

    fn is_dry(&self) -> bool {
        self.cli.write.dry_run != DryRun::None
    }
}
