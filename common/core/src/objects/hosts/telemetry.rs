//! Recognises addresses for traces, metrics, logs and the like. A program runs on without them.

/// Whole words of a name, in order.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "alertmanager", "alloy", "analytics", "apm", "appdynamics", "appinsights",
    "applicationinsights", "bugsnag", "carbon", "collectd", "collector", "coralogix", "cortex",
    "datadog", "dd", "dogstatsd", "dynatrace", "filebeat", "fluent", "fluentbit", "fluentd", "gelf",
    "glitchtip", "grafana", "graphite", "graylog", "hec", "honeycomb", "influx", "influxdb",
    "insights", "instana", "jaeger", "lightstep", "log", "logger", "logging", "loggly", "logs",
    "logstash", "logz", "loki", "metric", "metrics", "mimir", "monitoring", "netdata", "newrelic",
    "oap", "observability", "opentelemetry", "opentsdb", "otel", "otelcol", "otlp", "papertrail",
    "parca", "pinpoint", "profiler", "profiling", "prom", "prometheus", "promtail", "pushgateway",
    "pyroscope", "relic", "rollbar", "sentry", "seq", "signalfx", "signoz", "skywalking", "span",
    "spans", "splunk", "stats", "statsd", "sumologic", "syslog", "telegraf", "telemetry", "tempo",
    "thanos", "trace", "tracer", "traces", "tracing", "uptrace", "vector", "victorialogs",
    "victoriametrics", "vlinsert", "vmagent", "vminsert", "vmsingle", "wavefront", "xray", "zabbix",
    "zipkin",
];

/// Those of the programs above, where no common database or web server has the same.
#[rustfmt::skip]
const PORTS: &[u16] = &[
    514, 2003, 3100, 4317, 4318, 5044, 5341, 6831, 6832, 8086, 8125, 8126, 8428, 8480, 8686, 9091,
    9093, 9411, 11800, 12201, 14250, 14268, 19291, 24224, 55681,
];

/// Where Prometheus, its relatives and InfluxDB take samples.
const PATHS: [&str; 5] =
    ["api/v1/write", "api/v1/push", "api/v1/receive", "api/v1/import", "api/v2/write"];

/// In their URLs the path is the name of a database.
const DATABASES: [&str; 7] =
    ["amqp", "clickhouse", "jdbc", "mariadb", "mongodb", "mysql", "postgres"];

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
    let mut words = name.as_bytes().chunk_by(is_same_word).filter(|it| it[0].is_ascii_alphabetic());
    let mut is_remote = false;
    words.any(|word| {
        let follows_remote =
            std::mem::replace(&mut is_remote, word.eq_ignore_ascii_case(b"remote"));
        is_known(word) || (follows_remote && word.eq_ignore_ascii_case(b"write"))
    })
}

pub fn is_telemetry_port(port: u16) -> bool {
    PORTS.contains(&port)
}

/// By its scheme or its path, as in `statsd://a` and `http://a/v1/traces`.
pub(super) fn is_url(word: &str) -> bool {
    word.split_once("://").is_some_and(|(scheme, rest)| {
        let path = rest.split_once('/').map_or("", |(_, path)| path);
        let path = path.split('?').next().unwrap_or(path);
        let is_endpoint = is_telemetry_name(path) || PATHS.iter().any(|it| path.contains(it));
        is_telemetry_name(scheme)
            || (is_endpoint && !DATABASES.iter().any(|it| scheme.starts_with(it)))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_word_is_found() {
        assert!(super::WORDS.iter().all(|word| super::is_telemetry_name(word)));
    }
}
