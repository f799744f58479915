//! The commands, and the steps that they share.

pub mod fix;
mod saving;
mod watch;

use unstuck_cli::exit::{Fallible, Outcome, UsageError};
use unstuck_cli::output;
use unstuck_cli::source::Source;
use unstuck_core::objects::Object;
use unstuck_core::redact;
use unstuck_core::snapshot::Snapshot;
use unstuck_dump::is_stdin;

use crate::analysis::{self, Diagnosis};
use crate::cli::Cli;
use crate::discovery::{Endpoint, Installations};
use crate::fleet::{self, Fleet, Query};
use crate::kinds;
use crate::kinds::event::Event;
use crate::kinds::host::BareMetalHost;
use crate::log::{self, Digest};
use crate::observations::Observations;
use crate::observe::{DumpedLogs, Observer};

/// One run of a command.
pub struct Session<'c> {
    cli: &'c Cli,
    source: Source,
    query: Query,
    url: Option<Endpoint>,
    given_log: Option<Digest>,
    dumped_logs: DumpedLogs,
}

impl<'c> Session<'c> {
    pub fn open(cli: &'c Cli) -> Fallible<Self> {
        let (names, machines) = cli.names()?;
        let url = cli.ironic_url()?;
        if cli.operator_log.iter().chain(&cli.input.from).filter(|path| is_stdin(path)).count() > 1
        {
            return Err(UsageError(
                "only one of --from and --operator-log can read stdin; give the other a file"
                    .into(),
            )
            .into());
        }
        let source = Source::open(&cli.input, &cli.connection, "bmo-status")?;
        let mut source = source.saving(saving::POLICY, cli.write.yes)?;
        let namespace = cli.scope.given_namespace().cloned();
        let selector = cli.scope.selector.clone().unwrap_or_default();
        source.set_question(
            saving::question(namespace.as_ref(), &names, &machines, &selector),
            Event::KIND,
        );
        let given_log = log::file::read(&cli.operator_log)?;
        let mut dumped_logs = DumpedLogs::default();
        source.read_logs(kinds::ALL, &mut |log, text| dumped_logs.read(log, text))?;
        let query = Query {
            namespace,
            fallback: source.namespace(&cli.scope),
            names,
            machines,
            selector,
            kubectl: source.kubectl(),
        };
        Ok(Self { cli, source, query, url, given_log, dumped_logs })
    }

    pub fn show(&self) -> Fallible<Outcome> {
        let (diagnosis, _) = self.diagnose()?;
        output::print(&diagnosis.report, &self.cli.output)?;
        Ok(self.outcome(diagnosis))
    }

    fn diagnose(&self) -> Fallible<(Diagnosis, Observations)> {
        let snapshot = self.collect()?;
        let inputs = fleet::inputs(&snapshot);
        let fleet = Fleet::new(&inputs, &self.query);
        let installations = self.installations(&fleet)?;
        let observations = match self.source.attached(saving::OBSERVED)? {
            Some(saved) => saved,
            None if self.source.is_live() => self.source.run(async |connection| {
                Ok(self.observer().observe(connection, &fleet, &installations).await)
            })?,
            None => self.dumped_logs.observe(&inputs, &installations),
        };
        let observations = self.with_given_log(observations);
        let diagnosis = analysis::diagnose(&snapshot, &self.query, &observations);
        saving::save(&self.source, &inputs, &installations, &observations)?;
        Ok((diagnosis, observations))
    }

    fn collect(&self) -> Fallible<Snapshot> {
        let snapshot = self.source.collect(kinds::ALL, |snapshot| {
            // A dump has all that it will ever have.
            if self.source.is_live() {
                analysis::needs(snapshot, &self.query)?;
            }
            Ok(snapshot.fork())
        })?;
        self.require_metal3(&snapshot)?;
        Ok(snapshot)
    }

    fn require_metal3(&self, snapshot: &Snapshot) -> Result<(), String> {
        match self.source.name() {
            Some(name) if snapshot.is_unserved(BareMetalHost::KIND) => Err(format!(
                "{name} has no BareMetalHost kind; give the --context of the cluster that runs Metal3"
            )),
            _ => Ok(()),
        }
    }

    /// One URL or log cannot stand for two operators, and one's login must not go to the other's Ironic.
    fn installations(&self, fleet: &Fleet) -> Result<Installations, UsageError> {
        let installations = analysis::find_installations(fleet);
        let asked = (0..installations.all.len())
            .filter(|position| installations.is_in_question(*position, fleet.namespaces()));
        match asked.count() > 1 && (self.url.is_some() || self.given_log.is_some()) {
            true => Err(UsageError("several operators are in question; give -n or a host, so that --ironic-url and --operator-log belong to one".into())),
            false => Ok(installations),
        }
    }

    fn observer(&self) -> Observer<'_> {
        Observer::new(
            self.url.as_ref(),
            !self.cli.no_probe,
            self.given_log.is_none(),
            self.cli.input.wait_timeout(),
        )
    }

    fn with_given_log(&self, mut observations: Observations) -> Observations {
        if self.given_log.is_some() {
            for observed in observations.0.values_mut() {
                observed.log = self.given_log.clone();
                observed.log_gap = String::new();
            }
        }
        // A log may have been read before the Secrets and env values that it repeats.
        for observed in observations.0.values_mut() {
            observed.log.iter_mut().for_each(Digest::mask_known_secrets);
            for text in observed.node_errors.0.values_mut().chain([&mut observed.ironic_says]) {
                *text = redact::known(text);
            }
        }
        observations
    }

    fn outcome(&self, diagnosis: Diagnosis) -> Outcome {
        Outcome {
            stuck: diagnosis.report.fails(self.cli.output.strict),
            failures: diagnosis
                .failures
                .into_iter()
                .chain(self.source.warnings_as_error())
                .collect(),
            ..Outcome::default()
        }
    }
}
