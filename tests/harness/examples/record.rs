//! Records what the real scheduler does with generated clusters, one JSON case a line.
//!
//! ```text
//! cargo run -p unstuck-harness --example record -- --seeds 60 --out tests/corpus/cases.jsonl.xz
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use liblzma::write::XzEncoder;
use unstuck_harness::oracle::{Expected, FAMILIES, Recorder, first_minor};

/// The strongest preset, `xz -9e`.
const XZ_PRESET: u32 = 9 | 1 << 31;

/// Records what the real scheduler does with generated clusters, one JSON case a line.
#[derive(Parser)]
struct Args {
    /// The seed of each family's first case
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    /// Cases per family
    #[arg(long, default_value_t = 5)]
    seeds: u64,
    /// Record only this family; may be repeated
    #[arg(long, value_parser = PossibleValuesParser::new(FAMILIES))]
    family: Vec<String>,
    /// Write here instead of to standard output, compressed if the name ends in .xz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn main() -> Result<()> {
    let mut args = Args::parse();
    if args.family.is_empty() {
        args.family = FAMILIES.map(String::from).into();
    }
    let create = |path: &Path| {
        File::create(path).with_context(|| format!("cannot create {}", path.display()))
    };
    let mut recorder = Recorder::start()?;
    let failures = match &args.out {
        None => record(&mut recorder, &args, &mut io::stdout())?,
        Some(path) if path.extension().is_some_and(|extension| extension == "xz") => {
            let mut encoder = XzEncoder::new(create(path)?, XZ_PRESET);
            let failures = record(&mut recorder, &args, &mut encoder)?;
            encoder.finish()?;
            failures
        }
        Some(path) => record(&mut recorder, &args, &mut create(path)?)?,
    };
    ensure!(failures == 0, "{failures} cases could not be recorded");
    Ok(())
}

/// Writes the cases, reports each family's verdicts, and returns the number of failures.
fn record(recorder: &mut Recorder, args: &Args, out: &mut impl Write) -> Result<usize> {
    let mut failures = 0;
    for family in &args.family {
        if !recorder.plane().has(family, first_minor(family))? {
            continue;
        }
        let mut verdicts = BTreeMap::<_, usize>::new();
        for seed in (args.first_seed..=u64::MAX).take(args.seeds.try_into()?) {
            match recorder.record(family, seed) {
                Ok(case) => {
                    writeln!(out, "{}", case.line())?;
                    let verdict = match case.expected {
                        Expected::Fits { .. } => "fits",
                        Expected::Scored { .. } => "scored",
                        Expected::Preempts { .. } => "preempts",
                        Expected::Unschedulable { .. } => "unschedulable",
                    };
                    *verdicts.entry(verdict).or_default() += 1;
                }
                Err(error) => {
                    eprintln!("{error:#}");
                    failures += 1;
                }
            }
        }
        let counts: Vec<_> =
            verdicts.iter().map(|(name, count)| format!("{count} {name}")).collect();
        eprintln!("{family}: {}", counts.join(", "));
    }
    Ok(failures)
}
