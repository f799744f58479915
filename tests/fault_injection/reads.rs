//! A read gives the same report or fails clearly, whatever happens to its requests.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use anyhow::{Result, ensure};
use unstuck_harness::faults::{Fault, Proxy, Request};
use unstuck_harness::wait_until;

use super::each_of;
use super::shop::{READS, Read, Shop, WATCHES, typical};
use crate::run::Ran;

/// Exit 1 with a line of error, or else a report that lists what it missed.
fn is_reported(ran: &Ran, phrases: &[&str]) -> bool {
    let tells = |text: &str| phrases.iter().any(|phrase| text.contains(phrase));
    let report: serde_json::Value = ran.stdout.parse().unwrap_or_default();
    match ran.code {
        Some(1) => ran.stderr.lines().any(|line| line.starts_with("error: ") && tells(line)),
        Some(0 | 3) => tells(&report["unchecked"].to_string()),
        _ => false,
    }
}

fn is_same(shop: &Shop, read: &Read, ran: &Ran) -> bool {
    ran.code == Some(read.code) && ran.stdout == shop.baseline(read)
}

fn is_log(request: &Request) -> bool {
    request.path().ends_with("/log")
}

#[test]
fn a_fault_that_passes_changes_no_report() -> Result<()> {
    let shop = Shop::shared();
    let faults = [Fault::Defer(429, 0), Fault::Refuse(502), Fault::Reset, Fault::LoseReply];
    let cases = READS.iter().flat_map(|read| {
        faults.map(|fault| (format!("{} after {fault:?}", read.line), (read, fault)))
    });
    each_of(8, cases, |(read, fault)| {
        // The first try of the first and of one later page of every list. Half a log is printed.
        let tried = Mutex::new(HashSet::new());
        let proxy = Proxy::start(shop, move |request| {
            let key = (request.path().to_owned(), request.option("continue").is_some());
            let is_first = tried.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
            (is_first && !(is_log(request) && fault == Fault::Reset)).then_some(fault)
        })?;
        let ran = shop.start(&read.steady(), &proxy.url)?.end();
        ensure!(proxy.has_injected() && is_same(shop, read, &ran), "{ran:?}");
        Ok(())
    })
}

#[test]
fn a_list_whose_every_token_expires_is_still_read_whole() -> Result<()> {
    let (shop, has_injected) = (Shop::shared(), AtomicBool::new(false));
    each_of(4, READS.iter().map(|read| (read.line.to_owned(), read)), |read| {
        let proxy =
            Proxy::start(shop, |request| request.option("continue").map(|_| Fault::Refuse(410)))?;
        let ran = shop.start(&read.steady(), &proxy.url)?.end();
        has_injected.fetch_or(proxy.has_injected(), Ordering::SeqCst);
        ensure!(is_same(shop, read, &ran), "{ran:?}");
        Ok(())
    })?;
    ensure!(has_injected.into_inner(), "no list had a second page");
    Ok(())
}

/// Each path that a read asks for, and whether that was for a later page.
fn places(shop: &Shop, read: &Read) -> Result<BTreeSet<(String, bool)>> {
    let proxy = Proxy::start(shop, |_| None)?;
    let ran = shop.start(&read.steady(), &proxy.url)?.end();
    ensure!(is_same(shop, read, &ran), "the proxy changes the report: {ran:?}");
    let served = proxy.exchanges().into_iter().filter(|exchange| exchange.status == Some(200));
    let requests = served.map(|exchange| exchange.request);
    Ok(requests.map(|one| (one.path().to_owned(), one.option("continue").is_some())).collect())
}

#[test]
fn a_fault_that_lasts_is_never_taken_for_an_answer() -> Result<()> {
    let (shop, mut cases) = (Shop::shared(), Vec::new());
    for read in READS {
        for (index, place) in places(shop, read)?.into_iter().enumerate() {
            // Every place is cut short, which nothing but its reader can notice. A log has no end
            // mark, so there nothing can. The other faults take turns.
            let others = [Fault::Stall, Fault::Defer(500, 0), Fault::Reset];
            let faults = match place.0.ends_with("/log") {
                true => others.to_vec(),
                false => vec![Fault::Truncate, others[index % others.len()]],
            };
            cases.extend(faults.into_iter().map(|fault| {
                (format!("{} with {fault:?} on {place:?}", read.line), (read, place.clone(), fault))
            }));
        }
    }
    each_of(8, cases, |(read, (path, is_later), fault)| {
        let proxy = Proxy::start(shop, move |request| {
            (request.path() == path && request.option("continue").is_some() == is_later)
                .then_some(fault)
        })?;
        let (limits, phrases): (&[_], &[_]) = match fault {
            // On a busy machine the shorter limit can end before the stall is reached.
            Fault::Stall => (&[2, 10, 40], &["s; raise --timeout", "did not arrive within"]),
            Fault::Truncate => (&[0], &["unreadable answer"]),
            Fault::Reset => (&[0], &["cannot reach"]),
            _ => (&[0], &["the server is having a bad day"]),
        };
        for limit in limits {
            let ran =
                shop.start(&format!("{} --timeout {limit}", read.steady()), &proxy.url)?.end();
            if proxy.has_injected() {
                ensure!(is_reported(&ran, phrases) || is_same(shop, read, &ran), "{ran:?}");
                return Ok(());
            }
        }
        anyhow::bail!("the fault never struck")
    })
}

#[test]
fn a_request_timeout_ends_a_stall_too() -> Result<()> {
    let shop = Shop::shared();
    each_of(4, READS.iter().map(|read| (read.line.to_owned(), read)), |read| {
        let proxy = Proxy::start(shop, |_| Some(Fault::Stall))?;
        let ran = shop.start(&format!("{} --request-timeout 300ms", read.line), &proxy.url)?.end();
        ensure!(is_reported(&ran, &["did not answer within 300ms"]), "{ran:?}");
        Ok(())
    })
}

#[test]
fn a_restart_of_the_server_gives_the_same_report_or_a_clear_failure() -> Result<()> {
    let shop = Shop::open()?;
    shop.baseline(&READS[0]);
    // Each read is held after its first answer. One of each pair goes on while the server is down,
    // and the other once it is back.
    let gates = [(); 2].map(|()| Arc::new(RwLock::new(())));
    let [down, back] = gates.each_ref().map(|gate| gate.write());
    let mut held = Vec::new();
    for (read, gate) in typical().into_iter().flat_map(|read| [(read, 0), (read, 1)]) {
        let (lock, is_first) = (gates[gate].clone(), AtomicBool::new(true));
        let proxy = Proxy::start(&shop, move |_| {
            drop((!is_first.swap(false, Ordering::SeqCst)).then(|| lock.read()));
            None
        })?;
        let running = shop.start(&format!("{} --request-timeout 0", read.steady()), &proxy.url)?;
        wait_until("a first answer", || Ok(!proxy.exchanges().is_empty()))?;
        held.push((gate, read, running, proxy));
    }
    let mut watches = Vec::new();
    for (line, first) in WATCHES {
        let mut watch = shop.start(line, shop.server())?;
        watch.until(first)?;
        watches.push(watch);
    }

    shop.stop_apiserver();
    drop(down);
    let (early, late): (Vec<_>, Vec<_>) = held.into_iter().partition(|(gate, ..)| *gate == 0);
    for (_, read, running, _proxy) in early {
        let ran = running.end();
        assert!(is_reported(&ran, &["cannot reach"]), "{}: {ran:?}", read.line);
    }
    watches.iter_mut().try_for_each(|watch| watch.until("cannot reach"))?;
    shop.resume_apiserver()?;
    drop(back);
    for (_, read, running, _proxy) in late {
        let ran = running.end();
        assert!(is_same(&shop, read, &ran), "{}: {ran:?}", read.line);
    }
    // Every watch outlasts an outage, and never shows it as a cluster in which all is well.
    for mut watch in watches {
        watch.until_reconnected()?;
        let ran = watch.signal("INT").exits(3);
        assert!(!ran.stdout.contains("no longer holds"), "{ran:?}");
    }
    shop.stop_apiserver();
    Ok(())
}
