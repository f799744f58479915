//! `logs`: finds a step's cluster, pod and attempt.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_cli::exit::Outcome;
use unstuck_cli::output::{self, Style};
use unstuck_cli::source::Source;
use unstuck_client::{Connection, LogOptions};
use unstuck_core::objects::{Handle, Object};
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, duration, redact};

use super::{Fallible, read};
use crate::cli::{Cli, LogArgs};
use crate::clusters::Clusters;
use crate::kinds::{Job, Phase, Pod};
use crate::model::job::Progress;
use crate::model::step::job_name;
use crate::model::view::{self, NamespaceView};
use crate::recording::logs::{self, Lines, Logs};
use crate::report::{Problems, State};
use crate::status::{self, BuildStatus};

const POLL: Duration = Duration::from_millis(500);

pub async fn run(source: &Source, cli: &Cli, args: &LogArgs) -> Fallible<Outcome> {
    let clusters = Clusters::new(source, cli, cli.member.clone())?;
    let scope = read::scope(Some(&args.name), &clusters, cli);
    let members = read::read(&scope, &clusters, cli).await?;
    let mut problems = Problems::default();
    let mut statuses = status::analyse(&members, &scope, &mut problems);
    read::describe_missing(&members, &statuses, &scope, &mut problems);
    if let Some(on) = args.on.as_ref()
        && !statuses.is_empty()
    {
        let known = statuses.iter().map(|status| &status.member.cluster).join(", ");
        statuses
            .retain(|status| status.member.cluster == *on || status.instance.as_ref() == Some(on));
        problems.failures.extend(
            statuses.is_empty().then(|| format!("{} is not on {on}, but on {known}", args.name)),
        );
    }
    let chosen = choose(&statuses, args);
    if chosen.is_empty() && problems.failures.is_empty() {
        problems.failures.push(why_none(&statuses, args));
    }
    let has_several = chosen.len() > 1;
    let shown = RefCell::default();
    let each = chosen
        .iter()
        .map(|(status, job)| Log {
            status,
            job,
            prefix: if has_several {
                format!("[{}] ", status.member.cluster)
            } else {
                String::new()
            },
            args,
            clusters: &clusters,
            cli,
            shown: &shown,
        })
        .collect_vec();
    let mut outcomes = Vec::new();
    if args.follow {
        let limit = cli.input.overall_timeout().unwrap_or(Duration::MAX);
        outcomes = tokio::time::timeout(limit, join_all(each.iter().map(Log::print)))
            .await
            .map_err(|_| "the step outlasted --timeout")?;
    } else {
        for log in &each {
            let cluster = &log.status.member.cluster;
            let timeout = cli.input.wait_timeout();
            let late =
                format!("{cluster} took more than {}; raise --timeout", duration::human(timeout));
            outcomes.push(tokio::time::timeout(timeout, log.print()).await.unwrap_or(Err(late)));
        }
    }
    problems.failures.extend(outcomes.into_iter().filter_map(Result::err));
    clusters.recording.attach_logs(&shown.borrow());
    problems.failures.extend(clusters.save(scope.namespace.as_ref()).err().map(|e| e.to_string()));
    Ok(Outcome { failures: problems.failures, ..Outcome::default() })
}

/// The Jobs of the step that was named. Otherwise those that failed, else those that are running,
/// else each cluster's last.
fn choose<'a, 's>(
    statuses: &'a [BuildStatus<'s>],
    args: &LogArgs,
) -> Vec<(&'a BuildStatus<'s>, Name)> {
    let last = |is_it: &dyn Fn(&status::Row) -> bool| {
        let each = statuses
            .iter()
            .filter_map(|status| Some((status, status.rows.iter().rev().find(|row| is_it(row))?)));
        each.map(|(status, row)| (status, job_name(status.build, &row.step))).collect_vec()
    };
    match &args.step {
        Some(step) => last(&|row| {
            row.step == *step && (row.job.is_some() || (args.follow && row.state == State::Waiting))
        }),
        None => {
            let order = if args.follow {
                [State::Running, State::Blocked, State::Failed]
            } else {
                [State::Failed, State::Running, State::Blocked]
            };
            let states = order.into_iter().chain([State::Stopped, State::Succeeded]);
            states
                .map(|state| last(&|row| row.state == state && row.job.is_some()))
                .find(|jobs| !jobs.is_empty())
                .unwrap_or_default()
        }
    }
}

fn why_none(statuses: &[BuildStatus], args: &LogArgs) -> String {
    let rows = statuses.iter().flat_map(|status| &status.rows).collect_vec();
    let Some(step) = &args.step else { return format!("no step of {} has a Job", args.name) };
    match rows.iter().filter(|row| row.step == *step).map(|row| row.state).collect_vec() {
        states if states.is_empty() => format!(
            "{} has no step {step}, only {}",
            args.name,
            rows.iter().map(|row| &row.step).unique().join(", ")
        ),
        states if states.contains(&State::Succeeded) => {
            format!("step {step} has finished, and its log went with its Job")
        }
        states if states.contains(&State::Waiting) => {
            format!("step {step} has not started; --follow waits for it")
        }
        _ => format!("step {step} has no Job on the clusters that were read"),
    }
}

struct Log<'a> {
    status: &'a BuildStatus<'a>,
    job: &'a Name,
    prefix: String,
    args: &'a LogArgs,
    clusters: &'a Clusters<'a>,
    cli: &'a Cli,
    /// What was printed, for `--save`.
    shown: &'a RefCell<Logs>,
}

impl Log<'_> {
    async fn print(&self) -> Result<(), String> {
        let cluster = &self.status.member.cluster;
        let namespace = self.status.view.namespace;
        let args = self.args;
        let connection = self.clusters.connection(cluster);
        let requests = [Request::named::<Job>(Some(namespace), self.job)]
            .into_iter()
            .chain(view::pods_of_jobs(namespace, [self.job]))
            .collect_vec();
        let mut printed = HashSet::new();
        let mut is_read = true;
        let started = tokio::time::Instant::now();
        loop {
            let (snapshot, needed) = match &connection {
                Some(connection) => (
                    self.clusters.fetch(connection, |now| now.require(&requests)).await?,
                    requests.clone(),
                ),
                None => (self.status.view.snapshot.fork(), self.pods_as_read()),
            };
            if let Some(gap) = needed.iter().find_map(|request| snapshot.gap(request)) {
                return Err(format!("cluster {cluster}: {}: {}", gap.what, gap.reason));
            }
            let view = NamespaceView { snapshot: &snapshot, namespace };
            let job = view.get::<Job>(self.job);
            let pods = job.map_or(Vec::new(), |job| view.pods_of(job));
            let begun = pods
                .iter()
                .enumerate()
                .filter(|(_, pod)| pod.phase() != Phase::Pending)
                .collect_vec();
            let wanted = begun
                .iter()
                .rev()
                .nth(usize::from(args.previous))
                .filter(|(_, pod)| !printed.contains(&pod.metadata.uid));
            if let Some((job, (attempt, pod))) = job.zip(wanted) {
                printed.insert(pod.metadata.uid.clone());
                self.cli.output.eprint(|page| {
                    page.paragraph(
                        0,
                        Style::Dim,
                        format!(
                            "{} on {cluster}, attempt {} (pod {})",
                            self.job,
                            attempt + 1,
                            pod.name()
                        ),
                    )
                });
                is_read = self.copy(connection.as_deref(), job, pod).await?;
            }
            let is_over = job.map_or(
                !printed.is_empty() || started.elapsed() > self.cli.input.wait_timeout(),
                |job| job.progress() != Progress::Running,
            );
            if !args.follow || !is_read || is_over {
                let why = match job.filter(|_| !is_over).and_then(|job| job.diagnose(view)) {
                    _ if args.previous => "has had no earlier attempt".into(),
                    Some(obstacle) => format!("has not started: {}", obstacle.why),
                    None if is_over && job.is_some() => "has no pod left".into(),
                    None => "has not started".to_owned(),
                };
                return if printed.is_empty() {
                    Err(format!("{} on {cluster} {why}", self.job))
                } else {
                    Ok(())
                };
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The list that gave a dump or a saved snapshot the pods of the build.
    fn pods_as_read(&self) -> Vec<Request> {
        let BuildStatus { view, build, .. } = self.status;
        let jobs = view.all_jobs_of(build).into_iter();
        Vec::from_iter(view::pods_of_jobs(view.namespace, jobs.map(|job| job.name())))
    }

    /// Prints a pod's log, and says whether anyone still reads.
    async fn copy(
        &self,
        connection: Option<&Connection>,
        job: &Job,
        pod: &Pod,
    ) -> Result<bool, String> {
        let cluster = &self.status.member.cluster;
        let record = &self.clusters.recording;
        let container = job.container()["name"].as_str().unwrap_or_default();
        let key = |cluster| logs::key(cluster, pod.namespace(), pod.name(), container);
        let mut written = Ok(true);
        let mut shown = Lines::default();
        let mut each = |line: String| {
            // A dump may have a log before the env values that it repeats.
            let line = redact::known(&line);
            written = output::write(&format!("{}{line}\n", self.prefix), self.cli.output.color);
            if self.clusters.source.recorder().is_some() {
                shown.push(line);
            }
            if matches!(written, Ok(true)) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let tail = self.args.tail;
        let is_cut = match connection {
            Some(connection) => {
                let options = LogOptions { follow: self.args.follow, tail };
                let handle = Handle::new(Pod::KIND, &pod.metadata);
                let read = connection.logs(&handle, container, options, each);
                read.await.map_err(|error| format!("cluster {cluster}: {error}"))?;
                tail == Some(shown.lines.len())
            }
            None => {
                let kept = record.logs.borrow().get(&key(record.given_name(cluster))).cloned();
                let Lines { lines, is_cut, .. } = kept.ok_or_else(|| {
                    format!("cluster {cluster}: the dump has no log of pod {}; `logs --save` on the cluster keeps one", pod.name())
                })?;
                if is_cut && tail.is_none_or(|tail| tail > lines.len()) {
                    let note = "Only the end of this log is at hand.";
                    self.cli.output.eprintln(Style::Dim, note);
                }
                let skipped = tail.map_or(0, |tail| lines.len().saturating_sub(tail));
                let _ = lines.into_iter().skip(skipped).try_for_each(&mut each);
                is_cut || skipped > 0
            }
        };
        shown.is_cut |= is_cut;
        self.shown.borrow_mut().insert(key(cluster), shown);
        written.map_err(|error| error.to_string())
    }
}
