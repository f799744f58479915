//! Pods that preemption has promised a node, the target among them.

use serde_json::{Value, json};

use super::storage::{Bound, mount};
use super::{ports, preemption, resize, spread};
use crate::objects::{self, Edit, HOST, ZONE};
use crate::oracle::NAMESPACE;
use crate::oracle::rng::Rng;
use crate::oracle::scenario::{Scenario, app_selector, offer, one_of, request, require, terminate};

/// What the target and its rivals compete for.
#[derive(Clone, Copy)]
enum Contest {
    Cpu,
    ResizedCpu,
    PodCount,
    Port,
    Repels,
    Repelled,
    Attracted,
    Spread,
    Disk,
    Claim,
}

/// Nominees, and a few running pods, that all get in the target's way in one respect.
pub(super) fn rivals(s: &mut Scenario, rng: &Rng) {
    use Contest::*;
    let common = [Cpu, Port, Repels, Repelled, Attracted, Spread];
    let contest = rng.pick(&[&common, &common, &[ResizedCpu, PodCount, Disk, Claim][..]].concat());
    let key = rng.pick(&[HOST, HOST, ZONE]);
    let term = |app| json!([{"topologyKey": key, "labelSelector": app_selector(app)}]);
    let disk = json!({"name": "contested", "gcePersistentDisk": {"pdName": "contested"}});
    match contest {
        Cpu | ResizedCpu => {
            s.nodes.iter_mut().for_each(|node| offer(node, "cpu", "4"));
            request(&mut s.target, "cpu", "2");
        }
        PodCount => s.nodes.iter_mut().for_each(|node| offer(node, "pods", rng.pick(&["1", "2"]))),
        Port => ports::expose(s.spec(), rng),
        Repels => require(&mut s.target, "podAntiAffinity", term("web")),
        Repelled => {}
        Attracted => {
            s.target["metadata"]["labels"]["app"] = json!(rng.pick(&["web", "db", "db"]));
            require(&mut s.target, "podAffinity", term("web"));
        }
        Spread => {
            let options =
                json!({"labelSelector": app_selector("web"), "minDomains": rng.pick(&[1, 5, 5])});
            let constraint = spread::constraint(key, rng.pick(&[1, 1, 2])).with(options);
            s.spec()["topologySpreadConstraints"] = json!([constraint]);
        }
        Disk => s.spec()["volumes"].push(disk.clone()),
        Claim => {
            Bound::new("contested").access("ReadWriteOncePod").add_to(s);
            mount(&mut s.target, "contested");
        }
    }
    let compete = |pod: &mut Value| match contest {
        Cpu => request(pod, "cpu", rng.pick(&["1", "2", "2001m", "2001m", "3"])),
        ResizedCpu => resize::in_progress(pod, rng),
        Port => ports::expose(&mut pod["spec"], rng),
        Repelled => require(pod, "podAntiAffinity", term("web")),
        Disk => pod["spec"]["volumes"].push(disk.clone()),
        Claim => mount(pod, "contested"),
        PodCount | Repels | Attracted | Spread => {}
    };
    for node in s.node_names() {
        if rng.chance(55) {
            compete(s.run_app(rng, &node, NAMESPACE, "web"));
        }
        for _ in 0..rng.pick(&[0, 1, 1, 1, 1, 1, 2, 2]) {
            compete(nominate(s, rng, &node));
        }
    }
    preemption::rank(s, rng, &["", "low", "low", "high"], &["low", "low", "mid", "mid", "high"]);
}

/// A target that holds a nomination, and maybe a victim that has yet to leave that node.
pub(super) fn own_nomination(s: &mut Scenario, rng: &Rng) {
    preemption::fill(s, rng);
    let names = s.node_names();
    let index = rng.between(0, names.len() - 1);
    let node = &names[index];
    s.target["status"]["nominatedNodeName"] = json!(if rng.chance(8) { "node-9" } else { node });
    if rng.chance(70) {
        let victim = s.run(rng, if rng.chance(85) { node } else { &names[0] });
        let mut reason = "PreemptionByScheduler";
        let mut status = "True";
        match rng.between(1, 10) {
            1 => reason = "EvictionByEvictionAPI",
            2 => status = "False",
            _ => {}
        }
        victim["status"]["conditions"] =
            json!([{"type": "DisruptionTarget", "status": status, "reason": reason}]);
        if rng.chance(90) {
            terminate(victim);
        }
    }
    match rng.between(1, 10) {
        1 => s.nodes[index]["spec"]["unschedulable"] = json!(true),
        2 | 3 => {
            let only = json!({"matchFields": [one_of("metadata.name", &[&rng.pick(&names)])]});
            require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": [only]}));
        }
        4 | 5 => request(nominate(s, rng, node), "cpu", rng.pick(&["1", "3"])),
        _ => {}
    }
    // With 2500m free the largest target fits exactly, unless it is counted against itself.
    for node in s.nodes.iter_mut().filter(|_| rng.chance(15)) {
        offer(node, "cpu", "6");
    }
    let of_target = ["low", "mid", "mid", "mid", "high", "polite-high"];
    preemption::rank(s, rng, &["", "low", "low", "mid", "high"], &of_target);
}

/// Adds a `web` pod that is nominated to a node and that keeps its nomination.
///
/// A failed attempt clears a nomination unless the pod may not preempt. So the pod is for another
/// scheduler, or both fits nowhere and has a class that never preempts. It is never gated: a
/// scheduler counts a gated nominee only if it was running when the nomination was written.
pub(super) fn nominate<'a>(s: &'a mut Scenario, rng: &Rng, node: &str) -> &'a mut Value {
    let rank = rng.pick(&["low", "mid", "mid", "high", "high"]);
    let spec = match rng.between(1, 10) {
        1 => json!({"priorityClassName": rank, "schedulerName": "other"}),
        _ => {
            json!({"priorityClassName": format!("polite-{rank}"), "nodeSelector": {"pool": "none"}})
        }
    };
    let count = s.nominees.len();
    let pod = objects::pod(NAMESPACE, &format!("nominee-{count}"), &[("cpu", "10m")]);
    s.nominees.push(pod.with(json!({
        "metadata": {"labels": {"app": "web", "rev": "b"}},
        "spec": spec,
        "status": {"nominatedNodeName": node},
    })));
    &mut s.nominees[count]
}
