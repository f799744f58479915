//! Real use, from a metrics server behind the real API server's aggregation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unstuck_harness::faults::scripted::{self, Response};
use unstuck_harness::fleet::Fleet;
use unstuck_harness::objects::{self, Edit, container, item, location};
use unstuck_harness::{ControlPlane, wait_until};

use crate::run::{Run, column, each, run_and_replay, through_kubectl};

const API: &str = "metrics.k8s.io/v1beta1";

/// Each running pod uses `millicores`, in the metrics server's own units, and node `a` uses one core.
fn serve_metrics(plane: &ControlPlane, millicores: u64, is_down: Arc<AtomicBool>) -> Result<()> {
    let running = plane.list("/api/v1/pods?fieldSelector=spec.nodeName%3Da")?;
    let of_pod = |pod: &Value| {
        let usage = json!({"cpu": format!("{millicores}000000n"), "memory": "20480Ki"});
        json!({"metadata": {"name": objects::name(pod), "namespace": "default"}, "containers": [{"name": "app", "usage": usage}]})
    };
    let pods: Vec<_> = running.iter().map(of_pod).collect();
    let url = scripted::serve(plane, move |request| {
        let list = |kind: &str, items: Value| {
            Response::json(
                200,
                json!({"apiVersion": API, "kind": kind, "metadata": {}, "items": items}),
            )
        };
        match request.path().rsplit('/').next() {
            _ if is_down.load(Ordering::SeqCst) => Response::json(503, "{}"),
            Some("pods") => list("PodMetricsList", json!(pods)),
            Some("nodes") => list(
                "NodeMetricsList",
                json!([{"metadata": {"name": "a"}, "usage": {"cpu": "1", "memory": "1Gi"}}]),
            ),
            Some("v1beta1") => Response::json(
                200,
                json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": API, "resources": []}),
            ),
            _ => Response::json(404, "{}"),
        }
    })?;
    let port: u16 = url.rsplit(':').next().context("no port")?.parse()?;
    let service = json!({"namespace": "default", "name": "metrics", "port": port});
    let api = item("apiregistration.k8s.io/v1", "APIService", "", "v1beta1.metrics.k8s.io").with(json!({"spec": {
        "group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": true, "service": service,
    }}));
    match plane.find(&location(&api))? {
        Some(_) => plane.patch(&location(&api), &api)?,
        None => plane.create(&api)?,
    };
    wait_until("the metrics API", || {
        let pods = plane.list(&format!("/apis/{API}/pods")).unwrap_or_default();
        Ok(pods.first().is_some_and(|it| {
            it["containers"][0]["usage"]["cpu"] == format!("{millicores}000000n")
        }))
    })
}

#[test]
fn real_use_is_shown_and_no_request_is_lowered_below_it() -> Result<()> {
    let plane = ControlPlane::builder().controllers(&["deployment", "replicaset"]).start()?;
    plane.create(&objects::node("a", "4", "8Gi"))?;
    plane.create(
        &item("v1", "Service", "default", "metrics")
            .with(json!({"spec": {"type": "ExternalName", "externalName": "localhost"}})),
    )?;
    let _kubelets = Fleet::start(&plane);
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container("app", &[("cpu", "1500m")])]}});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template, "strategy": {"type": "Recreate"}});
    let web = plane
        .create(&item("apps/v1", "Deployment", "default", "web").with(json!({"spec": spec})))?;
    wait_until("two replicas", || Ok(plane.refresh(&web)?["status"]["readyReplicas"] == 2))?;

    let ask = |args: &str| run_and_replay(|| through_kubectl(&plane, args), "");
    let lowering = || {
        let report = through_kubectl(&plane, "-o json").run().exits(3).json();
        let mut remedies = each(&report["findings"][0]["remedies"]);
        remedies
            .find(|it| it["id"].as_str().is_some_and(|id| id.starts_with("lower-request")))
            .map(|it| it["notes"].to_string())
    };
    assert!(
        lowering().is_some_and(|notes| notes.contains("says nothing of what the pod really uses"))
    );
    let without = through_kubectl(&plane, "--capacity -o json").run().exits(0).json();
    assert_eq!(without["pools"][0]["resources"]["cpu"]["used"], Value::Null);
    assert_eq!(without["unchecked"], json!([]));

    let is_down = Arc::<AtomicBool>::default();
    serve_metrics(&plane, 250, is_down.clone())?;
    assert!(lowering().is_some_and(|notes| notes.contains("use up to 250m in container app")));
    through_kubectl(&plane, "").run().says("The most cpu is held by default/web (3, uses 500m).");
    let report = ask("--capacity -o json").exits(0).json();
    assert_eq!(
        report["pools"][0]["resources"]["cpu"],
        json!({"allocatable": 4000, "requested": 3000, "used": 1000, "stranded": 0})
    );
    assert_eq!(
        (&report["holders"][0]["name"], &report["holders"][0]["used"]),
        (&json!("web"), &json!(500))
    );
    assert_eq!(report["workloads"][0]["used"]["cpu"], 250);

    serve_metrics(&plane, 1400, is_down.clone())?;
    assert_eq!(lowering(), None);

    is_down.store(true, Ordering::SeqCst);
    let report = through_kubectl(&plane, "--capacity -o json").run().exits(0).json();
    assert_eq!(column(&report["unchecked"], "what"), ["NodeMetrics", "PodMetrics"]);
    assert_eq!(report["workloads"][0]["headroom"], 0);
    Ok(())
}
