//! `--fix`: choose a remedy, show its writes, ask, check again, apply, and see the pod scheduled.

use std::{
    error::Error,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use itertools::Itertools;
use unstuck_common::{
    duration,
    exit::{Outcome, UsageError},
    flags::DryRun,
    objects::{Object, Pod},
    output::{self, Page, Render, Tone},
    prompt,
    report::{Finding, ObjectRef, Severity, Write},
    source::Source,
};

use super::{
    Choice,
    apply::{self, Applier},
    choices, named,
};
use crate::{
    analysis::{
        self, Analysis,
        progress::{self, Progress},
    },
    cli::Cli,
    kinds,
    plan::{Plan, Step},
    query::{Query, Target},
    render::remedies,
    report::{Body, Detail},
};

/// How long a controller may take to replace a pod before a stuck one is taken at face value.
const GRACE: Duration = Duration::from_secs(20);

pub(super) type Fallible<T> = Result<T, Box<dyn Error>>;

pub(super) struct Session<'a> {
    pub source: &'a Source,
    pub cli: &'a Cli,
    pub writes: Vec<Write>,
    /// What came of each remedy.
    results: Vec<Finding>,
    failures: Vec<String>,
}

pub fn run(source: &Source, cli: &Cli, mut query: Query) -> Fallible<Outcome> {
    let before = source.collect(kinds::ALL, |snapshot| analysis::analyse(snapshot, &query))?;
    source.save()?;
    let is_text = cli.output.output.is_text();
    if is_text {
        output::print(&before.report, &cli.output)?;
    }
    let mut session =
        Session { source, cli, writes: Vec::new(), results: Vec::new(), failures: Vec::new() };
    let chosen = match session.resume(&query) {
        Ok(false) => session.choose(&before),
        Err(error) if error.is::<UsageError>() => Err(error),
        resumed => {
            session.failures.extend(resumed.err().map(|error| error.to_string()));
            Ok(Vec::new())
        }
    };
    let chosen = chosen.or_else(|error| {
        if !is_text {
            output::print(&before.report, &cli.output)?;
        }
        Err(error)
    })?;
    let replaced = chosen.iter().filter(|choice| choice.plan.replaced_by.is_some());
    let replaced = replaced
        .flat_map(|choice| choice.finding.affects.iter().chain([&choice.finding.object]))
        .cloned()
        .collect_vec();
    let planned = chosen.iter().flat_map(|choice| choice.remedy.commands.clone()).collect_vec();
    for choice in chosen {
        if let Err(error) = session.carry_out(choice, &mut query) {
            session.failures.push(error.to_string());
            break;
        }
    }

    let Session { writes, results, mut failures, .. } = session;
    let after = (!writes.is_empty())
        .then(|| source.collect(kinds::ALL, |snapshot| analysis::analyse(snapshot, &query)));
    let after =
        after.and_then(|after| after.map_err(|error| failures.push(error.to_string())).ok());
    let has_changed = after.is_some();
    let Analysis { mut report, failures: unanswered, .. } = after.unwrap_or(before);
    // The old pods stay Pending until the rollout that was just begun gets to them.
    if results.iter().any(|result| result.code == "pod-scheduled") {
        let is_old = |finding: &Finding| {
            finding.severity == Severity::Error
                && finding.remedies.is_empty()
                && replaced.contains(&finding.object)
        };
        let all = std::mem::take(&mut report.findings)
            .into_iter()
            .zip(std::mem::take(&mut report.body.details));
        let all = all.map(|(finding, detail)| {
            (
                Finding {
                    severity: if is_old(&finding) { Severity::Warning } else { finding.severity },
                    ..finding
                },
                detail,
            )
        });
        (report.findings, report.body.details) =
            all.sorted_by_key(|(finding, _)| finding.severity).unzip();
    }
    if cli.write.dry_run != DryRun::None {
        report.body.planned_writes = planned;
    }
    let stuck = report.fails(cli.output.strict)
        || results.iter().any(|result| result.severity == Severity::Error);
    if is_text {
        // What was printed above is not repeated. Of the rest, only what is still stuck matters.
        let kept = report
            .findings
            .iter()
            .take_while(|finding| has_changed && finding.severity == Severity::Error)
            .count();
        report.findings.truncate(kept);
        report.unchecked.clear();
        report.body.all_clear.clear();
    }
    for result in results.into_iter().rev() {
        report.body.details.insert(0, Detail::default());
        report.findings.insert(0, result);
    }
    report.writes = writes;
    if is_text {
        let mut page = Page::for_stdout(&cli.output);
        Body::text(&report, &mut page);
        let text = page.finish();
        output::write(&if text.is_empty() { text } else { format!("\n{text}") }, cli.output.color)?;
    } else {
        output::print(&report, &cli.output)?;
    }
    Ok(Outcome {
        failures: failures.into_iter().chain(unanswered).chain(source.complaint()).collect(),
        stuck,
        ..Outcome::default()
    })
}

impl Session<'_> {
    pub(super) fn tell(&self, fill: impl FnOnce(&mut Page)) {
        output::tell(self.cli.output.color, |page| {
            page.verbatim(&[]);
            fill(page);
        });
    }

    pub(super) fn say(&self, text: impl Into<String>) {
        self.tell(|page| page.say(0, Tone::Plain, text));
    }

    fn choose<'a>(&mut self, analysis: &'a Analysis) -> Fallible<Vec<Choice<'a>>> {
        let all = choices(analysis);
        if !analysis.report.fails(false) {
            self.say("Nothing is stuck, so nothing was written.");
            return Ok(Vec::new());
        }
        if let Some(id) = &self.cli.remedy {
            let choice = named(&all, id).map_err(|failure| self.failures.push(failure)).ok();
            if choice.is_some() && !self.cli.write.yes && self.cli.write.dry_run == DryRun::None {
                prompt::require_terminal("add --yes")?;
            }
            return Ok(choice.into_iter().collect());
        }
        let offered = all.into_iter().filter(|choice| !choice.plan.steps.is_empty()).collect_vec();
        let cannot_ask =
            prompt::require_terminal("add --yes for a deadlock, or --yes --remedy ID").err();
        if offered.is_empty() {
            self.say("No remedy can be applied from here, so nothing was written.");
        } else if self.cli.write.yes
            || (cannot_ask.is_some() && self.cli.write.dry_run != DryRun::None)
        {
            let automatic =
                offered.iter().filter(|choice| choice.plan.is_automatic).copied().collect_vec();
            if automatic.is_empty() {
                self.tell(|page| {
                    page.say(0, Tone::Plain, "Nothing was written: unasked, --fix only evicts the verified blockers of a proven deadlock. Name one of these with --remedy:");
                    offered.iter().for_each(|choice| page.verbatim(&[Tone::Plain.of(format!("  {}", choice.remedy.id))]));
                });
            }
            return Ok(automatic);
        } else if let Some(error) = cannot_ask {
            return Err(error.into());
        } else {
            self.tell(|page| menu(&offered, page));
            return Ok(prompt::choose("Which one?", offered.len())?
                .map(|index| offered[index])
                .into_iter()
                .collect());
        }
        Ok(Vec::new())
    }

    fn refuse(&mut self, choice: Choice, why: &str) {
        let message =
            format!("{} was not applied: {}.", choice.remedy.id, why.trim_end_matches('.'));
        self.results.push(Finding::new(
            "fix-refused",
            Severity::Error,
            choice.finding.object.clone(),
            message,
        ));
    }

    fn carry_out(&mut self, choice: Choice, query: &mut Query) -> Fallible<()> {
        let (Choice { remedy, plan, .. }, flags) = (choice, &self.cli.write);
        let beyond = plan.steps.is_empty().then_some("it takes more than writes to this cluster");
        if let Some(why) = plan.refusal.as_deref().or(beyond) {
            self.refuse(choice, why);
            return Ok(());
        }
        let context = self.source.name().unwrap_or_default();
        self.tell(|page| writes(choice, context, query, page));
        let must_ask = flags.dry_run == DryRun::None && !flags.yes;
        if must_ask && !prompt::confirm(&format!("Write this to {context}?"))? {
            self.say("Nothing was written.");
            return Ok(());
        }
        if flags.dry_run == DryRun::None {
            let now =
                self.source.collect(kinds::ALL, |snapshot| analysis::analyse(snapshot, query))?;
            let is_same = |other: &Choice| {
                other.plan.steps == plan.steps
                    && other.remedy.verified >= remedy.verified
                    && other.plan.is_automatic >= plan.is_automatic
                    && other.remedy.more.get("preempts") == remedy.more.get("preempts")
            };
            if !choices(&now).iter().any(is_same) {
                self.refuse(
                    choice,
                    "the cluster has changed since it was worked out; run the command again",
                );
                return Ok(());
            }
        }
        let color = self.cli.output.color;
        let say = |text| output::tell(color, |page| page.verbatim(&[Tone::Plain.of(text)]));
        let applier = Applier { source: self.source, kubectl: &query.kubectl, plan, say: &say };
        let outcome = match flags.dry_run {
            DryRun::Client => Ok(()),
            DryRun::Server => applier.rehearse(),
            DryRun::None => applier.rehearse().and_then(|()| applier.apply(&mut self.writes)),
        };
        match outcome {
            Err(apply::Error::Refused(why)) => self.refuse(choice, &why),
            Err(error) => return Err(error.into()),
            Ok(()) if flags.dry_run == DryRun::None => {
                retarget(query, choice);
                self.follow(&choice.finding.object, plan, query)?;
            }
            Ok(()) => self.say("This was a dry run, so nothing was written."),
        }
        Ok(())
    }

    /// Watches until the pod has its node, is plainly stuck, or the time is up.
    pub(super) fn follow(
        &mut self,
        subject: &ObjectRef,
        plan: &Plan,
        query: &Query,
    ) -> Fallible<()> {
        let (patience, started) = (self.cli.input.patience(), Instant::now());
        self.say(format!(
            "Applied {}. Watching the scheduler; Ctrl-C stops only the watching.",
            plan.id
        ));
        let (mut last, mut stuck_since) = (Progress::Waiting(String::new()), None);
        let grace = if plan.replaced_by.is_some() { GRACE } else { Duration::ZERO };
        let mut is_settled = false;
        self.source.watch(
            |snapshot| progress::of(snapshot, query, subject, plan),
            |progress| {
                stuck_since = matches!(progress, Progress::Stuck(_))
                    .then(|| stuck_since.unwrap_or_else(Instant::now));
                if let Progress::Waiting(why) = &progress
                    && !matches!(&last, Progress::Waiting(before) if before == why)
                {
                    output::tell(self.cli.output.color, |page| {
                        page.say(2, Tone::Faint, format!("Waiting: {why}."))
                    });
                }
                is_settled = matches!(progress, Progress::Scheduled { .. })
                    || stuck_since.is_some_and(|since| since.elapsed() >= grace);
                last = progress;
                if is_settled || started.elapsed() >= patience {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        )?;
        match last {
            Progress::Scheduled { pod, node } => {
                let message = format!("{} is scheduled on {node}.", pod.path());
                self.results.push(Finding::new("pod-scheduled", Severity::Info, pod, message));
            }
            Progress::Stuck(why) if is_settled => {
                let message = format!("{} was applied, and did not help: {why}.", plan.id);
                self.results.push(Finding::new(
                    "fix-failed",
                    Severity::Error,
                    subject.clone(),
                    message,
                ));
            }
            Progress::Stuck(why) | Progress::Waiting(why) => self
                .failures
                .push(format!("the pod has no node after {}: {why}", duration::human(patience))),
        }
        Ok(())
    }
}

/// Pods that the remedy removes can no longer be asked about. Their workload stands in.
fn retarget(query: &mut Query, Choice { finding, plan, .. }: Choice) {
    let is_pod = |target: &Target, object: &ObjectRef| {
        target.kind == Pod::KIND && object.kind == "Pod" && object.name == target.name
    };
    for target in &mut query.targets {
        let is_evicted = plan
            .steps
            .iter()
            .any(|step| matches!(step, Step::Evict(pod) if is_pod(target, &pod.reference())));
        match &plan.replaced_by {
            Some((workload, _))
                if finding
                    .affects
                    .iter()
                    .chain([&finding.object])
                    .any(|object| is_pod(target, object)) =>
            {
                *target = Target { kind: workload.kind, name: workload.name.clone() };
            }
            _ if is_evicted => target.name = finding.object.name.clone(),
            _ => {}
        }
    }
}

fn menu(offered: &[Choice], page: &mut Page) {
    for (index, choice) in offered.iter().enumerate() {
        if index == 0 || !std::ptr::eq(offered[index - 1].finding, choice.finding) {
            page.say(0, Tone::Strong, format!("Remedies for {}", choice.finding.object.path()));
        }
        remedies::heading(&format!("{:>3}) ", index + 1), choice.remedy, page);
    }
}

fn writes(Choice { remedy, plan, .. }: Choice, context: &str, query: &Query, page: &mut Page) {
    remedies::heading("", remedy, page);
    remedies::notes(remedy, page);
    page.say(0, Tone::Strong, format!("Writes to {context}"));
    for step in &plan.steps {
        page.say(2, Tone::Plain, format!("{} {}", step.verb(), step.object().reference()));
        if !matches!(step, Step::Evict(_)) {
            page.verbatim(&[Tone::Faint.of(format!("    {}", query.kubectl.step(step)))]);
        }
    }
}
