//! Recognises addresses for traces, metrics, logs and the like. A program runs on without them.

/// Whole words of a name, in order.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "alloy", "apm", "datadog", "dd", "dogstatsd", "dynatrace", "fluent", "fluentbit", "fluentd",
    "gelf", "graphite", "graylog", "honeycomb", "instana", "jaeger", "log", "logger", "logging",
    "logs", "logstash", "loki", "metric", "metrics", "mimir", "monitoring", "newrelic",
    "observability", "opentelemetry", "otel", "otelcol", "otlp", "profiler", "profiling",
    "prometheus", "pushgateway", "pyroscope", "sentry", "signoz", "skywalking", "span", "spans",
    "splunk", "stats", "statsd", "syslog", "telegraf", "telemetry", "tempo", "trace", "tracer",
    "traces", "tracing", "victoriametrics", "xray", "zipkin",
];

/// Syslog, Graphite, OTLP, Beats, Jaeger, StatsD, Datadog, Zipkin, GELF and Fluentd.
const PORTS: [u16; 15] =
    [514, 2003, 4317, 4318, 5044, 6831, 6832, 8125, 8126, 9411, 12201, 14250, 14268, 24224, 55681];

/// For the name of a setting, a Service or a port, in any case style.
pub fn is_telemetry_name(name: &str) -> bool {
    let is_known = |word: &[u8]| {
        WORDS.binary_search_by(|it| it.bytes().cmp(word.iter().map(u8::to_ascii_lowercase))).is_ok()
    };
    let is_same_word = |one: &u8, next: &u8| {
        one.is_ascii_alphabetic()
            && next.is_ascii_alphabetic()
            && !(one.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(is_same_word).any(is_known)
}

pub fn is_telemetry_port(port: u16) -> bool {
    PORTS.contains(&port)
}

/// By its scheme or its path, as in `statsd://a` and `http://a/v1/traces`.
pub(super) fn is_url(word: &str) -> bool {
    word.split_once("://").is_some_and(|(scheme, rest)| {
        let path = rest.split_once('/').map_or("", |(_, path)| path);
        is_telemetry_name(scheme) || is_telemetry_name(path.split('?').next().unwrap_or(path))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_word_is_found() {
        assert!(super::WORDS.iter().all(|word| super::is_telemetry_name(word)));
    }
}
