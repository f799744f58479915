//! `repair`, `stop` and `delete`: show the writes, ask, and send them.

use futures_util::future::join_all;
use itertools::Itertools;
use unstuck_cli::{
    exit::{Outcome, UsageError},
    flags::DryRun,
    output::{self, Console, Tone},
};
use unstuck_core::{Name, objects::Object, report::Severity};

use super::{Fallible, is_confirmed, outcome, reading, writer::Writer};
use crate::{
    cli::Cli,
    clusters::Clusters,
    kinds::{ConfigMap, FederatedManager, Manager},
    model::{
        ledger,
        write::{Change, Write},
    },
    report::Remarks,
    survey::{
        self, Scope,
        chores::{self, Chores},
    },
};

/// A build that is moving is stopped in this many rounds at most.
const ROUNDS: usize = 5;
/// The time that a controller gets to notice that a build is gone. In a pass that began before, it
/// would create again what we delete next, and so rerun a step.
const LAST_PASS: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Chore {
    Repair,
    Stop,
    Delete,
}

async fn work_out(
    chore: Chore,
    scope: &Scope,
    clusters: &Clusters<'_>,
    cli: &Cli,
) -> Fallible<(Chores, Remarks, String)> {
    let (members, mut remarks) = (reading::read(scope, clusters, cli).await?, Remarks::default());
    let standings = survey::of(&members, scope, &mut remarks);
    let nothing = reading::absence(&members, &standings, scope, &mut remarks);
    let chores = match chore {
        Chore::Repair => chores::repair(&standings, &clusters.hints(), &mut remarks),
        Chore::Stop => chores::stop(&standings),
        Chore::Delete => chores::delete(&members, &standings, scope, &mut remarks),
    };
    Ok((chores, remarks, nothing))
}

pub async fn run(cli: &Cli, chore: Chore, name: Option<&Name>) -> Fallible<Outcome> {
    let clusters = Clusters::new(cli, cli.member.clone());
    let scope = reading::scope(name, &clusters, cli);
    if chore != Chore::Repair && scope.namespace.is_none() {
        return Err(UsageError("this acts on one build, so it takes -n and not -A".into()).into());
    }
    let (Chores { changes, mut writes }, mut remarks, nothing) =
        work_out(chore, &scope, &clusters, cli).await?;
    let mut report = remarks.report(changes);
    if writes.is_empty() || (chore == Chore::Delete && remarks.has_errors()) {
        output::print(&report, &cli.output)?;
        let nothing = if writes.is_empty() { nothing } else { Console::DECLINED.into() };
        if !nothing.is_empty() {
            cli.console().say(Tone::Plain, nothing);
        }
        return Ok(outcome(&report, remarks, &clusters, cli));
    }
    cli.console().preview(&report)?;
    let links = writes.iter().filter_map(|(cluster, _)| clusters.link(cluster)).collect_vec();
    let (writer, is_real) = (Writer::new(cli.input.patience()), cli.write.dry_run == DryRun::None);
    if !is_confirmed(links.iter().map(|link| link.name()), cli)? {
        cli.console().conclude(&report, |page| page.say(0, Tone::Plain, Console::DECLINED))?;
        return Ok(Outcome { stuck: true, ..outcome(&report, remarks, &clusters, cli) });
    }
    let mut unsent = Vec::new();
    for _ in 0..if cli.write.dry_run == DryRun::Client { 0 } else { ROUNDS } {
        for wave in waves(&writes) {
            unsent = send(&wave, &writer, &clusters, !is_real).await;
            if !unsent.is_empty() {
                break;
            }
        }
        // An apply or an operator may have gone on to the next step meanwhile.
        if chore == Chore::Repair || !is_real || unsent.iter().any(|(is_stale, _)| !is_stale) {
            break;
        }
        let (again, ..) = work_out(chore, &scope, &clusters, cli).await?;
        if again.writes.is_empty() || (chore == Chore::Delete && unsent.is_empty()) {
            unsent.clear();
            break;
        }
        writes = again.writes;
    }
    remarks.failures.extend(unsent.iter().map(|(_, why)| why.clone()));
    report.writes = writer.into_writes();
    if chore == Chore::Repair && is_real && unsent.is_empty() {
        for finding in &mut report.findings {
            (finding.severity, finding.message) =
                (Severity::Info, format!("Repaired: {}", finding.message));
        }
    }
    cli.console().conclude(&report, |page| match is_real {
        true => page.writes(&report.writes),
        false => page.say(0, Tone::Plain, Console::DRY_RUN),
    })?;
    Ok(outcome(&report, remarks, &clusters, cli))
}

/// Each wave is sent only once the one before has gone through on every cluster.
///
/// KubeFed would bring back what is deleted in a member before its own object is. The ledgers name
/// the members, so they go last, and the very last is the one that a rerun starts from.
fn waves(writes: &[(Name, Vec<Write>)]) -> [Vec<(Name, Vec<Write>)>; 4] {
    let ends_ledger = |write: &Write| {
        let name = &write.object.name;
        write.change == Change::Delete
            && write.object.kind == ConfigMap::KIND
            && name.ends_with(ledger::name("").as_str())
    };
    let first = writes.iter().find(|(_, own)| own.iter().any(ends_ledger)).map(|(name, _)| name);
    let wave_of = |cluster: &Name, write: &Write| match ends_ledger(write) {
        true => 2 + usize::from(Some(cluster) == first),
        false => usize::from(write.object.kind != FederatedManager::KIND),
    };
    std::array::from_fn(|wave| {
        let each = writes.iter().map(|(cluster, own)| {
            let own = own.iter().filter(|write| wave_of(cluster, write) == wave);
            (cluster.clone(), own.cloned().collect())
        });
        each.collect()
    })
}

/// Sends each cluster's writes in order, up to its first failure. Gives those failures, each with
/// whether the object had merely changed.
async fn send(
    writes: &[(Name, Vec<Write>)],
    writer: &Writer,
    clusters: &Clusters<'_>,
    dry_run: bool,
) -> Vec<(bool, String)> {
    let each = writes.iter().map(async |(cluster, writes)| {
        let link = clusters.link(cluster)?;
        for write in writes {
            match writer.send(&link, write, dry_run).await {
                // What was to be deleted is gone already.
                Err(error) if write.change == Change::Delete && error.is_stale() => {}
                Err(error) => {
                    return Some((
                        error.is_stale(),
                        format!("cluster {cluster}: cannot {write}: {error}"),
                    ));
                }
                Ok(()) => {
                    let is_build =
                        [FederatedManager::KIND, Manager::KIND].contains(&write.object.kind);
                    if is_build && write.change == Change::Delete && !dry_run {
                        tokio::time::sleep(LAST_PASS).await;
                    }
                }
            }
        }
        None
    });
    join_all(each).await.into_iter().flatten().collect()
}
