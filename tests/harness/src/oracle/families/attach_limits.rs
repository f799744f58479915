//! How many volumes of one driver a node can attach, and what counts as one.

use serde_json::{Value, json};

use super::nominees::nominate;
use super::storage::{API, Bound, DELAYED, DRIVER, claim, class, csi, csi_node, mount};
use crate::objects::{Edit, item};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{APPS, Scenario};

const MIGRATED: &str = "storage.alpha.kubernetes.io/migrated-plugins";
const UNRELATED: &str = "file.csi.example.com";

/// A CSI driver, and the in-tree plugin that it replaces.
#[derive(Clone, Copy)]
struct Backend {
    driver: &'static str,
    in_tree: Option<InTree>,
}

#[derive(Clone, Copy)]
struct InTree {
    plugin: &'static str,
    source: &'static str,
    id_field: &'static str,
}

const PLAIN: Backend = Backend { driver: DRIVER, in_tree: None };
const EBS: Backend = Backend {
    driver: "ebs.csi.aws.com",
    in_tree: Some(InTree {
        plugin: "kubernetes.io/aws-ebs",
        source: "awsElasticBlockStore",
        id_field: "volumeID",
    }),
};
const GCE: Backend = Backend {
    driver: "pd.csi.storage.gke.io",
    in_tree: Some(InTree {
        plugin: "kubernetes.io/gce-pd",
        source: "gcePersistentDisk",
        id_field: "pdName",
    }),
};

pub(super) fn limits(s: &mut Scenario, rng: &Rng) {
    let backend = rng.pick(&[PLAIN, PLAIN, EBS, EBS, GCE]);
    let legacy = backend.in_tree.map_or(backend.driver, |in_tree| in_tree.plugin);
    s.others.extend([class("lazy", backend.driver, DELAYED), class("legacy", legacy, DELAYED)]);
    let wanted: Vec<_> = (0..rng.pick(&[1, 1, 2])).map(|_| new_volume(s, rng, backend)).collect();
    s.spec()["volumes"] = json!(wanted);

    for node in s.node_names() {
        let used = rng.between(1, 2);
        for _ in 0..used {
            occupy(s, rng, backend, &node, &wanted);
        }
        if rng.chance(95) {
            // With no shortfall, the target fits exactly even if every use counts.
            let shortfall = rng.pick(&[0, 1, 1, 1, 1, 2, 2, 2]);
            let limit = rng.chance(95).then(|| used + wanted.len() - shortfall);
            let mut drivers = csi_node(&node, &[(backend.driver, limit), (UNRELATED, Some(0))]);
            if backend.in_tree.is_some() && rng.chance(75) {
                let plugins = format!("kubernetes.io/cinder,{legacy}");
                drivers["metadata"]["annotations"][MIGRATED] = json!(plugins);
            }
            s.others.push(drivers);
        }
    }
}

/// Makes one use of a volume on a node.
fn occupy(s: &mut Scenario, rng: &Rng, backend: Backend, node: &str, wanted: &[Value]) {
    let way = rng.between(1, 12);
    if way <= 3 {
        let name = format!("vol-{}", s.others.len());
        Bound::with_source(&name, csi(backend.driver, &name)).add_to(s);
        s.others.push(attachment(s, backend, node, &name));
        if way == 3 {
            mount(s.run_app(rng, node, NAMESPACE, rng.pick(&APPS)), &name);
        }
        return;
    }
    if way == 4
        && let Some(claim) = wanted[0]["persistentVolumeClaim"]["claimName"].as_str()
    {
        s.others.push(attachment(s, backend, node, claim));
        return;
    }
    let volume = if way == 5 { wanted[0].clone() } else { new_volume(s, rng, backend) };
    if way == 6 {
        nominate(s, rng, node)["spec"]["volumes"].push(volume);
        return;
    }
    for _ in 0..rng.pick(&[1, 1, 1, 2]) {
        s.run_app(rng, node, NAMESPACE, rng.pick(&APPS))["spec"]["volumes"].push(volume.clone());
    }
}

fn attachment(s: &Scenario, backend: Backend, node: &str, claim: &str) -> Value {
    item(API, "VolumeAttachment", "", &format!("attachment-{}", s.others.len())).with(
        json!({"spec": {
            "attacher": backend.driver,
            "nodeName": node,
            "source": {"persistentVolumeName": format!("pv-{claim}")},
        }}),
    )
}

/// An entry for a pod's `volumes`, with whatever objects it needs.
fn new_volume(s: &mut Scenario, rng: &Rng, backend: Backend) -> Value {
    let name = format!("vol-{}-{}", s.others.len(), rng.between(1000, 9999));
    let in_tree = backend.in_tree.map(|plugin| json!({plugin.source: {plugin.id_field: name}}));
    match (rng.between(1, 14), in_tree) {
        (1, _) => return json!({"name": name, "csi": {"driver": backend.driver}}),
        (2..=4, _) => s.others.push(claim(&name, rng.pick(&["lazy", "legacy"]), "10Gi")),
        (5..=7, Some(source)) => return source.with(json!({"name": name})),
        (8..=11, Some(source)) => Bound::with_source(&name, source).add_to(s),
        _ => Bound::with_source(&name, csi(backend.driver, &name)).add_to(s),
    }
    json!({"name": name, "persistentVolumeClaim": {"claimName": name}})
}
