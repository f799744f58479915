//! `--fix`, with a remedy for each kind of write.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::fleet::Fleet;
use unstuck_harness::objects::{self, Edit, HOST, condition, item, name};
use unstuck_harness::{ControlPlane, kubelet, wait_for, wait_until};

use super::{Round, Task, empower, survive};

#[test]
fn a_fix_survives_a_fault_at_each_write() -> Result<()> {
    let plane = ControlPlane::builder()
        .controllers(&["deployment", "replicaset", "statefulset"])
        .start()?;
    empower(&plane, "why-pending")?;
    // A new class goes below the next one up, so those of other rounds would move it.
    plane.create(
        &item("scheduling.k8s.io/v1", "PriorityClass", "", "next").with(json!({"value": 1})),
    )?;
    let _kubelets = Fleet::start(&plane);
    survive(
        4,
        &plane,
        &[
            ("deadlock", two_workers_are_evicted),
            ("family", a_class_is_created_and_used),
            ("stateful", a_template_is_edited_and_its_pod_replaced),
            ("bare", a_bare_pod_is_created_again),
            ("cordon", a_node_is_uncordoned),
        ],
    )
}

/// A namespace, and a node of the same name with two CPUs, to which its pods keep.
struct Yard<'a> {
    plane: &'a ControlPlane,
    name: &'a str,
}

impl<'a> Yard<'a> {
    fn new(plane: &'a ControlPlane, round: &'a Round, node: Value) -> Result<Self> {
        let name = &round.namespace;
        plane.create(&objects::namespace(name))?;
        plane.create(&objects::node(name, "2", "4Gi").with(node))?;
        Ok(Self { plane, name })
    }

    /// The node's name is in no label that a remedy could correct it to.
    fn pod(&self, name: &str, cpu: &str) -> Value {
        objects::pod(self.name, name, &[("cpu", cpu)]).with(json!({
            "metadata": {"labels": {"app": name}},
            "spec": {"nodeSelector": {HOST: self.name}},
        }))
    }

    /// It has the namespace's name, and so has the PriorityClass that is made for it.
    fn workload(&self, kind: &str, cpu: &str) -> Result<Value> {
        let (spec, labels) = (self.pod(self.name, cpu)["spec"].take(), json!({"app": "hub"}));
        let template = json!({"metadata": {"labels": labels}, "spec": spec});
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        self.plane.create(&item("apps/v1", kind, self.name, self.name).with(json!({"spec": spec})))
    }

    fn workers(&self, names: &[&str], cpu: &str) -> Result<()> {
        let service = json!({"spec": {"selector": {"app": "hub"}, "ports": [{"port": 80}]}});
        self.plane.create(&item("v1", "Service", self.name, "hub").with(service))?;
        for name in names {
            let mut pod = self.pod(name, cpu);
            pod["spec"].merge(json!({"nodeName": self.name, "restartPolicy": "Never"}));
            pod["spec"]["containers"][0]["env"] = json!([{"name": "HUB_URL", "value": "hub:80"}]);
            kubelet::run(
                self.plane,
                &self.plane.create(&pod)?,
                "2026-01-01T00:00:00Z",
                "192.0.2.1",
            )?;
        }
        Ok(())
    }

    fn pods(&self) -> Result<Vec<Value>> {
        self.plane.list(&format!("/api/v1/namespaces/{}/pods", self.name))
    }

    /// Once a pod is refused, runs the command. It has ended well when every pod runs.
    fn fix(&self, round: &Round, flags: &str, more: impl Fn() -> Result<Value>) -> Result<()> {
        wait_until("a refusal", || {
            let is_refused = |pod: &Value| {
                condition(pod, "PodScheduled").is_some_and(|one| one["reason"] == "Unschedulable")
            };
            Ok(self.pods()?.iter().any(is_refused))
        })?;
        let line = format!("why-pending --fix {}", flags.replace('@', self.name));
        round.run(Task::new(&[("local", self.plane)], &line), || {
            let runs = |pod: &Value| {
                pod["status"]["phase"] == "Running"
                    && pod["metadata"]["deletionTimestamp"].is_null()
            };
            let pods = wait_for("every pod to run", || {
                Ok(Some(self.pods()?).filter(|pods| !pods.is_empty() && pods.iter().all(runs)))
            })?;
            let gist = |pod: &Value| {
                let spec = &pod["spec"];
                json!([
                    pod["metadata"]["labels"]["app"],
                    spec["containers"],
                    spec["priorityClassName"]
                ])
            };
            Ok(json!([pods.iter().map(gist).collect::<Value>(), more()?]))
        })
    }

    fn generation(&self, workload: &Value) -> Result<Value> {
        Ok(json!([name(workload), self.plane.refresh(workload)?["metadata"]["generation"]]))
    }
}

fn two_workers_are_evicted(plane: &ControlPlane, round: &Round) -> Result<()> {
    let yard = Yard::new(plane, round, json!({}))?;
    yard.workers(&["a", "b"], "1")?;
    plane.create(&yard.pod("hub", "2"))?;
    yard.fix(round, "", || Ok(Value::Null))
}

fn a_class_is_created_and_used(plane: &ControlPlane, round: &Round) -> Result<()> {
    let yard = Yard::new(plane, round, json!({}))?;
    yard.workers(&["a"], "1")?;
    let workload = yard.workload("Deployment", "2")?;
    yard.fix(round, "--remedy family:@/@", || yard.generation(&workload))
}

fn a_template_is_edited_and_its_pod_replaced(plane: &ControlPlane, round: &Round) -> Result<()> {
    let yard = Yard::new(plane, round, json!({}))?;
    let workload = yard.workload("StatefulSet", "3")?;
    yard.fix(round, "--remedy lower-request:@/@", || yard.generation(&workload))
}

fn a_bare_pod_is_created_again(plane: &ControlPlane, round: &Round) -> Result<()> {
    let yard = Yard::new(plane, round, json!({}))?;
    plane.create(&yard.pod("big", "3"))?;
    yard.fix(round, "big --remedy lower-request:@/big", || Ok(Value::Null))
}

fn a_node_is_uncordoned(plane: &ControlPlane, round: &Round) -> Result<()> {
    let yard = Yard::new(plane, round, json!({"spec": {"unschedulable": true}}))?;
    plane.create(&yard.pod("web", "1"))?;
    yard.fix(round, "--remedy uncordon:@", || Ok(Value::Null))
}
