//! The logs of a build's steps, kept while a dump passes or while they are printed.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use unstuck_core::{Name, redact};
use unstuck_dump::Log;

/// The kubelet itself rotates a log at 10 MiB.
const LOG_BYTES: usize = 16 << 20;
const ALL_BYTES: usize = 4 * LOG_BYTES;
const LINE_BYTES: u64 = 1 << 16;
/// A pod's name keeps this much of its Job's.
const NAME_BYTES: usize = 58;

/// By `cluster/namespace/pod/container`.
#[derive(Default, Serialize, Deserialize)]
pub struct Logs(BTreeMap<String, Lines>);

/// The end of a log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lines {
    pub lines: VecDeque<String>,
    /// Whether there were earlier lines.
    pub is_cut: bool,
    #[serde(skip)]
    bytes: usize,
}

impl Lines {
    pub fn push(&mut self, line: String) {
        let size = |line: &String| line.len() + size_of::<String>();
        self.bytes += size(&line);
        self.lines.push_back(line);
        while self.bytes > LOG_BYTES {
            self.bytes -= self.lines.pop_front().as_ref().map_or(self.bytes, size);
            self.is_cut = true;
        }
    }
}

pub fn key(cluster: &str, namespace: &str, pod: &str, container: &str) -> String {
    format!("{cluster}/{namespace}/{pod}/{container}")
}

impl Logs {
    pub fn get(&self, key: &str) -> Option<&Lines> {
        self.0.get(key)
    }

    pub fn insert(&mut self, key: String, lines: Lines) {
        self.0.insert(key, lines);
    }

    /// A dump may have a log before its pod, so this goes by the pod's name.
    pub fn offer(
        &mut self,
        cluster: &str,
        build: &Name,
        log: &Log,
        text: &mut dyn BufRead,
    ) -> io::Result<()> {
        let prefix = format!("{build}-");
        if log.previous || !log.pod.starts_with(prefix.get(..NAME_BYTES).unwrap_or(&prefix)) {
            return Ok(());
        }
        let mut lines = Lines::default();
        let mut line = Vec::new();
        while text.take(LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            let stamp = line.iter().position(|byte| *byte == b' ').filter(|end| {
                log.stamped && *end > 0 && line[0].is_ascii_digit() && line[end - 1] == b'Z'
            });
            lines.push(redact::log_line(&line[stamp.map_or(0, |end| end + 1)..]));
            line.clear();
        }
        if self.0.values().map(|kept| kept.bytes).sum::<usize>() + lines.bytes > ALL_BYTES {
            let limit = ALL_BYTES >> 20;
            return Err(io::Error::other(format!(
                "the logs of {build} take more than {limit} MiB"
            )));
        }
        self.insert(key(cluster, &log.namespace, &log.pod, &log.container), lines);
        Ok(())
    }
}
