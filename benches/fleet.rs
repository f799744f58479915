//! `kubectl rebalance plan -A` on a large fleet, against the bare download of the lists it reads.
//!
//! Run it with `cargo bench --bench fleet`. The API server is real and on loopback, where a
//! download is as cheap as it gets.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{binding, cluster, deployment, dynamic, weighted};
use unstuck_harness::karmada::{self, BINDINGS, CLUSTER_BINDINGS, CLUSTERS, REBALANCERS};
use unstuck_harness::objects::{Edit, collection};
use unstuck_harness::{ControlPlane, wait_until};

const WORKLOADS: usize = 10_000;
const MEMBERS: usize = 100;
const WRITERS: usize = 8;
const RUNS: usize = 5;

fn member(index: usize) -> String {
    format!("member-{}", index % MEMBERS)
}

/// A quarter each: static weights, room in three clusters, room in all of them, and duplicated.
fn workload(index: usize) -> Value {
    let [a, b, c] = [0, 1, 2].map(|offset| member(index / 4 + offset));
    let placement = match index % 4 {
        0 => weighted(&[(&a, 1), (&b, 2), (&c, 3)]),
        1 => dynamic(&[&a, &b, &c]),
        2 => dynamic(&[]),
        _ => json!({"clusterAffinity": {"clusterNames": [a, b]}}),
    };
    binding(&deployment("default", &format!("app-{index}")), placement, &[(&a, 6), (&b, 6)])
}

fn fill(plane: &ControlPlane) -> Result<()> {
    for index in 0..MEMBERS {
        plane.create(&cluster(&member(index), 100 + index as u32))?;
    }
    // Without a status subresource, one request stores a whole binding.
    let path =
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/resourcebindings.work.karmada.io";
    let mut definition = plane.get(path)?;
    for version in definition["spec"]["versions"].as_array_mut().into_iter().flatten() {
        version.merge(json!({"subresources": null}));
    }
    plane.call("PUT", path, Some(&definition))?;
    let post = |binding: Value, query| {
        plane.call("POST", &format!("{}{query}", collection(&binding)), Some(&binding))
    };
    wait_until("the change", || Ok(post(workload(0), "?dryRun=All")?["status"].is_object()))?;
    thread::scope(|scope| {
        let write = |first| {
            (first..WORKLOADS)
                .step_by(WRITERS)
                .try_for_each(|index| post(workload(index), "").map(drop))
        };
        let writers: Vec<_> = (0..WRITERS).map(|first| scope.spawn(move || write(first))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer ends"))
    })
}

/// In pages of the plugin's size, and with nothing parsed.
fn download(plane: &ControlPlane) -> Result<()> {
    for path in [BINDINGS, CLUSTER_BINDINGS, CLUSTERS, REBALANCERS] {
        let mut token = String::new();
        loop {
            let page = plane.text("GET", &format!("{path}?limit=500&continue={token}"), None)?;
            let rest = page.rsplit_once(r#""continue":""#).map_or("", |(_, rest)| rest);
            token = rest.split('"').next().unwrap_or_default().to_owned();
            if token.is_empty() {
                break;
            }
        }
    }
    Ok(())
}

fn plan(plane: &ControlPlane, format: &str) -> Result<()> {
    let mut command = plane.command(env!("CARGO_BIN_EXE_kubectl-rebalance"), &[]);
    let output = command.args(["plan", "-A", "-o", format]).output()?;
    ensure!(output.status.code() == Some(3), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn main() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    karmada::install(&plane)?;
    fill(&plane)?;
    let jobs: [(&str, &dyn Fn() -> Result<()>); 3] = [
        ("bare download", &|| download(&plane)),
        ("plan -A", &|| plan(&plane, "text")),
        ("plan -A -o json", &|| plan(&plane, "json")),
    ];
    // In turns, so that a change in the machine's load hits them all.
    let mut times = [[Duration::ZERO; RUNS]; 3];
    for run in 0..RUNS {
        for ((_, job), times) in jobs.iter().zip(&mut times) {
            let start = Instant::now();
            job()?;
            times[run] = start.elapsed();
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    let ratio = |job: usize| times[job][RUNS / 2].div_duration_f64(times[0][RUNS / 2]);
    for (job, ((name, _), times)) in jobs.iter().zip(&times).enumerate() {
        let (least, median, most) = (times[0], times[RUNS / 2], times[RUNS - 1]);
        println!("{name:>15}: {median:.2?} ({least:.2?} to {most:.2?}), {:.2} times", ratio(job));
    }
    ensure!(ratio(1) <= 1.5, "the limit is 1.5");
    Ok(())
}
