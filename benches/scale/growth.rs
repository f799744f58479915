//! How much more CPU and memory each question takes for ten times the nodes. It needs no server.

use std::env;
use std::process::Command;

use anyhow::Result;

use crate::measure::{self, Sample};
use crate::shapes::{self, Dump};

const MOST_CPU: f64 = 15.0;
const MOST_MEMORY: f64 = 12.0;

/// Each row's name, its dump, the smaller number of nodes, and its flags. `-f` gets a manifest.
const ROWS: [(&str, Dump, usize, &str); 9] = [
    ("-f, one on each node", Dump::Plain, 200, "-f"),
    ("loss of a zone", Dump::Spread, 120, "--without-node topology.kubernetes.io/zone=zone-0"),
    ("preemption", Dump::Preempt, 200, "-A"),
    ("local volumes", Dump::Volumes, 25, "-A"),
    ("nominated pods", Dump::Nominated, 200, "-A"),
    ("Jobs", Dump::Jobs, 200, "-A"),
    ("--audit", Dump::Plain, 200, "-A --audit"),
    ("--capacity", Dump::Plain, 200, "-A --capacity"),
    ("--capacity, spread", Dump::Spread, 120, "-A --capacity"),
];

/// Gives how many rows miss their limits.
pub fn run(runs: usize) -> Result<usize> {
    let folder = tempfile::tempdir()?;
    let mut missed = 0;
    println!("\nTen times the nodes, from dumps");
    for (name, dump, nodes, flags) in ROWS {
        let [small, large] = [nodes, 10 * nodes].map(|nodes| -> Result<Vec<String>> {
            let [path, manifest] =
                ["dump", "manifest"].map(|it| folder.path().join(format!("{it}-{nodes}.json")));
            dump.write(&path, nodes)?;
            shapes::write_manifest(&manifest, nodes)?;
            let flags = flags
                .split(' ')
                .map(String::from)
                .chain((flags == "-f").then(|| manifest.display().to_string()));
            Ok(flags
                .chain(["--assume-complete".into(), format!("--from={}", path.display())])
                .collect())
        });
        let (small, large) = (small?, large?);
        let job = |args: &[String]| measure::wrapped(Command::new(env::current_exe()?), args);
        let samples = measure::medians(runs, || Ok(()), &[&|| job(&small), &|| job(&large)])?;
        let (Sample { cpu, memory, .. }, base) = (samples[1], samples[0]);
        let (times, more) = (cpu.div_duration_f64(base.cpu), memory as f64 / base.memory as f64);
        let holds = times <= MOST_CPU && more <= MOST_MEMORY;
        missed += usize::from(!holds);
        println!(
            "{name:>22} {:5} nodes {:5.2} s of CPU {times:5.1} times {:4} MiB {more:4.1} times  {} {MOST_CPU} and {MOST_MEMORY} times",
            10 * nodes,
            cpu.as_secs_f64(),
            memory >> 20,
            if holds { "within" } else { "MISSES" },
        );
    }
    Ok(missed)
}
