//! The help of every command and subcommand.

use clap::Command;

/// Each plugin, with the words that lead to it and to each of its subcommands.
fn commands() -> Vec<(Command, Vec<String>)> {
    let plugins = [
        unstuck_why_pending::command(),
        unstuck_buildmgr::command(),
        unstuck_rebalance::command(),
        unstuck_bmo_status::command(),
    ];
    let paths = |plugin: Command| {
        let own = plugin.get_subcommands().map(|own| vec![own.get_name().to_owned()]);
        Vec::from_iter(own.chain([Vec::new()]).map(|path| (plugin.clone(), path)))
    };
    plugins.into_iter().flat_map(paths).collect()
}

fn help(plugin: &Command, path: &[String], flag: &str) -> String {
    let words = ["plugin"].into_iter().chain(path.iter().map(String::as_str)).chain([flag]);
    plugin.clone().term_width(80).try_get_matches_from(words).expect_err("it is help").to_string()
}

#[test]
fn help_leads_with_examples_that_parse_and_only_names_the_rare_flags() {
    for (plugin, path) in commands() {
        let text = help(&plugin, &path, "--help");
        assert_eq!(text, help(&plugin, &path, "-h"));
        assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
        let (described, named) = text.split_once("Also, as in kubectl:").expect("a footer");
        assert!(described.contains("--context") && !described.contains("--token"), "{text}");
        assert!(named.contains("--token"), "{text}");

        let second = text.split("\n\n").nth(1).unwrap_or_default();
        let examples = second.strip_prefix("Examples:\n").unwrap_or_else(|| panic!("{text}"));
        for example in examples.lines() {
            let (line, _) = example.split_once(" # ").unwrap_or_else(|| panic!("{text}"));
            let parsed = plugin.clone().try_get_matches_from(line.split_whitespace().skip(1));
            assert!(parsed.is_ok(), "{line}: {parsed:?}");
        }
    }
}

#[test]
fn a_flag_that_a_subcommand_has_no_use_for_is_parsed_and_not_shown() {
    let (plugin, path) = (unstuck_buildmgr::command(), ["logs".to_owned()]);
    assert!(!help(&plugin, &path, "-h").contains("--dry-run"));
    for words in [["plugin", "--yes", "logs", "nav"], ["plugin", "logs", "nav", "--yes"]] {
        assert!(plugin.clone().get_matches_from(words).get_flag("yes"));
    }
}
