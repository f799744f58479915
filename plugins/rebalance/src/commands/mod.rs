//! The commands. All I/O happens here.

mod batch;
pub mod clean;
pub mod run;
pub mod show;
pub mod ttl;
mod workloads;

use std::{cell::RefCell, error::Error, time::Duration};

use itertools::Itertools;
use serde_json::Value;
use unstuck_common::{
    Name,
    connection::{self, Connection},
    exit::Outcome,
    flags::DryRun,
    objects::{Object, Pool},
    output::{self, Page, Render, Tone},
    prompt,
    report::Write,
    saved::Policy,
    snapshot::{Needs, Request, Snapshot},
    source::{self, Handle, Source},
};

use crate::{
    analysis::{Hints, preview::Limits},
    cli::Cli,
    kinds::{self, ClusterBinding, NamespacedBinding, Rebalancer},
    report::{Body, Draft},
};

pub type Fallible<T> = Result<T, Box<dyn Error>>;

const POLL: Duration = Duration::from_millis(250);

/// One run of a command.
pub struct Session<'c> {
    pub cli: &'c Cli,
    source: Source,
    hints: Hints,
    writes: RefCell<Vec<Write>>,
}

impl<'c> Session<'c> {
    pub fn open(cli: &'c Cli) -> Fallible<Self> {
        let policy = Policy { annotations: |key| key == kinds::NOTE, ..Policy::STRICT };
        let source = Source::open(&cli.input, &cli.connection, "rebalance")?
            .saving(policy, cli.write.yes)?;
        Ok(Self {
            cli,
            hints: Hints { flags: source.kubectl_flags() },
            source,
            writes: RefCell::default(),
        })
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

    /// Runs an analysis, unless the server turns out not to be Karmada's.
    fn analyse<T>(&self, analysis: impl Fn(&Snapshot) -> Result<T, Needs>) -> Fallible<T> {
        let answer = self.source.collect(kinds::ALL, |snapshot| {
            Ok(Some(analysis(snapshot)?).filter(|_| !is_foreign(snapshot)))
        })?;
        answer.ok_or_else(|| self.not_karmada().into())
    }

    fn not_karmada(&self) -> String {
        // The names alone are looked at. No other context is contacted.
        let looks_like = |(name, server): &(String, String)| {
            name != self.context()
                && ((name.contains("karmada") && !name.ends_with("host"))
                    || server.contains("karmada")
                    || server.ends_with(":5443"))
        };
        let names = connection::contexts(&self.cli.connection)
            .into_iter()
            .filter(looks_like)
            .map(|(name, _)| format!("--context {name}"))
            .join(" or ");
        let advice = if names.is_empty() {
            "give the kubeconfig and context of karmada-apiserver".into()
        } else {
            format!("try {names}")
        };
        format!(
            "{} is not a Karmada API server, as it has no ResourceBindings; {advice}",
            self.context()
        )
    }

    /// A fresh look at a few lists, all of which must be in sight.
    fn look(&self, requests: &[Request]) -> Fallible<Snapshot> {
        let snapshot = self.source.bounded(async |link| {
            source::gather(link, None, |snapshot| snapshot.require(requests)).await
        })?;
        requests.iter().find_map(|request| snapshot.gap(request)).map_or(Ok(snapshot), |gap| {
            Err(format!("cannot see the {}: {}", gap.what, gap.reason).into())
        })
    }

    /// Where their kind is missing, a look for bindings tells whether this is Karmada at all.
    fn rebalancers(&self, request: &Request) -> Fallible<Snapshot> {
        let probe = Request::list::<ClusterBinding>(None).with_fields("metadata.name=none");
        self.analyse(|snapshot| {
            snapshot.require([request])?;
            snapshot.require(snapshot.is_unserved(request.kind).then_some(&probe))?;
            Ok(snapshot.fork())
        })
    }

    fn rebalancer(&self, name: &Name) -> Fallible<Option<Rebalancer>> {
        self.source
            .get(&Handle::planned(Rebalancer::KIND, &Name::default(), name))?
            .map(|json| decoded(&json))
            .transpose()
    }

    fn is_dry(&self) -> bool {
        self.cli.write.dry_run != DryRun::None
    }

    /// Sends one write and records it. `None` means that the object has changed or is gone.
    fn write(
        &self,
        verb: &'static str,
        object: &Handle,
        undo: Option<String>,
        send: impl AsyncFnOnce(&Connection, bool) -> Result<Value, connection::Error>,
    ) -> Fallible<Option<Value>> {
        if self.cli.write.dry_run == DryRun::Client {
            return Ok(Some(Value::Null));
        }
        let answer = match self
            .source
            .write(object, self.is_dry(), async |link| send(link, self.is_dry()).await)
        {
            Err(source::Error::Connection(error))
                if verb != "create"
                    && (matches!(error.code(), Some(404 | 409)) || error.is_failed_test()) =>
            {
                return Ok(None);
            }
            answer => answer?,
        };
        if !self.is_dry() {
            self.record(verb, object, undo);
        }
        Ok(Some(answer))
    }

    fn record(&self, verb: &'static str, object: &Handle, undo: Option<String>) {
        let (context, object) = (self.context().into(), object.reference());
        self.writes.borrow_mut().push(Write { context, verb, object, undo });
    }

    /// Deletes a rebalancer only as it was read, and says whether it did.
    fn delete(&self, rebalancer: &Rebalancer) -> Fallible<bool> {
        let (object, version) = (rebalancer.handle(), &rebalancer.metadata.resource_version);
        Ok(self
            .write("delete", &object, None, async |link, dry| {
                link.delete_version(&object, version, dry).await
            })?
            .is_some())
    }

    fn say(&self, text: impl Into<String>) {
        output::tell(self.cli.output.color, |page| page.say(0, Tone::Faint, text));
    }

    /// Shows a plan and its writes, and asks. Where stdout is kept for one report, the plan goes to stderr.
    fn is_confirmed(&self, plan: &Draft, writes: &[String]) -> Fallible<bool> {
        let report = plan.report();
        match self.cli.output.output.is_text() {
            true => output::print(&report, &self.cli.output)?,
            false => output::tell(self.cli.output.color, |page| Body::text(&report, page)),
        }
        output::tell(self.cli.output.color, |page| {
            page.verbatim(&[]);
            page.say(0, Tone::Strong, format!("Writes to {}", self.context()));
            writes.iter().for_each(|write| page.say(2, Tone::Plain, write));
        });
        if self.cli.write.yes || self.is_dry() {
            return Ok(true);
        }
        prompt::require_terminal("add --yes")?;
        Ok(prompt::confirm(&format!("Write this to {}?", self.context()))?)
    }

    /// Prints the report. After a plan was `shown` as text, the findings of that are not repeated.
    fn conclude(&self, mut draft: Draft, shown: Option<&Draft>) -> Fallible<Outcome> {
        if self.is_dry() && shown.is_some() {
            draft.body.closing = "This was a dry run, so nothing was written.".into();
        }
        draft.failures.extend(self.source.save().err().map(|error| error.to_string()));
        let mut report = draft.report();
        report.writes = self.writes.take();
        let stuck = report.fails(self.cli.output.strict);
        match shown.filter(|_| self.cli.output.output.is_text()) {
            Some(shown) => {
                report.findings.retain(|finding| {
                    !shown.findings.iter().any(|old| old.message == finding.message)
                });
                report.body.workloads.retain(|workload| {
                    !shown.body.workloads.iter().any(|old| {
                        old.object() == workload.object() && old.result == workload.result
                    })
                });
                report.body.rebalancers.retain(|standing| {
                    !shown.body.rebalancers.iter().any(|old| {
                        old.name == standing.name
                            && (old.state, old.expires_at) == (standing.state, standing.expires_at)
                    })
                });
                report.unchecked.clear();
                let mut page = Page::for_stdout(&self.cli.output);
                Body::text(&report, &mut page);
                output::write(&format!("\n{}", page.finish()), self.cli.output.color)?;
            }
            None => output::print(&report, &self.cli.output)?,
        }
        Ok(Outcome {
            failures: draft.failures.into_iter().chain(self.source.complaint()).unique().collect(),
            stuck,
            ..Outcome::default()
        })
    }

    fn declined(&self, mut draft: Draft) -> Fallible<Outcome> {
        let shown = draft.clone();
        draft.body.closing = "Nothing was written.".into();
        Ok(Outcome { stuck: true, ..self.conclude(draft, Some(&shown))? })
    }
}

fn is_foreign(snapshot: &Snapshot) -> bool {
    snapshot.is_unserved(NamespacedBinding::KIND) || snapshot.is_unserved(ClusterBinding::KIND)
}

fn decoded(json: &Value) -> Fallible<Rebalancer> {
    Ok(Rebalancer::decode(&json.to_string(), &mut Pool::default())?)
}

/// The HTTP status, if the server refused.
fn status_code(error: &(dyn Error + 'static)) -> Option<u16> {
    error.downcast_ref::<source::Error>()?.code()
}
