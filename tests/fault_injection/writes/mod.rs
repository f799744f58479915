//! Every command that writes is killed at each write in turn, loses each reply in turn, and is denied
//! by admission control. Running it again reaches the same end, with nothing done twice.
//!
//! Each runs with its plugin's roles from `rbac/` and no other rights, which shows that they suffice.

mod bmo_status;
mod buildmgr;
mod denials;
mod rebalance;
mod why_pending;

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use unstuck_harness::faults::{Exchange, Fault, Proxy};
use unstuck_harness::{ControlPlane, wait_until};

use self::denials::Denial;
use super::{each_of, kubeconfig};
use crate::run::Ran;
use crate::running::Running;

/// One staging of a command, in a namespace of its own.
pub struct Round<'a> {
    pub namespace: String,
    fault: Option<(usize, Fault)>,
    denial: Option<Denial>,
    seen: &'a Mutex<Option<Baseline>>,
}

/// What an undisturbed run came to.
#[derive(Clone)]
struct Baseline {
    writes: usize,
    accepted_writes: Vec<String>,
    end: Value,
}

/// Stages the command, and hands it to [`Round::run`].
pub type Errand<T> = (&'static str, fn(&T, &Round) -> Result<()>);

/// Plays each errand undisturbed, and then once for each write and each fault.
pub fn survive<T: Sync>(width: usize, world: &T, errands: &[Errand<T>]) -> Result<()> {
    let baselines: Vec<_> = errands.iter().map(|_| Mutex::new(None)).collect();
    let play = |(index, fault): (usize, Option<(usize, Fault)>)| {
        let (title, errand) = errands[index];
        let tag = fault.map_or("calm".into(), |(at, fault)| format!("{fault:?}-{at}"));
        let namespace = format!("{title}-{tag}").to_lowercase().replace("(429, 0)", "");
        errand(world, &Round { namespace, fault, denial: None, seen: &baselines[index] })
    };
    let calm =
        errands.iter().enumerate().map(|(index, (title, _))| (title.to_string(), (index, None)));
    each_of(width, calm, play)?;
    let mut cases = Vec::new();
    for (index, (title, _)) in errands.iter().enumerate() {
        let baseline = baselines[index].lock().unwrap_or_else(PoisonError::into_inner);
        for at in 0..baseline.as_ref().map_or(0, |baseline| baseline.writes) {
            // To be killed before a write is to be killed after the one before it.
            let faults = [Fault::Mute, Fault::LoseReply].into_iter();
            let throttled = (index == 0).then_some(Fault::Defer(429, 0));
            let first = [Fault::Swallow].into_iter().chain(throttled).filter(|_| at == 0);
            cases.extend(faults.chain(first).map(|fault| {
                (format!("{title} with {fault:?} at write {at}"), (index, Some((at, fault))))
            }));
        }
    }
    each_of(width, cases, play)?;
    // Every errand meets the usual denial, and the others take turns.
    let denied = errands.iter().enumerate().flat_map(|(index, (title, _))| {
        [Denial::Invalid, Denial::OTHERS[index % Denial::OTHERS.len()]]
            .map(|denial| (format!("{title} denied with {denial:?}"), (index, denial)))
    });
    each_of(width, denied, |(index, denial)| {
        let (title, errand) = errands[index];
        let namespace = format!("{title}-{}", denial.group());
        let (denial, seen) = (Some(denial), &baselines[index]);
        errand(world, &Round { namespace, fault: None, denial, seen })
    })
}

/// A command, and where it runs.
pub struct Task<'a> {
    /// Each context with its plane. The first is current.
    pub clusters: &'a [(&'a str, &'a ControlPlane)],
    pub line: &'a str,
    /// The contents of `manifest.json`, in the folder that it runs in.
    pub manifest: Value,
    /// Whether its last write records that it has ended. The same line is then a new request, so it
    /// is not run again.
    pub signs_off: bool,
}

impl<'a> Task<'a> {
    pub fn new(clusters: &'a [(&'a str, &'a ControlPlane)], line: &'a str) -> Self {
        Self { clusters, line, manifest: Value::Null, signs_off: false }
    }

    fn start(&self, folder: &TempDir) -> Running {
        let mut command = kubeconfig::direct(self.clusters[0].1, self.line);
        command.args(["--yes", "-o", "json"]).current_dir(folder);
        command.env("KUBECONFIG", "kubeconfig");
        command.env("HOME", folder.path()).env("TMPDIR", folder.path());
        Running::start(command, &[])
    }
}

impl Round<'_> {
    /// `end` waits for the cluster to settle, and describes it. Its namespace reads as `@`.
    pub fn run(&self, task: Task, end: impl Fn() -> Result<Value>) -> Result<()> {
        let (count, fault) = (Arc::new(AtomicUsize::new(0)), self.fault);
        if let Some(denial) = self.denial {
            self.run_denied(&task, denial)?;
        }
        let proxies = task.clusters.iter().map(|(_, plane)| {
            let count = count.clone();
            Proxy::start(plane, move |request| {
                let index = request.is_write().then(|| count.fetch_add(1, Ordering::SeqCst))?;
                fault.filter(|(at, _)| *at == index).map(|(_, fault)| fault)
            })
        });
        let proxies = proxies.collect::<Result<Vec<_>>>()?;
        let folder = self.folder(&task, &proxies, None)?;
        let start = || task.start(&folder);
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut first = start();
        match fault.zip(seen.as_ref()) {
            None | Some(((_, Fault::Defer(..)), _)) => {
                let ran = first.end();
                ensure!(matches!(ran.code, Some(0 | 3)), "{ran:?}");
            }
            Some(((at, fault), baseline)) => {
                if fault == Fault::LoseReply {
                    reports_unconfirmed(first.end())?;
                } else {
                    let has_injected = || proxies.iter().any(Proxy::has_injected);
                    wait_until("the write", || Ok(has_injected() || first.has_ended()?))?;
                    drop(first);
                }
                if !(task.signs_off && at + 1 == baseline.writes && fault != Fault::Swallow) {
                    let again = start().end();
                    let is_gone = ["not found", "there is no remedy"];
                    let is_gone = is_gone.iter().any(|phrase| again.stderr.contains(phrase));
                    ensure!(matches!(again.code, Some(0 | 3)) || is_gone, "{again:?}");
                }
            }
        }
        let end = end()?.to_string().replace(&self.namespace, "@").parse()?;
        let exchanges: Vec<_> = proxies.iter().flat_map(Proxy::exchanges).collect();
        let forbidden = exchanges.iter().find(|exchange| exchange.status == Some(403));
        ensure!(
            forbidden.is_none(),
            "the roles lack a right: {:?}",
            forbidden.map(|one| &one.request.target)
        );
        let now = Baseline {
            writes: count.load(Ordering::SeqCst),
            accepted_writes: accepted_writes(&exchanges),
            end,
        };
        let Some(calm) = seen else {
            ensure!(now.writes > 0, "it wrote nothing");
            *self.seen.lock().unwrap_or_else(PoisonError::into_inner) = Some(now);
            return Ok(());
        };
        ensure!(now.end == calm.end, "it ended in {}, and not in {}", now.end, calm.end);
        let times = |accepted_writes: &[String], describe: &String| {
            accepted_writes.iter().filter(|other| *other == describe).count()
        };
        // A controller that cleans up may be first in one run, and the plugin in another.
        let most = |describe: &String| {
            times(&calm.accepted_writes, describe).max(describe.starts_with("DELETE").into())
        };
        let is_once = now
            .accepted_writes
            .iter()
            .all(|describe| times(&now.accepted_writes, describe) <= most(describe));
        ensure!(is_once, "it did {:?}, and not {:?}", now.accepted_writes, calm.accepted_writes);
        Ok(())
    }

    /// The command fails with the server's message, claims no write, and sends none twice.
    fn run_denied(&self, task: &Task, denial: Denial) -> Result<()> {
        if !task.clusters[0].1.has("a ValidatingAdmissionPolicy", 30)? {
            return Ok(());
        }
        let proxies = task.clusters.iter().map(|(_, plane)| Proxy::start(plane, |_| None));
        let proxies = proxies.collect::<Result<Vec<_>>>()?;
        let folder = self.folder(task, &proxies, Some(denial))?;
        let ran = task.start(&folder).end();
        let is_shown = [&ran.stdout, &ran.stderr].iter().any(|it| it.contains(denials::MESSAGE));
        ensure!(matches!(ran.code, Some(1 | 3)) && is_shown, "{ran:?}");
        let report: Value = ran.stdout.parse().unwrap_or_default();
        ensure!(crate::run::each(&report["writes"]).count() == 0, "{ran:?}");
        for proxy in proxies {
            let mut sent = HashSet::new();
            for Exchange { request, .. } in proxy.exchanges() {
                let is_new = sent.insert((request.target.clone(), request.body().to_vec()));
                ensure!(is_new || !request.is_write(), "it repeats {}: {ran:?}", request.target);
            }
        }
        Ok(())
    }

    fn folder(&self, task: &Task, proxies: &[Proxy], denial: Option<Denial>) -> Result<TempDir> {
        let ways = task.clusters.iter().zip(proxies);
        let ways: Vec<_> =
            ways.map(|((name, plane), proxy)| (*name, *plane, &*proxy.url)).collect();
        let (mut config, folder) =
            (kubeconfig::with_contexts(&self.namespace, &ways), TempDir::new()?);
        for user in config["users"].as_array_mut().into_iter().flatten() {
            user["user"]["as"] = json!(REPAIRER);
            user["user"]["as-groups"] = denial.map(Denial::group).into_iter().collect();
        }
        std::fs::write(folder.path().join("kubeconfig"), config.to_string())?;
        std::fs::write(folder.path().join("manifest.json"), task.manifest.to_string())?;
        Ok(folder)
    }
}

const REPAIRER: &str = "repairer";

/// Gives the user that errands run as one plugin's two roles, and installs the denials.
pub fn empower(plane: &ControlPlane, plugin: &str) -> Result<()> {
    denials::install(plane)?;
    crate::access::roles::install(plane)?;
    let grant =
        |role| crate::access::roles::grant(plane, REPAIRER, &format!("{plugin}-{role}"), "");
    ["read", "repair"].into_iter().try_for_each(grant)
}

/// A run that lost a reply finishes all the same, or says that it does not know what was done.
fn reports_unconfirmed(ran: Ran) -> Result<()> {
    let is_told = ran.code == Some(1) && ran.stderr.contains("may have been carried out");
    ensure!(ran.code == Some(0) || is_told, "{ran:?}");
    Ok(())
}

/// The verb and resource of each creation, deletion and eviction that the server accepted.
/// Whether a patch was applied twice shows in the end state.
fn accepted_writes(exchanges: &[Exchange]) -> Vec<String> {
    let done = exchanges.iter().filter(|Exchange { request, status, .. }| {
        request.is_write() && request.method != "PATCH" && status.is_some_and(|code| code < 300)
    });
    let describe = |Exchange { request, .. }: &Exchange| {
        let resource = request.path().rsplit('/').nth(usize::from(request.method == "DELETE"));
        format!("{} {}", request.method, resource.unwrap_or_default())
    };
    done.map(describe).collect()
}

#[test]
fn a_write_that_stalls_ends_at_the_timeout_and_is_reported_as_unconfirmed() -> Result<()> {
    let lines = [
        "why-pending hungry --fix --remedy lower-request:shop/hungry",
        "buildmgr delete nav",
        "rebalance deployment/web",
        "bmo-status -n metal rack-2 --fix --remedy unpause:metal/rack-2",
    ];
    each_of(3, lines.map(|line| (line.to_owned(), line)), |line| {
        let shop = super::shop::Shop::shared();
        let proxy = Proxy::start(shop, |request| request.is_write().then_some(Fault::Swallow))?;
        let ran = shop.start(&format!("{line} --yes --timeout 5"), &proxy.url)?.end().exits(1);
        ensure!(ran.stderr.contains("took more than 5s"), "{ran:?}");
        if proxy.has_injected() { reports_unconfirmed(ran) } else { Ok(()) }
    })
}
