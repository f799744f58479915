//! What is measured, and the limits that it is held to.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::de::IgnoredAny;
use serde_json::json;
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::{self, Edit};
use unstuck_harness::scale_fixtures::{self, LargeCluster, Shape};

use crate::dump;
use crate::measure::{self, Sample};

const MIB: f64 = (1 << 20) as f64;
const WATCH: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, ValueEnum)]
pub enum Work {
    /// One Pending pod, and all of them
    Live,
    /// The same while nothing changes, so that the watch cache cannot show that it is current
    Quiet,
    /// `--from` a JSON dump
    Json,
    /// `--from` a YAML dump
    Yaml,
    /// `--audit`, `--capacity` and the loss of a zone
    Ahead,
    /// `--watch` for three minutes, while pods come and go
    Watch,
}

pub struct Bench {
    cluster: LargeCluster,
    runs: usize,
    /// The answer for all Pending pods.
    all: Option<Sample>,
    pub missed: usize,
}

fn download(plane: &ControlPlane) -> Result<Sample> {
    let read = |list| -> Result<u64> {
        let body = scale_fixtures::protobuf(plane, &format!("/api/v1/{list}?resourceVersion=0"))?;
        Ok(io::copy(&mut BufReader::with_capacity(1 << 16, body), &mut io::sink())?)
    };
    measure::timed(|| Ok((2, read("pods")? + read("nodes")?)))
}

/// The server's collection takes half as long as a download, and would otherwise hit some runs only.
fn collect_garbage(plane: &ControlPlane) -> Result<()> {
    io::copy(&mut scale_fixtures::protobuf(plane, "/debug/pprof/heap?gc=1")?, &mut io::sink())?;
    Ok(())
}

impl Bench {
    pub fn new(cluster: LargeCluster, runs: usize) -> Self {
        Self { cluster, runs, all: None, missed: 0 }
    }

    pub fn measure(&mut self, work: Work, plane: &ControlPlane) -> Result<()> {
        let _pulse =
            (!matches!(work, Work::Quiet)).then(|| scale_fixtures::pulse(plane)).transpose()?;
        let (namespace, pod) = self.cluster.first_pending();
        let (bare, all) = (|| download(plane), || measure::plugin(plane, &["-A"]));
        let from = |dump: &std::path::Path| {
            measure::plugin(plane, &["-A", "--assume-complete", "--from", &dump.to_string_lossy()])
        };
        match work {
            Work::Live | Work::Quiet => {
                let is_live = matches!(work, Work::Live);
                // Any other write moves etcd's version beyond that of the caches.
                plane.patch("/api/v1/namespaces/default", &noted(Instant::now()))?;
                let one = || measure::plugin(plane, &["-n", namespace, pod]);
                let samples =
                    measure::medians(self.runs, || collect_garbage(plane), &[&bare, &one, &all])?;
                let state = if is_live { "" } else { ", quiet" };
                let (one, all) = match self.cluster.shape {
                    Shape::Plain => (1.5, 1.2),
                    Shape::Heavy => (3.0, 1.8),
                    Shape::Devices => (3.0, 3.0),
                };
                let limit = |ratio| is_live.then_some((ratio, self.most_memory()));
                let (one, all) = (limit(one), limit(all));
                self.row("bare download", samples[0], samples[0], None);
                self.row(&format!("one pod{state}"), samples[1], samples[0], one);
                self.row(&format!("all pods{state}"), samples[2], samples[0], all);
                self.all = is_live.then_some(samples[2]).or(self.all);
            }
            // Its dump would lack the devices.
            Work::Json | Work::Yaml if self.cluster.shape == Shape::Devices => {}
            Work::Json => {
                let dump = dump::json(plane)?;
                let size = (0, fs::metadata(&dump)?.len());
                let pass = || {
                    let file = BufReader::with_capacity(1 << 16, File::open(&dump)?);
                    measure::timed(|| Ok(serde_json::from_reader(file).map(|IgnoredAny| size)?))
                };
                let samples = measure::medians(self.runs, || Ok(()), &[&pass, &|| from(&dump)])?;
                self.row("serde_json pass", samples[0], samples[0], None);
                let ratio = if self.cluster.shape == Shape::Plain { 2.0 } else { 4.0 };
                self.row("--from JSON", samples[1], samples[0], Some((ratio, self.most_memory())));
            }
            Work::Yaml => {
                let dump = dump::yaml(plane)?;
                let sample = Sample { received: fs::metadata(&dump)?.len(), ..from(&dump)? };
                self.row("--from YAML", sample, download(plane)?, None);
            }
            Work::Ahead => {
                let ask = |flag| move || measure::plugin(plane, &["-A", flag]);
                let rows = [
                    ("--audit", ask("--audit")),
                    ("--capacity", ask("--capacity")),
                    (
                        "loss of a zone",
                        ask("--without-node=topology.kubernetes.io/zone=zone-00000"),
                    ),
                ];
                let samples = measure::medians(
                    self.runs,
                    || collect_garbage(plane),
                    &[&bare, &rows[0].1, &rows[1].1, &rows[2].1],
                )?;
                let limit = (self.cluster.shape == Shape::Heavy && self.cluster.nodes >= 5000)
                    .then_some((3.0, f64::INFINITY));
                for ((name, _), sample) in rows.iter().zip(&samples[1..]) {
                    self.row(name, *sample, samples[0], limit);
                }
            }
            Work::Watch => self.watch(plane, namespace)?,
        }
        Ok(())
    }

    /// In MiB.
    fn most_memory(&self) -> f64 {
        match (self.cluster.nodes, self.cluster.shape) {
            (1001.., _) => 400.0,
            (_, Shape::Plain) => 100.0,
            _ => 200.0,
        }
    }

    /// `limit` is a ratio and a number of MiB. The limits begin at 1,000 nodes.
    fn row(&mut self, name: &str, sample: Sample, base: Sample, limit: Option<(f64, f64)>) {
        let Sample { time, memory, requests, received, .. } = sample;
        let (ratio, memory) = (time.div_duration_f64(base.time), memory as f64 / MIB);
        let verdict = limit.filter(|_| self.cluster.nodes >= 1000).map_or(
            String::new(),
            |(most, most_memory)| {
                let room = if most_memory.is_finite() {
                    format!(", {most_memory} MiB")
                } else {
                    String::new()
                };
                self.judge(ratio <= most && memory <= most_memory, &format!("{most} times{room}"))
            },
        );
        let peak = if memory > 0.0 { format!("{memory:.0} MiB peak") } else { String::new() };
        println!(
            "{name:>16} {:6.2} s {ratio:5.2} times {peak:>13} {requests:4} requests {:5.0} MiB read{verdict}",
            time.as_secs_f64(),
            received as f64 / MIB,
        );
    }

    fn judge(&mut self, holds: bool, limit: &str) -> String {
        self.missed += usize::from(!holds);
        format!("  {} {limit}", if holds { "within" } else { "MISSES" })
    }

    /// Holds the growth from a cluster of a tenth the size to its limit.
    pub fn compare(&mut self, smaller: &Self) {
        let both = self.all.zip(smaller.all);
        if let Some((own, other)) =
            both.filter(|_| self.cluster.nodes == 10 * smaller.cluster.nodes)
        {
            let time = own.time.div_duration_f64(other.time);
            let memory = own.memory as f64 / other.memory as f64;
            let verdict = self.judge(time.max(memory) <= 12.0, "12 times");
            println!(
                "ten times the size takes {time:.1} times the time, {memory:.1} the memory{verdict}"
            );
        }
    }

    /// No two of the passing pods share their labels or their spec, so any that is kept shows.
    fn watch(&mut self, plane: &ControlPlane, namespace: &str) -> Result<()> {
        let mut command = plane.command(measure::PLUGIN, &[]);
        let mut child = command.args(["-A", "--watch"]).stdout(Stdio::null()).spawn()?;
        let (started, mut passed, mut sizes) = (Instant::now(), 0, Vec::new());
        let churn = (1..=6).try_for_each(|part| -> Result<()> {
            while started.elapsed() < WATCH * part / 6 {
                passed += 1;
                let pod = objects::pod(namespace, "passing", &[("memory", &format!("{passed}Ki"))]);
                let labels = json!({"run": passed.to_string()});
                let own =
                    json!({"metadata": {"labels": labels}, "spec": {"nodeName": "node-00000"}});
                plane.delete_now(&objects::location(&plane.create(&pod.with(own))?))?;
                thread::sleep(Duration::from_millis(20));
            }
            ensure!(child.try_wait()?.is_none(), "the watch ended");
            sizes.push(measure::resident(child.id())? >> 20);
            Ok(())
        });
        child.kill()?;
        child.wait()?;
        churn?;
        let most = |sizes: &[u64]| sizes.iter().copied().max().unwrap_or(0);
        let verdict = self.judge(most(&sizes[3..]) * 10 <= most(&sizes[..3]) * 11, "a tenth more");
        println!("{:>16} {sizes:?} MiB while {passed} pods passed{verdict}", "--watch");
        Ok(())
    }
}

fn noted(time: Instant) -> serde_json::Value {
    json!({"metadata": {"annotations": {"example.com/noted": format!("{time:?}")}}})
}
