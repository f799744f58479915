//! A server checks names and labels, but a dump can hold anything in any field.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{HOSTILE, assert_inert};
use crate::fault_injection::shop::Shop;
use crate::fault_injection::{each_of, kubeconfig};
use crate::run::{Ran, Run, each, in_repository};

/// A command, its dump, and words of that dump which its report and its commands repeat.
pub(super) struct Sample {
    pub line: &'static str,
    objects: Value,
    words: &'static [&'static str],
}

pub(super) fn incident() -> Result<Sample> {
    let file = fs::read_to_string(in_repository("examples/why-pending/jenkins-deadlock.yaml"))?;
    let words = &["jenkins", "typhon-133-1pmgb", "titan-11", "rpi5", "hermes"];
    Ok(Sample { line: "why-pending", objects: serde_yaml::from_str(&file)?, words })
}

fn samples() -> Result<Vec<Sample>> {
    let of_shop = |line, kinds, words| -> Result<Sample> {
        let objects = Shop::shared().run_kubectl(&["get", "-A", "-o", "json", kinds])?.parse()?;
        Ok(Sample { line, objects, words })
    };
    let fleet = "clusters,resourcebindings,workloadrebalancers";
    Ok(vec![
        incident()?,
        of_shop("why-pending", "nodes,pods", &["hungry", "shop", "node-0", "small"])?,
        of_shop("buildmgr status", "jobs,pods,configmaps,robots", &["nav", "compile", "shop"])?,
        of_shop("rebalance plan", fleet, &["lost", "shop", "member2"])?,
        of_shop("rebalance status", fleet, &["lost", "shop", "nightly"])?,
        of_shop(
            "bmo-status",
            "baremetalhosts,secrets,deployments,pods,configmaps",
            &["rack-1", "rack-2", "someone"],
        )?,
    ])
}

impl Sample {
    /// Writes `dump.json`, in which `word` is `text` in every value.
    pub(super) fn poisoned(&self, word: &str, text: &str) -> Result<TempDir> {
        let (folder, dump) = (TempDir::new()?, replaced(&self.objects, word, text));
        fs::write(folder.path().join("dump.json"), dump.to_string())?;
        Ok(folder)
    }

    pub(super) fn command(&self, folder: &TempDir, flags: &str) -> Command {
        let line = format!("{} --from dump.json --now 2100-01-01T00:00:00Z {flags}", self.line);
        let mut command = kubeconfig::direct(Shop::shared(), &line);
        command.current_dir(folder);
        command
    }
}

fn replaced(value: &Value, word: &str, text: &str) -> Value {
    match value {
        Value::String(own) => match own.parse::<Value>() {
            Ok(inner @ Value::Object(_)) => json!(replaced(&inner, word, text).to_string()),
            _ => json!(own.replace(word, text)),
        },
        Value::Array(items) => items.iter().map(|item| replaced(item, word, text)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), replaced(value, word, text))).collect()
        }
        other => other.clone(),
    }
}

/// Checks each sample with each of its words turned into each text.
fn with_each(
    texts: &[&str],
    check: impl Fn(&TempDir, &dyn Fn(&str) -> Ran, &str) -> Result<()> + Sync,
) -> Result<()> {
    let samples = samples()?;
    let words =
        samples.iter().flat_map(|sample| sample.words.iter().map(move |word| (sample, word)));
    let cases = words.flat_map(|(sample, word)| {
        let title = move |text| format!("{} with {word} as {text:?}", sample.line);
        texts.iter().map(move |text| (title(text), (sample, word, text)))
    });
    each_of(2, cases, |(sample, word, text)| {
        let folder = sample.poisoned(word, text)?;
        check(&folder, &|flags| sample.command(&folder, flags).run(), text)
    })
}

#[test]
fn no_name_or_label_brings_a_control_code_into_any_format() -> Result<()> {
    with_each(&[&format!("{HOSTILE}\n")], |_, run, _| {
        for format in ["wide", "json", "yaml", "name"] {
            let ran = run(&format!("-o {format} --color always"));
            ensure!(matches!(ran.code, Some(0 | 3)), "{ran:?}");
            assert_inert(format, &(ran.stdout + &ran.stderr));
        }
        let yaml: Value = serde_yaml::from_str(&run("-o yaml").stdout)?;
        ensure!(yaml == run("-o json").json(), "YAML and JSON differ");
        Ok(())
    })
}

#[test]
fn a_pasted_command_runs_kubectl_and_nothing_else() -> Result<()> {
    let nasty = "a b';touch x;'\"$(touch x)`touch x`>x\\ *\ntouch x #";
    with_each(&[nasty, "--all"], |folder, run, text| {
        let report = run("-o json").json();
        let remedies = each(&report["findings"]).flat_map(|finding| each(&finding["remedies"]));
        for command in remedies.flat_map(|one| each(&one["commands"])).filter_map(Value::as_str) {
            let script = format!("kubectl() {{ printf '%s\\n' \"$@\" >&2; }}; {command}");
            let ran =
                Command::new("/bin/sh").args(["-c", &script]).current_dir(folder).run().exits(0);
            ensure!(fs::read_dir(folder)?.count() == 1, "{command} made a file");
            let words: Vec<_> = ran.stderr.lines().take_while(|word| *word != "--").collect();
            // A name is never split, and never taken for a flag.
            let is_flag = |pair: &[&str]| pair[1].starts_with(text) && pair[0] != "-n";
            let is_split = |word: &&str| {
                word.contains("touch") && !word.matches("touch").count().is_multiple_of(4)
            };
            let is_flagged = text.starts_with('-') && words.windows(2).any(is_flag);
            ensure!(!is_flagged && !words.iter().any(is_split), "{command} gives {words:?}");
        }
        Ok(())
    })
}

/// What the real kubectl makes of a YAML document that has a kind.
pub(super) fn as_kubectl_reads(yaml: &str) -> Value {
    let mut kubectl = Shop::shared().kubectl();
    kubectl.args(["patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", "json"]);
    kubectl.feed(yaml).exits(0).json()
}

/// Strings that YAML 1.1 takes for something else.
pub(super) const AMBIGUOUS: &[&str] = &[
    "yes", "N", "off", "null", "~", "1_000", "0644", "0o7", "0x1f", "1e3", "1.10", ".inf", "12:30",
];

#[test]
fn a_yaml_report_means_to_kubectl_what_the_json_one_does() -> Result<()> {
    let samples = samples()?;
    let mut texts = AMBIGUOUS.iter().cycle();
    for sample in &samples {
        for (word, text) in sample.words.iter().zip(&mut texts) {
            let folder = sample.poisoned(word, text)?;
            let [yaml, json] =
                ["-o yaml", "-o json"].map(|flags| sample.command(&folder, flags).run());
            let head = "apiVersion: example.com/v1\nkind: Report\nmetadata: {name: report}\n";
            let mut read = as_kubectl_reads(&format!("{head}{}", yaml.stdout));
            let fields = read.as_object_mut().expect("an object");
            fields.retain(|field, _| !head.contains(&format!("{field}: ")));
            let [read, meant] = [read, json.json()].map(|report| format!("{report:#}"));
            let difference = read.lines().zip(meant.lines()).find(|(read, meant)| read != meant);
            assert_eq!(difference, None, "{} with {word} as {text}", sample.line);
        }
    }
    Ok(())
}
