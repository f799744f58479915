//! What counts as evidence that a pod waits for a Service.

use crate::fixtures::{node, object, pod, report};
use crate::report::{Code, Finding};

const READY: &str = "phase: Running, conditions: [{type: Ready, status: 'True'}]";
const UNREADY: &str = "phase: Running, conditions: [{type: Ready, status: 'False'}]";
const CRASHING: &str = "phase: Running, conditions: [{type: Ready, status: 'False'}], \
                        containerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}}]";
const RECOVERED: &str = "phase: Running, conditions: [{type: Ready, status: 'True'}], \
                         containerStatuses: [{name: app, restartCount: 3, state: {running: {}}, \
                         lastState: {terminated: {exitCode: 1}}}]";
const INITIALIZING: &str =
    "phase: Pending, initContainerStatuses: [{name: wait, state: {running: {}}}]";
const CALLS: &str = "env: [{name: DB_HOST, value: db}]";

/// The finding about `db`, whose room `app` holds.
fn finding(container: &str, spec: &str, status: &str, more: &[String]) -> Finding {
    let holder = pod("app", "3", &format!("nodeName: a, {spec}"))
        .replace("[{name: app, ", &format!("[{{name: app, {container}, "))
        .replace("phase: Running", status);
    let service = object("Service", "db", "spec: {selector: {app: db}}");
    let objects = [&[node("a", "", ""), holder, pod("db", "3", ""), service], more].concat();
    report(&objects, true).findings.into_iter().find(|it| it.object.name == "db").unwrap()
}

fn is_deadlock(finding: Finding) -> bool {
    finding.code == Code::PriorityDeadlock
}

#[test]
fn a_pod_waits_if_its_status_says_so_or_it_is_a_worker() {
    assert!(is_deadlock(finding(CALLS, "", UNREADY, &[])));
    assert!(is_deadlock(finding(CALLS, "", CRASHING, &[])));
    assert!(is_deadlock(finding(CALLS, "initContainers: [{name: wait}]", INITIALIZING, &[])));
    assert!(is_deadlock(finding(CALLS, "restartPolicy: Never", READY, &[])));
}

#[test]
fn a_ready_service_only_may_be_waiting() {
    for status in [READY, RECOVERED] {
        let finding = finding(CALLS, "", status, &[]);
        assert_eq!(finding.code, Code::InsufficientResources);
        assert!(finding.evidence.concat().contains("may be waiting"), "{finding:#?}");
        assert!(finding.remedies.iter().all(|remedy| !remedy.id.starts_with("family:")));
    }
}

#[test]
fn an_address_for_telemetry_shows_no_wait_in_any_state() {
    for env in [
        "name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://db'",
        "name: STATSD_HOST, value: db",
        "name: SINK, value: 'db:4317'",
    ] {
        for (spec, status) in [("", CRASHING), ("restartPolicy: Never", READY)] {
            let finding = finding(&format!("env: [{{{env}}}]"), spec, status, &[]);
            assert_eq!(finding.code, Code::InsufficientResources, "{env}");
            assert!(!finding.evidence.concat().contains("may be waiting"), "{finding:#?}");
        }
    }
}

#[test]
fn an_address_is_found_in_a_config_map() {
    let map = |data: &str| [object("ConfigMap", "settings", &format!("data: {{{data}}}"))];
    let by_key =
        "env: [{name: DB_HOST, valueFrom: {configMapKeyRef: {name: settings, key: where}}}]";
    let whole = "envFrom: [{configMapRef: {name: settings}}]";
    assert!(is_deadlock(finding(by_key, "", UNREADY, &map("where: db"))));
    assert!(!is_deadlock(finding(by_key, "", UNREADY, &map("where: other, DB_HOST: db"))));
    assert!(is_deadlock(finding(whole, "", UNREADY, &map("DSN: 'postgres://db:5432/shop'"))));
    assert!(!is_deadlock(finding(whole, "", UNREADY, &map("TRACING_URL: 'http://db'"))));
}

#[test]
fn an_address_is_found_in_a_command() {
    for script in ["until nc -z db 5432; do sleep 1; done", "nslookup db", "pg_isready -h db"] {
        let init = format!("initContainers: [{{name: wait, command: [sh, -c, '{script}']}}]");
        assert!(is_deadlock(finding("image: app", &init, INITIALIZING, &[])), "{script}");
    }
}

#[test]
fn an_address_that_is_no_longer_called_shows_no_wait() {
    let done =
        "restartPolicy: Never, initContainers: [{name: fetch, command: [wget, 'http://db/file']}]";
    assert!(!is_deadlock(finding("image: app", done, READY, &[])));
    let overridden = "envFrom: [{configMapRef: {name: settings}}], env: [{name: DB_HOST, value: db.example.com}]";
    let map = object("ConfigMap", "settings", "data: {DB_HOST: db}");
    assert!(!is_deadlock(finding(overridden, "", UNREADY, &[map])));
}
