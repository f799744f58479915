//! The time, peak memory and traffic of one run.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use unstuck_harness::ControlPlane;
use wait4::Wait4;

pub const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-why_pending");
const WRAPPER: &str = "--wrap";

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub time: Duration,
    /// Of all threads, in user and system mode.
    pub cpu: Duration,
    /// In bytes, as is `received`.
    pub memory: u64,
    pub requests: usize,
    pub received: u64,
}

/// A child's peak memory starts at its parent's, so a fresh copy of this program is the parent.
pub fn as_wrapper() -> Option<Result<()>> {
    env::args().nth(1).filter(|first| first == WRAPPER)?;
    let run = || {
        let started = Instant::now();
        let mut command = Command::new(PLUGIN);
        let used = command.args(env::args().skip(2)).stdout(Stdio::null()).spawn()?.wait4()?;
        ensure!(matches!(used.status.code(), Some(0 | 3)), "the plugin ended with {}", used.status);
        let cpu = used.rusage.utime + used.rusage.stime;
        println!(
            "{} {} {}",
            started.elapsed().as_secs_f64(),
            cpu.as_secs_f64(),
            used.rusage.maxrss
        );
        Ok(())
    };
    Some(run())
}

pub fn plugin(plane: &ControlPlane, args: &[&str]) -> Result<Sample> {
    wrapped(plane.command(env::current_exe()?, &[]), args)
}

/// `command` starts this program.
pub fn wrapped(mut command: Command, args: &[impl AsRef<OsStr>]) -> Result<Sample> {
    let output = command.args([WRAPPER, "-v", "6"]).args(args).output()?;
    let (said, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    let [seconds, cpu, memory] = said.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!(log)
    };
    let size = |line: &str| line.strip_suffix(" bytes")?.rsplit(' ').next()?.parse::<u64>().ok();
    Ok(Sample {
        time: Duration::from_secs_f64(seconds.parse()?),
        cpu: Duration::from_secs_f64(cpu.parse()?),
        memory: memory.parse()?,
        requests: log.lines().filter_map(size).count(),
        received: log.lines().filter_map(size).sum(),
    })
}

/// Times work of our own, which says how many requests it made and how many bytes it read.
pub fn timed(work: impl FnOnce() -> Result<(usize, u64)>) -> Result<Sample> {
    let started = Instant::now();
    let (requests, received) = work()?;
    Ok(Sample { time: started.elapsed(), requests, received, ..Sample::default() })
}

/// For each job, the run of median time, with the median CPU time and the highest peak memory of its runs. The jobs take
/// turns, so that a change in the machine's load hits them all. `settle` comes before each run.
pub fn medians(
    runs: usize,
    settle: impl Fn() -> Result<()>,
    jobs: &[&dyn Fn() -> Result<Sample>],
) -> Result<Vec<Sample>> {
    let mut samples = vec![Vec::new(); jobs.len()];
    for _ in 0..runs {
        for (job, samples) in jobs.iter().zip(&mut samples) {
            settle()?;
            samples.push(job()?);
        }
    }
    let median = |mut samples: Vec<Sample>| {
        samples.sort_by_key(|sample| sample.cpu);
        let cpu = samples[runs / 2].cpu;
        samples.sort_by_key(|sample| sample.time);
        let memory = samples.iter().map(|sample| sample.memory).max().unwrap_or(0);
        Sample { memory, cpu, ..samples[runs / 2] }
    };
    Ok(samples.into_iter().map(median).collect())
}

/// The resident memory of a running process, in bytes.
pub fn resident(process: u32) -> Result<u64> {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse::<u64>()? << 10)
}
