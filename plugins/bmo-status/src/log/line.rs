//! One line of the operator's log, in its JSON or console format.

use jiff::Timestamp;
use serde_json::{Map, Value};
use unstuck_core::Name;

#[derive(Debug, Default, PartialEq)]
pub struct Line {
    pub time: Option<Timestamp>,
    pub is_error: bool,
    pub logger: String,
    pub message: String,
    fields: Map<String, Value>,
}

impl Line {
    /// A line in neither format is `Err` with its text, less what collectors put before it.
    pub fn parse(text: &str) -> Result<Self, &str> {
        let (stamp, rest) = without_prefixes(text.trim());
        let line = if rest.starts_with('{') { json(rest) } else { console(rest) };
        line.map(|line| Self { time: line.time.or(stamp), ..line }).ok_or(rest)
    }

    /// A field, in any of the spellings that releases have used: `error`, `Error` and `Error:`.
    pub fn field(&self, name: &str) -> Option<&Value> {
        let is_named = |key: &str| key.trim_end_matches(':').eq_ignore_ascii_case(name);
        self.fields.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> &str {
        self.field(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// The namespace and name in a field: an object, `ns/name`, or Ironic's `ns~name`.
    pub fn object(&self, name: &str) -> Option<(Name, Name)> {
        match self.field(name)? {
            Value::String(path) => path.split_once(['/', '~']).map(|(a, b)| (a.into(), b.into())),
            object => {
                let part = |a, b| object.get(a).or(object.get(b))?.as_str().map(Name::from);
                part("namespace", "Namespace").zip(part("name", "Name"))
            }
        }
    }
}

/// Takes off what `kubectl logs --prefix --timestamps` and a node's own log files add.
fn without_prefixes(mut text: &str) -> (Option<Timestamp>, &str) {
    if let Some((_, rest)) = text.strip_prefix("[pod/").and_then(|rest| rest.split_once("] ")) {
        text = rest;
    }
    let stamped = text.split_once(' ').and_then(|(stamp, rest)| Some((stamp.parse().ok()?, rest)));
    match stamped.filter(|(_, rest)| level(rest.split_whitespace().next().unwrap_or("")).is_none())
    {
        Some((stamp, rest)) => {
            let bare = rest.strip_prefix("stderr F ").or(rest.strip_prefix("stdout F "));
            (Some(stamp), bare.unwrap_or(rest))
        }
        None => (None, text),
    }
}

fn json(text: &str) -> Option<Line> {
    let mut fields: Map<String, Value> = serde_json::from_str(text).ok()?;
    let mut take = |key| match fields.remove(key) {
        Some(Value::String(text)) => Some(text),
        other => other.map(|value| value.to_string()),
    };
    Some(Line {
        message: take("msg")?,
        time: take("ts").as_deref().and_then(time),
        is_error: take("level").as_deref().and_then(level).unwrap_or(false),
        logger: take("logger").unwrap_or_default(),
        fields,
    })
}

/// Time, level, an optional logger, the message and optional fields. Pasting turns tabs into spaces.
fn console(text: &str) -> Option<Line> {
    let word = |text: &'_ str| -> Option<(String, String)> {
        let (word, rest) = text.trim_start().split_once(['\t', ' '])?;
        Some((word.to_owned(), rest.to_owned()))
    };
    let (stamp, rest) = word(text)?;
    let time = time(&stamp)?;
    let (severity, rest) = word(&rest)?;
    let is_error = level(&severity)?;
    let with_fields = rest
        .match_indices("{\"")
        .take(4)
        .find_map(|(start, _)| Some((&rest[..start], serde_json::from_str(&rest[start..]).ok()?)));
    let (head, fields) = with_fields.unwrap_or((&rest, Map::new()));
    let head = head.trim();
    let is_logger =
        |word: &str| word.contains('.') || ["setup", "KubeAPIWarningLogger"].contains(&word);
    let split = head.split_once('\t').or(head.split_once(' ').filter(|(word, _)| is_logger(word)));
    let (logger, message) = split.unwrap_or(("", head));
    Some(Line {
        time: Some(time),
        is_error,
        logger: logger.into(),
        message: message.trim().into(),
        fields,
    })
}

/// Whether a level is that of an error.
fn level(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "error" | "fatal" | "panic" | "dpanic" => Some(true),
        "info" | "debug" | "warn" => Some(false),
        other => other.starts_with("level(").then_some(false),
    }
}

/// RFC 3339, or seconds since 1970.
fn time(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| {
        let seconds = text.parse::<f64>().ok().filter(|seconds| (1e9..1e11).contains(seconds))?;
        Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok()
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_format_and_spelling_gives_the_same_line(
            second in 1_500_000_000..2_000_000_000_i64,
            error in "\\PC{0,40}",
            key in "error|Error|Error:",
            host in 0..3_usize,
            format in 0..5_usize,
            prefix in "|\\[pod/a/manager\\] |2001-01-01T00:00:00Z |2001-01-01T00:00:00Z stderr F ",
        ) {
            let time = Timestamp::from_second(second).unwrap();
            let host = [json!("a/b"), json!("a~b"), json!({"name": "b", "namespace": "a"})][host].clone();
            let fields = json!({key: error, "hostFirmwareSettings": host});
            let with = |ts: Value| {
                let head = json!({"level": "error", "ts": ts, "logger": "x.y", "msg": "it failed"});
                format!("{},{}", head.to_string().trim_end_matches('}'), &fields.to_string()[1..])
            };
            let text = match format {
                0 => with(json!(second)),
                1 => with(json!(time)),
                2 => format!("{time}\tERROR\tx.y\tit failed\t{fields}"),
                3 => format!("{:e}\tERROR\tx.y\tit failed\t{fields}", second as f64),
                _ => format!("{time}    ERROR   x.y   it failed  {fields}"),
            };
            let text = format!("{prefix}{text}\r\n");
            let line = Line::parse(&text).unwrap();
            prop_assert_eq!((line.time, line.is_error), (Some(time), true));
            prop_assert_eq!((&*line.logger, &*line.message, line.text("error")), ("x.y", "it failed", &*error));
            prop_assert_eq!(line.object("hostfirmwaresettings"), Some(("a".into(), "b".into())));
        }

        #[test]
        fn what_is_no_line_comes_back_as_text(text in "[^{0-9\\[]\\PC{0,80}") {
            let trimmed = text.trim();
            prop_assume!(!trimmed.starts_with(|c: char| "{[+-.".contains(c) || c.is_ascii_digit()));
            prop_assert_eq!(Line::parse(&text), Err(trimmed));
        }
    }
}
