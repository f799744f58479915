//! Claims that are absent, broken or half bound, mounted by name or as ephemeral volumes.

use serde_json::{Value, json};

use super::storage::{BETA_CLASS, Bound, DELAYED, DRIVER, claim, class, mount, pin};
use crate::objects::{Edit, HOST, ZONE};
use crate::oracle::TARGET;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{OWN_UID, Scenario, one_of, terminate};

pub(super) fn states(s: &mut Scenario, rng: &Rng) {
    s.others.extend([class("fast", DRIVER, "Immediate"), class("lazy", DRIVER, DELAYED)]);
    for volume in ["one", "two", "three"].into_iter().take(rng.pick(&[1, 1, 2, 2, 3])) {
        if rng.chance(50) {
            let template = json!({"spec": claim(volume, "fast", "10Gi")["spec"]});
            let ephemeral = json!({"name": volume, "ephemeral": {"volumeClaimTemplate": template}});
            s.spec()["volumes"].push(ephemeral);
            add(s, rng, &format!("{TARGET}-{volume}"), owners(rng));
        } else {
            mount(&mut s.target, volume);
            add(s, rng, volume, Value::Null);
        }
    }
}

fn owners(rng: &Rng) -> Value {
    let owner = |uid, controller| {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "name": TARGET});
        json!([pod.with(json!({"uid": uid, "controller": controller}))])
    };
    match rng.between(1, 14) {
        1 => Value::Null,
        2 => owner("uid-of-an-earlier-pod", true),
        3 => owner(OWN_UID, false),
        _ => owner(OWN_UID, true),
    }
}

fn add(s: &mut Scenario, rng: &Rng, name: &str, owners: Value) {
    let Bound { claim: mut made, mut volume } = Bound::new(name);
    let mut volume_exists = true;
    match rng.between(1, 20) {
        1 | 2 => return,
        3 => made["status"]["phase"] = json!("Lost"),
        4 => terminate(&mut made),
        5 | 6 => volume_exists = false,
        7 => {
            made["metadata"]["annotations"] = Value::Null;
            made["spec"]["storageClassName"] = json!(rng.pick(&["fast", "lazy"]));
        }
        8 => made["status"]["phase"] = json!("Pending"),
        9..=12 => {
            made = claim(name, rng.pick(&["lazy", "lazy", "lazy", "absent", ""]), "10Gi");
            volume_exists = false;
        }
        13 => {
            made = claim(name, "", "10Gi");
            made["spec"]["storageClassName"] = Value::Null;
            made["metadata"]["annotations"][BETA_CLASS] = json!(rng.pick(&["fast", "lazy"]));
            volume_exists = false;
        }
        14 | 15 => volume["metadata"]["labels"][ZONE] = json!("zone-a"),
        16..=18 => pin(&mut volume, one_of(HOST, &[rng.pick(&["node-0", "node-1", "node-2"])])),
        _ => {}
    }
    made["metadata"]["ownerReferences"] = owners;
    s.others.push(made);
    s.others.extend(volume_exists.then_some(volume));
}
