//! `logs`: finds a step's cluster, pod and attempt.

use std::{collections::HashSet, ops::ControlFlow, time::Duration};

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_common::{
    Name,
    connection::LogOptions,
    exit::Outcome,
    objects::{Object, Phase, Pod},
    output::{self, Tone},
    source::Handle,
};

use super::{Fallible, status};
use crate::{
    cli::{Cli, LogArgs},
    clusters::Clusters,
    kinds::Job,
    model::{
        job::Progress,
        site::{self, Site},
        step::job_name,
    },
    report::{Remarks, State},
    survey::{self, Standing},
};

const POLL: Duration = Duration::from_millis(500);

pub async fn run(cli: &Cli, args: &LogArgs) -> Fallible<Outcome> {
    let clusters = Clusters::new(cli, cli.member.clone());
    let scope = status::scope(Some(&args.name), &clusters, cli);
    let (members, mut remarks) = (status::read(&scope, &clusters, cli).await?, Remarks::default());
    let mut standings = survey::of(&members, &scope, &mut remarks);
    status::absence(&members, &standings, &scope, &mut remarks);
    if let Some(on) = args.on.as_ref().filter(|_| !standings.is_empty()) {
        let known = standings.iter().map(|standing| &standing.member.cluster).join(", ");
        standings.retain(|standing| {
            standing.member.cluster == *on || standing.instance.as_ref() == Some(on)
        });
        remarks.failures.extend(
            standings.is_empty().then(|| format!("{} is not on {on}, but on {known}", args.name)),
        );
    }
    let chosen = choose(&standings, args);
    if chosen.is_empty() && remarks.failures.is_empty() {
        remarks.failures.push(why_none(&standings, args));
    }
    let has_several = chosen.len() > 1;
    let each = chosen
        .iter()
        .map(|(standing, job)| Log {
            standing,
            job,
            prefix: if has_several {
                format!("[{}] ", standing.member.cluster)
            } else {
                String::new()
            },
            args,
            clusters: &clusters,
            cli,
        })
        .collect_vec();
    let mut outcomes = Vec::new();
    if args.follow {
        let limit = cli.input.limit().unwrap_or(Duration::MAX);
        outcomes = tokio::time::timeout(limit, join_all(each.iter().map(Log::print)))
            .await
            .map_err(|_| "the step outlasted --timeout")?;
    } else {
        for log in &each {
            outcomes.push(log.print().await);
        }
    }
    remarks.failures.extend(outcomes.into_iter().filter_map(Result::err));
    Ok(Outcome { failures: remarks.failures, ..Outcome::default() })
}

/// The Jobs of the step that was named. Otherwise those that failed, else those that are running,
/// else each cluster's last.
fn choose<'a, 's>(standings: &'a [Standing<'s>], args: &LogArgs) -> Vec<(&'a Standing<'s>, Name)> {
    let last = |is_it: &dyn Fn(&survey::Row) -> bool| {
        let each = standings.iter().filter_map(|standing| {
            Some((standing, standing.rows.iter().rev().find(|row| is_it(row))?))
        });
        each.map(|(standing, row)| (standing, job_name(standing.build, &row.step))).collect_vec()
    };
    match &args.step {
        Some(step) => last(&|row| {
            row.step == *step && (row.job.is_some() || (args.follow && row.state == State::Waiting))
        }),
        None => {
            let order = if args.follow {
                [State::Running, State::Failed]
            } else {
                [State::Failed, State::Running]
            };
            let states = order.into_iter().chain([State::Stopped, State::Succeeded]);
            states
                .map(|state| last(&|row| row.state == state && row.job.is_some()))
                .find(|jobs| !jobs.is_empty())
                .unwrap_or_default()
        }
    }
}

fn why_none(standings: &[Standing], args: &LogArgs) -> String {
    let rows = standings.iter().flat_map(|standing| &standing.rows).collect_vec();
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
    standing: &'a Standing<'a>,
    job: &'a Name,
    prefix: String,
    args: &'a LogArgs,
    clusters: &'a Clusters<'a>,
    cli: &'a Cli,
}

impl Log<'_> {
    async fn print(&self) -> Result<(), String> {
        let (cluster, namespace, args) =
            (&self.standing.member.cluster, self.standing.site.namespace, self.args);
        let Some(link) = self.clusters.link(cluster) else { return Ok(()) };
        let requests = [site::named::<Job>(Some(namespace), self.job)]
            .into_iter()
            .chain(site::pods_of_jobs(namespace, [self.job]))
            .collect_vec();
        let (mut printed, mut is_read, started) =
            (HashSet::new(), true, tokio::time::Instant::now());
        loop {
            let snapshot =
                self.clusters.gather(&link, |snapshot| snapshot.require(&requests)).await?;
            if let Some(gap) = requests.iter().find_map(|request| snapshot.gap(request)) {
                return Err(format!("cluster {cluster}: {}: {}", gap.what, gap.reason));
            }
            let site = Site { snapshot: &snapshot, namespace };
            let job = site.get::<Job>(self.job);
            let pods = job.map_or(Vec::new(), |job| site.pods_of(job));
            let begun = pods
                .iter()
                .enumerate()
                .filter(|(_, pod)| pod.phase != Phase::Pending)
                .collect_vec();
            let wanted = begun
                .iter()
                .rev()
                .nth(usize::from(args.previous))
                .filter(|(_, pod)| !printed.contains(&pod.metadata.uid));
            if let Some((job, (attempt, pod))) = job.zip(wanted) {
                printed.insert(pod.metadata.uid.clone());
                output::tell(self.cli.output.color, |page| {
                    page.say(
                        0,
                        Tone::Faint,
                        format!(
                            "{} on {cluster}, attempt {} (pod {})",
                            self.job,
                            attempt + 1,
                            pod.name()
                        ),
                    )
                });
                let each = |line: String| {
                    is_read =
                        output::write(&format!("{}{line}\n", self.prefix), self.cli.output.color)
                            .unwrap_or(false);
                    if is_read { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                };
                let (container, options) = (
                    job.container()["name"].as_str().unwrap_or_default(),
                    LogOptions { follow: args.follow, tail: args.tail },
                );
                link.log_of(&Handle::new(Pod::KIND, &pod.metadata), container, options, each)
                    .await
                    .map_err(|error| format!("cluster {cluster}: {error}"))?;
            }
            let is_over = job.map_or(
                !printed.is_empty() || started.elapsed() > self.cli.input.patience(),
                |job| job.progress() != Progress::Running,
            );
            if !args.follow || !is_read || is_over {
                let why = match job.and_then(|job| job.hitch(site)) {
                    _ if args.previous => "has had no earlier attempt".into(),
                    Some(hitch) => format!("has not started: {hitch}"),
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
}
