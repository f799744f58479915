//! `kubectl why-pending` on large clusters, against the bare download of their pods and nodes.
//!
//! Run it with `cargo bench --bench scale`, and see `-- --help`. docs/performance.md has the method.

mod dump;
mod growth;
mod measure;
mod rows;
mod shapes;

use std::io;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use unstuck_harness::ControlPlane;
use unstuck_harness::scale_fixtures::{LargeCluster, Shape};

use self::rows::{Bench, Work};

#[derive(Parser)]
struct Cli {
    /// The shapes of cluster to load, one after the other
    #[arg(long, value_delimiter = ',', default_value = "dumps,plain,heavy,devices")]
    shapes: Vec<ShapeName>,
    /// Their sizes. Each has 30 running pods a node, and a Pending pod for every 5 nodes
    #[arg(long, value_delimiter = ',', default_value = "500,1000,5000")]
    nodes: Vec<usize>,
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "live,ahead,json")]
    work: Vec<Work>,
    /// How many runs each median is of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Keep each cluster up for profiling, and measure the work named on each line of stdin
    #[arg(long)]
    keep: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ShapeName {
    Plain,
    Heavy,
    Devices,
    /// No cluster, but small and large dumps of several shapes
    Dumps,
}

fn run(cluster: LargeCluster, cli: &Cli) -> Result<Bench> {
    let (started, plane) = (Instant::now(), ControlPlane::builder().scheduler(false).start()?);
    cluster.load(&plane)?;
    let LargeCluster { shape, nodes, pending } = cluster;
    println!("\n{shape:?}: {nodes} nodes, {pending} Pending, loaded in {:.0?}", started.elapsed());
    let mut bench = Bench::new(cluster, cli.runs.into());
    if !cli.keep {
        cli.work.iter().try_for_each(|work| bench.measure(*work, &plane))?;
        return Ok(bench);
    }
    println!("export KUBECONFIG={}", plane.kubeconfig().display());
    for line in io::stdin().lines() {
        let work = Work::from_str(line?.trim(), true).map_err(anyhow::Error::msg);
        match work.and_then(|work| bench.measure(work, &plane)) {
            Ok(()) => println!("done"),
            Err(error) => println!("failed: {error:#}"),
        }
    }
    Ok(bench)
}

fn main() -> Result<()> {
    if let Some(outcome) = measure::as_wrapper() {
        return outcome;
    }
    let (cli, mut missed) = (Cli::parse(), 0);
    for name in &cli.shapes {
        let shape = match name {
            ShapeName::Plain => Shape::Plain,
            ShapeName::Heavy => Shape::Heavy,
            ShapeName::Devices => Shape::Devices,
            ShapeName::Dumps => {
                missed += growth::run(cli.runs.into())?;
                continue;
            }
        };
        let mut earlier: Vec<Bench> = Vec::new();
        // Devices have a limit at one size only.
        let is_wanted =
            |nodes: &&usize| shape != Shape::Devices || **nodes == 1000 || cli.nodes.len() == 1;
        for &nodes in cli.nodes.iter().filter(is_wanted) {
            let mut bench = run(LargeCluster { shape, nodes, pending: nodes.div_ceil(5) }, &cli)?;
            earlier.iter().for_each(|smaller| bench.compare(smaller));
            missed += bench.missed;
            earlier.push(bench);
        }
    }
    ensure!(missed == 0, "{missed} rows miss their limits");
    Ok(())
}
