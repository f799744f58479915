//! Each cause in a log, with when it was first and last seen. Its size is bounded, whatever the log's.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::line::Line;
use super::meaning::{Subject, Topic, cause, node_state, shows_progress, subject};
use super::node_states::NodeStates;
use crate::sanitize::{is_alike, mentions, sanitize};

/// Far more than a few causes for each host of the largest fleet.
const MAX_SUBJECTS: usize = 50_000;
/// Texts can differ on every line, by a port or a request ID, so only the newest few are kept.
const MAX_TRACES: usize = 6;
const LONGEST_LINE: u64 = 1 << 16;
/// The operator repeats a wait every 30 s.
const WAIT_REPEATS: SignedDuration = SignedDuration::from_secs(90);
/// It repeats an error at intervals that double up to this.
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_secs(1000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    pub topic: Topic,
    pub text: String,
    pub first: Timestamp,
    pub last: Timestamp,
    /// When it last began, after a silence or a recovery.
    pub since: Timestamp,
    pub count: u64,
}

impl Trace {
    /// How long after its last line the operator would surely have written another.
    fn max_silence(&self) -> SignedDuration {
        match self.topic {
            Topic::Reconciler | Topic::Resource => {
                let lasted = self.last.duration_since(self.since);
                (lasted * 2).min(LONGEST_BACKOFF) + WAIT_REPEATS
            }
            // The API server's warnings are logged once.
            Topic::Schema => SignedDuration::MAX,
            Topic::NotReady | Topic::Endpoint | Topic::Drivers => WAIT_REPEATS,
            Topic::NodeFault | Topic::NodeError | Topic::Firmware => WAIT_REPEATS * 4,
            Topic::NodeLocked | Topic::Power => WAIT_REPEATS * 2,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Digest {
    #[serde(with = "as_pairs")]
    traces: BTreeMap<Subject, Vec<Trace>>,
    #[serde(with = "as_pairs")]
    nodes: BTreeMap<Subject, NodeStates>,
    /// The last time that a host got past the readiness check.
    pub progress: Option<Timestamp>,
    /// The time up to which the log is known: that of its last line, or when it was read to its end.
    pub end: Option<Timestamp>,
    /// The last start of the operator, and the endpoint that it then had.
    pub start: Option<(Timestamp, String)>,
    /// The last error of its set-up, or the last line that is no log entry, such as a panic.
    pub last_words: String,
    /// How many lines were understood.
    pub lines: u64,
    pub is_overfull: bool,
}

impl Digest {
    /// Takes in a whole log. The order of several logs does not matter.
    pub fn read(&mut self, log: &mut dyn BufRead) -> io::Result<()> {
        let mut line = Vec::new();
        while log.take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            self.add(&line, None);
            line.clear();
        }
        Ok(())
    }

    /// Takes in a line unless it is no newer than `after`, and gives its time.
    pub fn add(&mut self, bytes: &[u8], after: Option<Timestamp>) -> Option<Timestamp> {
        let text = String::from_utf8_lossy(bytes);
        let line = match Line::parse(&text) {
            Ok(line) => line,
            Err(text) => {
                if mentions(text.get(..12).unwrap_or(text), &["panic", "cannot ", "error", "fatal"])
                {
                    self.last_words = sanitize(text);
                }
                return None;
            }
        };
        let time = line.time.filter(|time| Some(*time) > after)?;
        self.lines += 1;
        self.end = self.end.max(Some(time));
        let cause = cause(&line);
        if shows_progress(&line, cause.as_ref().map(|(topic, _)| *topic)) {
            self.progress = self.progress.max(Some(time));
        }
        if let Some((state, host)) = node_state(&line).and_then(|it| Some((it, subject(&line)?)))
            && (self.nodes.len() < MAX_SUBJECTS || self.nodes.contains_key(&host))
        {
            self.nodes.entry(host).or_default().note(&sanitize(state), time);
        }
        match cause {
            Some((topic, text)) => {
                let subject = if topic <= Topic::Schema { None } else { subject(&line) };
                self.note(subject.unwrap_or_default(), topic, sanitize(&text), time);
            }
            None if line.message == "ironic settings from environment variables" => {
                self.start = self.start.take().max(Some((time, sanitize(line.text("endpoint")))));
            }
            None if line.is_error && line.logger.ends_with("setup") => {
                self.last_words = sanitize(&format!("{}: {}", line.message, line.text("error")));
            }
            None => {}
        }

        Some(time)
    }

    fn note(&mut self, subject: Subject, topic: Topic, text: String, time: Timestamp) {
        if self.traces.len() >= MAX_SUBJECTS && !self.traces.contains_key(&subject) {
            self.is_overfull = true;
            return;
        }
        let traces = self.traces.entry(subject).or_default();
        match traces.iter_mut().find(|trace| trace.topic == topic && is_alike(&trace.text, &text)) {
            Some(trace) => {
                let longest_silence = match topic {
                    Topic::NotReady
                    | Topic::Endpoint
                    | Topic::Drivers
                    | Topic::NodeLocked
                    | Topic::Power => trace.max_silence(),
                    _ => LONGEST_BACKOFF + WAIT_REPEATS,
                };
                let has_recovered = topic.is_readiness()
                    && self
                        .progress
                        .is_some_and(|progress| trace.last < progress && progress < time);
                if has_recovered || time.duration_since(trace.last) > longest_silence {
                    trace.since = time;
                } else if trace.since.duration_since(time) <= longest_silence {
                    trace.since = trace.since.min(time);
                }
                if time >= trace.last {
                    trace.text = text;
                }
                trace.first = trace.first.min(time);
                trace.last = trace.last.max(time);
                trace.count += 1;
            }
            None => {
                traces.push(Trace { topic, text, first: time, last: time, since: time, count: 1 })
            }
        }
        let of_topic = || traces.iter().enumerate().filter(|(_, trace)| trace.topic == topic);
        if of_topic().count() > MAX_TRACES
            && let Some((oldest, _)) = of_topic().min_by_key(|(_, trace)| trace.last)
        {
            traces.remove(oldest);
        }
    }

    pub fn mask_known_secrets(&mut self) {
        let texts = self.traces.values_mut().flatten().map(|trace| &mut trace.text);
        for text in texts.chain([&mut self.last_words]) {
            *text = unstuck_core::redact::known(text);
        }
    }

    pub fn about(&self, subject: &Subject) -> &[Trace] {
        self.traces.get(subject).map_or(&[], Vec::as_slice)
    }

    pub fn node(&self, host: &Subject) -> Option<&NodeStates> {
        self.nodes.get(host)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Subject, &Trace)> {
        self.traces
            .iter()
            .flat_map(|(subject, traces)| traces.iter().map(move |trace| (subject, trace)))
    }

    /// Whether a cause was still going on where the log ends.
    pub fn is_current(&self, trace: &Trace) -> bool {
        let is_recent =
            self.end.is_none_or(|end| end.duration_since(trace.last) <= trace.max_silence());
        let is_since_start = self.start.as_ref().is_none_or(|(start, _)| *start <= trace.last);
        match trace.topic {
            Topic::Schema => is_since_start,
            topic if topic.is_readiness() => is_recent && self.progress <= Some(trace.last),
            _ => is_recent,
        }
    }
}

/// JSON has no maps with structured keys.
mod as_pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer, T: Serialize>(
        map: &BTreeMap<Subject, T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<Subject, T>, D::Error> {
        Ok(Vec::<(Subject, T)>::deserialize(deserializer)?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refused(second: i64, port: u32) -> String {
        let error = format!("read tcp 192.0.2.9:{port}->192.0.2.2:6385: connection reset");
        let message = "error caught while checking endpoint, will retry";
        json!({"level": "info", "ts": 1_700_000_000 + second, "msg": message, "error": error})
            .to_string()
    }

    fn digest(lines: impl IntoIterator<Item = String>) -> Digest {
        let mut digest = Digest::default();
        lines.into_iter().for_each(|line| _ = digest.add(line.as_bytes(), None));
        digest
    }

    #[test]
    fn a_repeated_cause_is_one_trace_that_knows_its_latest_run() {
        let digest =
            digest([0, 30, 5000, 5030].map(|second| refused(second, 40_000 + second as u32)));
        let [trace] = digest.about(&Subject::default()) else { panic!("{digest:?}") };
        let seconds =
            [trace.first, trace.since, trace.last].map(|time| time.as_second() - 1_700_000_000);
        assert_eq!((seconds, trace.count), ([0, 5000, 5030], 4));
        assert!(digest.is_current(trace));
    }

    fn about_host(second: i64, logger: &str, host: &str) -> String {
        json!({"ts": 1_700_000_000 + second, "logger": logger, "msg": "x", "host": host})
            .to_string()
    }

    #[test]
    fn an_outage_after_a_recovery_is_a_new_one() {
        let digest = digest([refused(0, 40_000), about_host(10, "x", "a~b"), refused(20, 40_000)]);
        assert_eq!(digest.about(&Subject::default())[0].since.as_second(), 1_700_000_020);
    }

    #[test]
    fn silence_or_progress_clears_a_cause() {
        for (line, is_current) in [
            (about_host(60, "controllers.BareMetalHost", "a/b"), true),
            (about_host(600, "controllers.BareMetalHost", "a/b"), false),
            (about_host(1, "provisioner.ironic", "a~b"), false),
            (about_host(1, "provisioner.ironic.ironic", "a~b"), false),
        ] {
            let digest = digest([refused(0, 40_000), line]);
            assert_eq!(digest.is_current(&digest.about(&Subject::default())[0]), is_current);
        }
    }

    #[test]
    fn texts_that_never_repeat_do_not_make_it_grow() {
        let digest = digest((0..1000).map(|second| refused(second, second as u32)));
        let traces = digest.about(&Subject::default());
        assert_eq!((traces.len(), digest.lines), (MAX_TRACES, 1000));
        assert!(traces.iter().any(|trace| trace.text.contains(":999->")));
    }
}
