//! `kubectl bmo-status` on 5,000 hosts, against the bare download of what it reads.
//!
//! Run it with `cargo bench --bench hosts`. The API server and Ironic are real and on loopback,
//! where a download is as cheap as it gets.

use std::process::Output;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::metal3::{self, Ironic, Kubelet, layouts};
use unstuck_harness::objects::{self, Edit};

const HOSTS: usize = 5000;
const NAMESPACES: usize = 10;
const WRITERS: usize = 8;
const RUNS: usize = 5;
const HOME: &str = "baremetal-operator-system";

/// A name, the position of the job that it is compared with, and the work.
type Job<'a> = (&'a str, usize, &'a dyn Fn() -> Result<()>);

/// One host in fifty lacks its Secret, and another is refused by its BMC.
fn objects_of(index: usize) -> Vec<Value> {
    let (namespace, name) = (format!("rack-{}", index % NAMESPACES), format!("host-{index}"));
    let nic = |port| json!({"name": format!("eno{port}"), "mac": "02:00:00:00:00:01", "model": "0x8086 0x1572", "speedGbps": 10});
    let flags = Vec::from_iter((0..150).map(|flag| format!("flag{flag}")));
    let hardware =
        json!({"cpu": {"arch": "x86_64", "flags": flags}, "nics": Vec::from_iter((0..4).map(nic))});
    let mut host =
        host(&namespace, &name, "provisioned").with(json!({"status": {"hardware": hardware}}));
    if index % 50 == 1 {
        host.merge(failure(
            "registration error",
            5,
            "Failed to get power state. Error: returned code 401",
        ));
    }
    let secret = (!index.is_multiple_of(50)).then(|| bmc_secret(&namespace, &name));
    [host].into_iter().chain(secret).collect()
}

fn fill(plane: &ControlPlane, ironic: &Ironic) -> Result<()> {
    metal3::install(plane)?;
    for name in (0..NAMESPACES).map(|index| format!("rack-{index}")).chain([HOME.into()]) {
        plane.create(&objects::namespace(&name))?;
    }
    for mut object in layouts::upstream(HOME, "http://192.0.2.2:6385/v1/") {
        // Its arguments would keep it to its own namespace.
        object.pointer_mut("/spec/template/spec/containers/0/args").map(Value::take);
        plane.create(&object)?;
    }
    Kubelet::start(plane)?;
    ironic.call("POST", "nodes", &json!({"driver": "redfish"}))?;
    ironic.add_copies(
        HOSTS - 1,
        &format!("'rack-' || (rowid % {NAMESPACES}) || '~host-' || rowid"),
    )?;
    thread::scope(|scope| {
        let write = |first| {
            (first..HOSTS)
                .step_by(WRITERS)
                .flat_map(objects_of)
                .try_for_each(|object| plane.create(&object).map(drop))
        };
        let writers: Vec<_> = (0..WRITERS).map(|first| scope.spawn(move || write(first))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer ends"))
    })
}

fn run(plane: &ControlPlane, args: &str) -> Result<Output> {
    let mut command = plane.command(env!("CARGO_BIN_EXE_kubectl-bmo_status"), &[]);
    let output = command.args(["--now", NOW]).args(args.split_whitespace()).output()?;
    ensure!(output.status.code() == Some(3), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

/// The first page of each thing that the plugin asks the API server for, and the number of all its requests.
fn reads(plane: &ControlPlane) -> Result<(Vec<String>, usize)> {
    let log = String::from_utf8(run(plane, "--no-probe -v 6")?.stderr)?;
    let paths = log.lines().filter_map(|line| line.split(' ').nth(1)?.strip_prefix(plane.server()));
    let first = paths.clone().filter(|path| !path.contains("continue=") && !path.contains("/log?"));
    Ok((first.map(String::from).collect(), paths.count()))
}

/// With nothing parsed but the token for the next page.
fn download(plane: &ControlPlane, paths: &[String]) {
    for path in paths {
        let mut next = path.clone();
        while let Ok(page) = plane.text("GET", &next, None) {
            let rest = page.split_once(r#""continue":""#).map_or("", |(_, rest)| rest);
            match rest.split('"').next().filter(|token| !token.is_empty()) {
                Some(token) => next = format!("{path}&continue={token}"),
                None => break,
            }
        }
    }
}

fn download_nodes(ironic: &Ironic) -> Result<()> {
    let fields = "uuid,name,provision_state,provision_updated_at,power_state,last_error,maintenance,maintenance_reason,fault,reservation,clean_step,deploy_step";
    let mut path = Some(format!("nodes?fields={fields}&limit=1000"));
    while let Some(page) = path.take() {
        let page = ironic.call("GET", &page, &Value::Null)?;
        path = page["next"].as_str().and_then(|next| Some(next.split_once("/v1/")?.1.to_owned()));
    }
    Ok(())
}

fn main() -> Result<()> {
    let (plane, ironic) = (ControlPlane::builder().scheduler(false).start()?, Ironic::start()?);
    fill(&plane, &ironic)?;
    let ((paths, requests), url) = (reads(&plane)?, format!("--ironic-url {}", ironic.url()));
    println!("{HOSTS} hosts in {NAMESPACES} namespaces take {requests} requests to the API server");
    let bare = || {
        download(&plane, &paths);
        Ok(())
    };
    let jobs: [Job; 5] = [
        ("bare download", 0, &bare),
        ("--no-probe", 0, &|| run(&plane, "--no-probe").map(drop)),
        ("--no-probe -o json", 0, &|| run(&plane, "--no-probe -o json").map(drop)),
        ("bare, with Ironic", 3, &|| bare().and_then(|()| download_nodes(&ironic))),
        ("with Ironic", 3, &|| run(&plane, &url).map(drop)),
    ];
    // In turns, so that a change in the machine's load hits them all.
    let mut times = [[Duration::ZERO; RUNS]; 5];
    for run in 0..RUNS {
        for ((.., job), times) in jobs.iter().zip(&mut times) {
            let start = Instant::now();
            job()?;
            times[run] = start.elapsed();
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    let mut worst = 0.0_f64;
    for ((name, base, _), own) in jobs.iter().zip(&times) {
        let ratio = own[RUNS / 2].div_duration_f64(times[*base][RUNS / 2]);
        println!(
            "{name:>20}: {:.2?} ({:.2?} to {:.2?}), {ratio:.2} times",
            own[RUNS / 2],
            own[0],
            own[RUNS - 1]
        );
        worst = worst.max(ratio);
    }
    ensure!(worst <= 2.0, "the limit is 2");
    Ok(())
}
