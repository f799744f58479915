//! A watch that fails or falls silent backs off, resumes where it was, and says so meanwhile.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use unstuck_harness::faults::{Fault, Proxy, Request};
use unstuck_harness::objects::{self, Edit};
use unstuck_harness::wait_until;

use super::each_of;
use super::shop::{Shop, WATCHES};
use crate::fake_server::{FakeServer, response};
use crate::run::alone;
use crate::running::Running;

#[test]
fn every_plugins_watch_resumes_without_listing() -> Result<()> {
    let shop = Shop::shared();
    let faults = [Fault::Refuse(429), Fault::Refuse(500), Fault::LoseReply];
    // buildmgr polls.
    let watches = WATCHES.iter().filter(|(line, _)| !line.starts_with("buildmgr"));
    let cases = watches.flat_map(|(line, _)| {
        faults.map(|fault| (format!("{line} after {fault:?}"), (line, fault)))
    });
    each_of(6, cases, |(line, fault)| {
        let tries = Mutex::new(HashMap::<String, usize>::new());
        let proxy = Proxy::start(shop, move |request| {
            request.option("watch")?;
            let mut tries = tries.lock().unwrap_or_else(PoisonError::into_inner);
            let count = tries.entry(request.target.clone()).or_default();
            *count += 1;
            (*count <= 2).then_some(fault)
        })?;
        let mut watch = shop.start(line, &proxy.url)?;
        watch.until(if fault == Fault::LoseReply { "cannot reach" } else { "to a watch of" })?;
        watch.until_reconnected()?;
        watch.signal("INT").exits(3);
        let requests = proxy.exchanges().into_iter().map(|exchange| exchange.request);
        let (watches, lists): (Vec<_>, Vec<_>) = requests
            .skip_while(|request| request.option("watch").is_none())
            .partition(|request| request.option("watch").is_some());
        let is_watched = |path| watches.iter().any(|watch| watch.path() == path);
        ensure!(!lists.iter().any(|list| is_watched(list.path())), "it listed again: {lists:?}");
        Ok(())
    })
}

#[test]
fn an_expired_watch_of_events_lists_only_those_again() -> Result<()> {
    let (shop, has_expired) = (Shop::shared(), AtomicBool::new(false));
    let is_of_events = |request: &Request| request.path().ends_with("/events");
    let proxy = Proxy::start(shop, move |request| {
        let is_it = is_of_events(request) && request.option("watch").is_some();
        (is_it && !has_expired.swap(true, Ordering::Relaxed)).then_some(Fault::Refuse(410))
    })?;
    let watch = shop.start("why-pending --watch", &proxy.url)?;
    let since_expiry = || {
        let later = proxy.exchanges().into_iter().skip_while(|it| it.fault.is_none()).skip(1);
        later.map(|it| it.request).partition::<Vec<_>, _>(|it| it.option("watch").is_some())
    };
    wait_until("a new watch", || Ok(since_expiry().0.iter().any(is_of_events)))?;
    watch.signal("INT").exits(3);
    let lists = since_expiry().1;
    assert!(!lists.is_empty() && lists.iter().all(is_of_events), "{lists:?}");
    Ok(())
}

fn added(name: &str, version: u32) -> Value {
    let pod = objects::pod("default", name, &[]).with(json!({
        "metadata": {"resourceVersion": version.to_string()},
        "spec": {"schedulingGates": [{"name": "example.com/wait"}]},
    }));
    json!({"type": "ADDED", "object": pod})
}

fn error(code: u16, details: Value) -> Value {
    let status = json!({"kind": "Status", "code": code, "message": "not now", "details": details});
    json!({"type": "ERROR", "object": status})
}

/// An empty cluster at version 1. Each watch of the pods gets the next of `script`, and then silence.
fn scripted(script: Vec<Vec<Value>>) -> (FakeServer, Running) {
    let script = Mutex::new(script.into_iter());
    let server = FakeServer::start(move |target, _, mut stream| {
        if !target.contains("watch=true") {
            let list = json!({"kind": "List", "metadata": {"resourceVersion": "1"}, "items": []});
            return stream.write_all(response(200, "", &list).as_bytes());
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        let mut script = script.lock().unwrap_or_else(PoisonError::into_inner);
        let events = if is_of_pods(target) { script.next() } else { None };
        drop(script);
        events.into_iter().flatten().try_for_each(|event| writeln!(stream, "{event}"))?;
        io::copy(&mut stream, &mut io::sink()).map(drop)
    });
    let watch = Running::start(alone(&format!("-A --watch -v 6 --server {}", server.url)), &[]);
    (server, watch)
}

fn is_of_pods(target: &str) -> bool {
    target.contains("/api/v1/pods?")
}

/// The version that each watch of the pods began at, and how often the server's version was read,
/// which is once for each round of lists.
fn history(server: &FakeServer) -> (Vec<String>, usize) {
    let requests = server.requests();
    let watches = requests.iter().filter(|head| is_of_pods(head) && head.contains("watch=true"));
    let version = |head: &String| Some(head.split_once("resourceVersion=")?.1[..1].to_owned());
    let rounds = requests.iter().filter(|head| head.starts_with("GET /version")).count();
    (watches.filter_map(version).collect(), rounds)
}

#[test]
fn error_events_get_longer_pauses_and_no_new_list() -> Result<()> {
    let (server, mut watch) = scripted(vec![
        vec![added("first", 2), error(429, json!({}))],
        vec![error(500, json!({}))],
        vec![error(429, json!({"retryAfterSeconds": 6}))],
        vec![added("second", 3)],
    ]);
    watch.until("second")?;
    let ran = watch.signal("INT");
    let (versions, rounds) = history(&server);
    assert_eq!((&versions[..4], rounds), (&["1", "2", "2", "2"].map(String::from)[..], 1));
    let pauses = ran.stderr.lines().filter_map(|line| line.split_once("not now; next try in "));
    let seconds = pauses.map(|(_, pause)| pause.trim_end_matches(" ms").parse::<u32>());
    let seconds = seconds.map(|pause| Ok(pause? / 1000)).collect::<Result<Vec<_>>>()?;
    assert_eq!(seconds, [1, 2, 6]);
    Ok(())
}

#[test]
fn only_an_expired_version_makes_it_list_again() -> Result<()> {
    let (server, mut watch) = scripted(vec![vec![error(410, json!({}))], vec![added("new", 2)]]);
    watch.until("default/new")?;
    assert_eq!(history(&server).1, 2);
    Ok(())
}

#[test]
fn a_watch_that_falls_silent_is_noticed_and_resumed() -> Result<()> {
    let (server, mut watch) = scripted(vec![vec![], vec![added("missed", 2)]]);
    watch.until("has sent nothing on a watch of")?;
    watch.until("default/missed")?;
    watch.until_reconnected()?;
    assert_eq!(history(&server).1, 1);
    Ok(())
}

#[test]
fn a_poll_that_gets_no_answer_is_noticed() -> Result<()> {
    let (shop, is_mute) = (Shop::shared(), Arc::new(AtomicBool::new(false)));
    let shared = is_mute.clone();
    let proxy = Proxy::start(shop, move |_| shared.load(Ordering::Relaxed).then_some(Fault::Mute))?;
    let mut watch = shop.start("buildmgr status --watch", &proxy.url)?;
    watch.until("compile")?;
    is_mute.store(true, Ordering::Relaxed);
    watch.until("no answer for 40s")?;
    watch.signal("INT").exits(1);
    Ok(())
}

#[test]
fn a_quiet_watch_of_a_real_server_is_renewed_without_a_warning() -> Result<()> {
    let shop = Shop::shared();
    let proxy = Proxy::start(shop, |_| None)?;
    let watch = shop.start("rebalance status --watch", &proxy.url)?;
    wait_until("a renewal", || {
        let exchanges = proxy.exchanges().into_iter().map(|exchange| exchange.request);
        let is_it = |it: &Request| {
            it.option("watch").is_some() && it.path().ends_with("/workloadrebalancers")
        };
        Ok(exchanges.filter(is_it).count() > 1)
    })?;
    let ran = watch.signal("INT").exits(3);
    assert!(!ran.stderr.contains("Warning"), "{ran:?}");
    let lists = proxy.exchanges().into_iter().filter(|it| it.request.path() == "/version");
    assert_eq!(lists.count(), 1);
    Ok(())
}
