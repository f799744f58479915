//! The commands. All I/O happens here.

mod batch;
pub mod cancel;
mod expiry;
pub mod explain;
pub mod gc;
mod output;
pub mod plan;
mod read;
pub mod rebalance;
pub mod status;
pub mod ttl;
mod workloads;

use std::time::Duration;

use serde_json::Value;
use unstuck_cli::executor::{Executor, WriteError};
use unstuck_cli::exit::Fallible;
use unstuck_cli::source::Source;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::mutation::Mutation;
use unstuck_dump::saved::Policy;

use crate::analysis::workload::Limits;
use crate::cli::Cli;
use crate::kinds::WorkloadRebalancer;

const POLL: Duration = Duration::from_millis(250);

/// One run of a command.
pub struct Session<'c> {
    pub cli: &'c Cli,
    source: Source,
    kubectl: Kubectl,
    executor: Executor<'c>,
}

impl<'c> Session<'c> {
    pub fn open(cli: &'c Cli) -> Fallible<Self> {
        // They show who set a binding's trigger.
        let policy = Policy {
            fields: |_| "metadata.managedFields.manager metadata.managedFields.subresource",
            ..Policy::STRICT
        };
        let source = Source::open(&cli.input, &cli.connection, "rebalance")?
            .saving(policy, cli.write.yes)?;
        Ok(Self { cli, kubectl: source.kubectl(), source, executor: Executor::new(cli) })
    }

    fn limits(&self) -> Limits {
        Limits {
            release: self.cli.karmada_version,
            min_available: self.cli.min_available,
            force: self.cli.force,
            direct: self.cli.direct,
            failback: self.cli.failback,
        }
    }

    fn context(&self) -> &str {
        self.source.name().unwrap_or_default()
    }

    /// Gives `None` if the object has changed or is gone.
    fn apply_if_unchanged(&self, mutation: &Mutation) -> Result<Option<Value>, WriteError> {
        match self.executor.apply(&self.source, mutation) {
            Err(WriteError::Stale(_)) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Deletes a rebalancer only as it was read, and says whether it did.
    fn delete(&self, rebalancer: &WorkloadRebalancer) -> Result<bool, WriteError> {
        let version = &rebalancer.metadata.resource_version;
        let deletion = Mutation::delete_if_unchanged(rebalancer.handle(), version);
        Ok(self.apply_if_unchanged(&deletion)?.is_some())
    }
}
