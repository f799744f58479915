//! A real API server sends the same objects in protobuf and in JSON, and both must read the same.

use std::fmt::Debug;
use std::io::Read;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_core::objects::{DecodeContext, Object};
use unstuck_core::snapshot::Snapshot;
use unstuck_harness::objects::{self, Edit};
use unstuck_harness::scale_fixtures::{self, LargeCluster, Shape, Store};
use unstuck_harness::{ControlPlane, oracle};
use unstuck_scheduler::objects::{Node, Pod};

use crate::run::each;

/// The fields that neither the corpus nor a crowd has.
fn rarities() -> Value {
    let volumes = [
        json!({"awsElasticBlockStore": {"volumeID": "a", "readOnly": true}}),
        json!({"gcePersistentDisk": {"pdName": "b", "readOnly": true}}),
        json!({"azureDisk": {"diskName": "x", "diskURI": "c", "readOnly": true}}),
        json!({"cinder": {"volumeID": "d", "readOnly": true}}),
        json!({"portworxVolume": {"volumeID": "e", "readOnly": true}}),
        json!({"iscsi": {"targetPortal": "x", "iqn": "f", "lun": 0, "readOnly": true}}),
        json!({"rbd": {"monitors": ["m", "n"], "image": "g", "pool": "p", "readOnly": true}}),
        json!({"emptyDir": {"medium": "Memory"}}),
        json!({"emptyDir": {}}),
    ];
    let held = json!([{"name": "side", "allocatedResources": {"cpu": "3"}, "resources": {}}]);
    let app = json!({
        "name": "app",
        "command": ["sh", "-c", "nc -z db 5432"],
        "env": [{"name": "DB_HOST", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}],
        "envFrom": [{"prefix": "P_", "configMapRef": {"name": "c"}}],
        "volumeMounts": [{"name": "disk", "mountPath": "/disk"}],
    });
    let marks = json!({
        "karpenter.sh/do-not-disrupt": "true",
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    });
    objects::pod("rare", "rare", &[]).with(json!({
        "metadata": {"generation": 5, "annotations": marks},
        "spec": {
            "activeDeadlineSeconds": 9,
            "containers": [app],
            "priority": -2_000_000_000,
            "volumes": volumes.map(|volume| volume.with(json!({"name": "disk"}))),
            "initContainers": [{"name": "side", "restartPolicy": "Always", "command": ["", "http://é.db", "http://db"]}],
            "schedulingGates": [{"name": "gate"}],
            "resourceClaims": [{"name": "a", "resourceClaimName": "b"}, {"name": "c", "resourceClaimTemplateName": "d"}],
        },
        "status": {"phase": "Failed", "reason": "OutOfcpu", "message": "no room", "initContainerStatuses": held},
    }))
}

/// Gives how many objects were compared.
fn compare<T: Object + PartialEq + Debug>(plane: &ControlPlane) -> Result<usize> {
    let path = format!("/api/v1/{}?resourceVersion=0", T::KIND.plural);
    let mut bytes = Vec::new();
    scale_fixtures::protobuf(plane, &path)?.read_to_end(&mut bytes)?;
    let (snapshot, list) = (Snapshot::from_protobuf(T::KIND, &bytes)?, plane.get(&path)?);
    for json in each(&list["items"]) {
        let expected = T::decode(&json.to_string(), &mut DecodeContext::default())?;
        let (namespace, name) = expected.key();
        assert_eq!(
            snapshot.get::<T>(namespace, name).map(AsRef::as_ref),
            Some(&expected),
            "{json}"
        );
    }
    assert_eq!(snapshot.count::<T>(), each(&list["items"]).count());
    Ok(snapshot.count::<T>())
}

#[test]
fn protobuf_and_json_give_the_same_pods_and_nodes_on_the_whole_corpus() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    LargeCluster { shape: Shape::Heavy, nodes: 20, pending: 7 }.load(&plane)?;
    let (mut store, mut stored) =
        (Store::new(&plane), 20 + 20 * scale_fixtures::PODS_PER_NODE + 7 + 1);
    store.put(&rarities())?;
    let states = [
        json!({"waiting": {"reason": "CrashLoopBackOff"}}),
        json!({"waiting": {"reason": "ImagePullBackOff"}}),
        json!({"terminated": {"exitCode": 3}}),
    ];
    for (index, state) in states.into_iter().enumerate() {
        let status =
            json!({"phase": "Running", "containerStatuses": [{"name": "app", "state": state}]});
        store.put(
            &objects::pod("rare", &format!("state-{index}"), &[]).with(json!({"status": status})),
        )?;
        stored += 1;
    }
    for case in oracle::load(oracle::corpus())? {
        let is_bulky = |object: &&Value| object["kind"] == "Pod" || object["kind"] == "Node";
        for object in each(&case.cluster["items"]).filter(is_bulky) {
            let name = format!("{}-{}", case.name, objects::name(object));
            store.put(&object.clone().with(json!({"metadata": {"name": name}})))?;
            stored += 1;
        }
    }
    store.finish()?;
    assert_eq!(compare::<Pod>(&plane)? + compare::<Node>(&plane)?, stored);
    Ok(())
}
