//! What needs no cluster: subcommands, flags, fixed values, and names in files.

use std::fs;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::{Reply, assert_offers};
use crate::fake_server::FakeServer;
use crate::run::{PLUGINS, Plugin};

#[test]
fn subcommands_flags_and_their_values() {
    assert_offers(
        Reply::alone,
        &[
            ("buildmgr st", "status stop"),
            ("buildmgr -n fleet --yes re", "repair"),
            ("buildmgr help ap", "apply"),
            ("rebalance ", "cancel explain gc plan status ttl"),
            ("rebalance plan ", ""),
            ("rebalance deploy/web ", ""),
            ("rebalance gc --old", "--older-than"),
            ("rebalance --old", ""),
            ("buildmgr logs nav --fo", "--follow"),
            ("buildmgr logs nav --dry", ""),
            ("why-pending --as", "--as --as-group --as-uid --as-user-extra --assume-complete"),
            ("why-pending --audit --au", ""),
            ("why-pending --without-node a --with", "--without-node"),
            ("why-pending -- --au", ""),
            ("why-pending --recur", "--recursive"),
            ("why-pending -o ", "json markdown name text wide yaml"),
            ("why-pending -Ao j", "json"),
            ("why-pending -oj", "-ojson"),
            ("why-pending -o=j", "json"),
            ("why-pending --output=", "json markdown name text wide yaml"),
            ("why-pending --scheduler-version ", "1.31 1.32 1.33 1.34 1.35 1.36 1.37"),
            ("why-pending stateful", "statefulset/"),
            ("bmo-status --color a", "always auto"),
            ("bmo-status --dry-run=", "client none server"),
            ("rebalance --dry-run s", "status"),
            ("rebalance --wait h", "healthy"),
            ("rebalance --ttl ", ""),
            ("rebalance --contxt prod ", ""),
            ("rebalance -é\u{1b} --", ""),
        ],
    );
}

#[test]
fn the_shell_offers_paths_only_where_one_belongs() {
    for (line, directive) in [
        ("why-pending --from ", 0),
        ("why-pending --kubeconfig=", 0),
        ("buildmgr apply -f ", 0),
        ("buildmgr apply --plan ", 0),
        ("why-pending --emit ", 16),
        ("why-pending -k ", 16),
        ("why-pending stateful", 6),
        ("why-pending --token ", 4),
        ("why-pending ", 4),
    ] {
        assert_eq!(Reply::alone(line).directive, directive, "after {line:?}");
    }
}

#[test]
fn every_flag_in_the_help_is_offered() {
    for Plugin { name, command, .. } in PLUGINS {
        let mut plugin = command();
        plugin.build();
        let inner = plugin.get_subcommands().map(|it| (format!("{name} {}", it.get_name()), it));
        for (line, command) in inner.chain([(name.to_owned(), &plugin)]) {
            let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
            let mut longs: Vec<_> = shown.filter_map(|arg| arg.get_long()).collect();
            longs.sort_unstable();
            let offered = Reply::alone(&format!("{line} --")).words;
            assert_eq!(offered.iter().map(|word| &word[2..]).collect::<Vec<_>>(), longs, "{line}");
        }
    }
}

#[test]
fn dumps_and_manifests_give_names_with_no_connection() {
    let server = FakeServer::silent();
    let ask = |line: &str| {
        let (plugin, rest) = line.split_once(' ').expect("a line has several words");
        Reply::alone(&format!("{plugin} --server {} {rest}", server.url))
    };
    let jenkins = "why-pending --from examples/why-pending/jenkins-deadlock.yaml";
    let hosts = "bmo-status --from=examples/bmo-status/user-data-secret-missing.yaml";
    let build = "buildmgr plan -f examples/buildmgr/build.yaml";
    assert_offers(
        ask,
        &[
            (&format!("{jenkins} "), "jenkins-6c86fdd766-js5rx"),
            (&format!("{jenkins} -n default "), ""),
            (&format!("{jenkins} ks/her"), "ks/hermes ks/hermes-chat"),
            (&format!("{jenkins} --without-node titan-0"), "titan-07 titan-08 titan-0a"),
            (&format!("{hosts} "), "alder"),
            (&format!("{build} --rerun d"), "dependencies drivers"),
            (&format!("{build} --instance cloud-1=c"), "cloud-1=cloud-1"),
            ("buildmgr --from a=examples/buildmgr/build.yaml logs nav s", "simulator"),
            ("why-pending --from - ", ""),
            ("why-pending --from no-such-file ", ""),
        ],
    );
    assert_eq!(server.requests(), [""; 0]);
}

#[test]
fn zsh_and_fish_get_no_word_that_their_scripts_would_garble() {
    let build = "buildmgr plan -f examples/buildmgr/build.yaml";
    for shell in ["/bin/zsh", "/usr/bin/fish"] {
        assert_offers(
            |line| Reply::from_command(super::completer(line).env("SHELL", shell)),
            &[
                (&format!("{build} --instance edge=c"), "edge=cloud-1"),
                (&format!("{build} --instance edge-1=c"), ""),
                (&format!("{build} --instance=edge-1=c"), "cloud-1"),
                (&format!("{build} --instance=c"), "cloud-1"),
            ],
        );
    }
}

#[test]
fn names_that_a_shell_or_a_terminal_would_obey_are_left_out() -> Result<()> {
    let folder = TempDir::new()?;
    let path = folder.path().join("pods.json");
    let names = ["$(id)", "a`id`", "a b", "a\n:0", "a\tb", "a\u{1b}[2J", "--yes", ":0", "a*", "ok"];
    let pod = |name| {
        let mut pod = unstuck_harness::objects::pod("x\n$(id)", name, &[]);
        pod["status"] = json!({"phase": "Pending"});
        pod
    };
    fs::write(&path, json!({"kind": "List", "items": names.map(pod)}).to_string())?;
    let line = format!("why-pending --from {} ", path.display());
    assert_offers(Reply::alone, &[(&line, "ok")]);
    let said = String::from_utf8(super::completer(&line).output()?.stdout)?;
    assert!(!said.contains(['$', '(', '\u{1b}']), "{said}");
    Ok(())
}
