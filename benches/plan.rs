//! How `kubectl buildmgr plan` scales with clusters, when each request is answered 100 ms late.
//!
//! Run it with `cargo bench --bench plan`. The clusters are loopback servers that are empty but
//! for a Robot.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/fake_server.rs"]
mod fake_server;

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use fake_server::{FakeServer, response};

const DELAY: Duration = Duration::from_millis(100);
const STEPS: usize = 20;
const RUNS: usize = 7;

fn cluster(name: &str) -> FakeServer {
    let robot = json!({
        "metadata": {"name": "rover", "namespace": "default", "labels": {"robolaunch.io/cloud-instance": name}},
        "status": {"image": "example.com/ros:1"},
    });
    FakeServer::http(move |target, _| {
        thread::sleep(DELAY);
        let path = target.split('?').next().unwrap_or_default();
        let items = match path.rsplit('/').next() {
            Some("robots") => json!([robot]),
            Some("namespaces") => json!([{"metadata": {"name": "default"}}]),
            _ => json!([]),
        };
        response(200, "", &json!({"kind": "List", "metadata": {}, "items": items}))
    })
}

/// The median time of a plan.
fn measure(count: usize) -> Result<Duration> {
    let names: Vec<_> = (0..count).map(|index| format!("robot-{index}")).collect();
    let servers: Vec<_> = names.iter().map(|name| cluster(name)).collect();
    let each = |entry: &dyn Fn(&String, &FakeServer) -> Value| -> Value {
        names.iter().zip(&servers).map(|(name, server)| entry(name, server)).collect()
    };
    let kubeconfig = json!({
        "current-context": names[0],
        "clusters": each(&|name, server| json!({"name": name, "cluster": {"server": server.url}})),
        "contexts": each(&|name, _| json!({"name": name, "context": {"cluster": name}})),
    });
    let step = |index| json!({"name": format!("step-{index}"), "workspace": "ws", "command": "make", "instances": names});
    let build = json!({
        "apiVersion": "types.kubefed.io/v1beta1",
        "kind": "FederatedBuildManager",
        "metadata": {"name": "nav"},
        "spec": {
            "template": {"spec": {"steps": (0..STEPS).map(step).collect::<Value>()}},
            "placement": {"clusters": each(&|name, _| json!({"name": name}))},
        },
    });
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string())?;
    fs::write(folder.path().join("build.json"), build.to_string())?;
    let mut plan = Command::new(env!("CARGO_BIN_EXE_kubectl-buildmgr"));
    plan.env_clear().env("KUBECONFIG", "kubeconfig").current_dir(&folder);

    plan.args(["plan", "-f", "build.json", "-o", "json"]);

    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let output = plan.output()?;
        times.push(start.elapsed());
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout)?;
        ensure!(report["summary"]["toBeCreated"] == count * STEPS, "{}", report["summary"]);
    }
    times.sort();
    let requests = servers.iter().map(|server| server.requests().len()).sum::<usize>() / RUNS;
    println!("{count:>2} clusters: {} ms, {requests} requests", times[RUNS / 2].as_millis());
    Ok(times[RUNS / 2])
}

fn main() -> Result<()> {
    let (one, fifty) = (measure(1)?, measure(50)?);
    let ratio = fifty.div_duration_f64(one);
    println!("50 clusters take {ratio:.2} times as long as one");
    ensure!(ratio < 3.0, "the limit is 3");
    Ok(())
}
