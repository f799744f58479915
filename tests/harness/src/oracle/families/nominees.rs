//! Pods that preemption has promised a node, the target among them.

use serde_json::{Value, json};

use super::storage::{Bound, mount};
use super::{ports, preemption, resize, spread};
use crate::objects::{self, Edit, HOST, ZONE};
use crate::oracle::NAMESPACE;
use crate::oracle::dice::Dice;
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
pub(super) fn rivals(s: &mut Scenario, d: &Dice) {
    use Contest::*;
    let common = [Cpu, Port, Repels, Repelled, Attracted, Spread];
    let contest = d.pick(&[&common, &common, &[ResizedCpu, PodCount, Disk, Claim][..]].concat());
    let key = d.pick(&[HOST, HOST, ZONE]);
    let term = |app| json!([{"topologyKey": key, "labelSelector": app_selector(app)}]);
    let disk = json!({"name": "contested", "gcePersistentDisk": {"pdName": "contested"}});
    match contest {
        Cpu | ResizedCpu => {
            s.nodes.iter_mut().for_each(|node| offer(node, "cpu", "4"));
            request(&mut s.target, "cpu", "2");
        }
        PodCount => s.nodes.iter_mut().for_each(|node| offer(node, "pods", d.pick(&["1", "2"]))),
        Port => ports::expose(s.spec(), d),
        Repels => require(&mut s.target, "podAntiAffinity", term("web")),
        Repelled => {}
        Attracted => {
            s.target["metadata"]["labels"]["app"] = json!(d.pick(&["web", "db", "db"]));
            require(&mut s.target, "podAffinity", term("web"));
        }
        Spread => {
            let options =
                json!({"labelSelector": app_selector("web"), "minDomains": d.pick(&[1, 5, 5])});
            let constraint = spread::constraint(key, d.pick(&[1, 1, 2])).with(options);
            s.spec()["topologySpreadConstraints"] = json!([constraint]);
        }
        Disk => s.spec()["volumes"].push(disk.clone()),
        Claim => {
            Bound::new("contested").access("ReadWriteOncePod").add_to(s);
            mount(&mut s.target, "contested");
        }
    }
    let compete = |pod: &mut Value| match contest {
        Cpu => request(pod, "cpu", d.pick(&["1", "2", "2001m", "2001m", "3"])),
        ResizedCpu => resize::in_progress(pod, d),
        Port => ports::expose(&mut pod["spec"], d),
        Repelled => require(pod, "podAntiAffinity", term("web")),
        Disk => pod["spec"]["volumes"].push(disk.clone()),
        Claim => mount(pod, "contested"),
        PodCount | Repels | Attracted | Spread => {}
    };
    for node in s.node_names() {
        if d.chance(55) {
            compete(s.run_app(d, &node, NAMESPACE, "web"));
        }
        for _ in 0..d.pick(&[0, 1, 1, 1, 1, 1, 2, 2]) {
            compete(nominate(s, d, &node));
        }
    }
    preemption::rank(s, d, &["", "low", "low", "high"], &["low", "low", "mid", "mid", "high"]);
}

/// A target that holds a nomination, and maybe a victim that has yet to leave that node.
pub(super) fn own_nomination(s: &mut Scenario, d: &Dice) {
    preemption::fill(s, d);
    let names = s.node_names();
    let index = d.between(0, names.len() - 1);
    let node = &names[index];
    s.target["status"]["nominatedNodeName"] = json!(if d.chance(8) { "node-9" } else { node });
    if d.chance(70) {
        let victim = s.run(d, if d.chance(85) { node } else { &names[0] });
        let mut reason = "PreemptionByScheduler";
        let mut status = "True";
        match d.between(1, 10) {
            1 => reason = "EvictionByEvictionAPI",
            2 => status = "False",
            _ => {}
        }
        victim["status"]["conditions"] =
            json!([{"type": "DisruptionTarget", "status": status, "reason": reason}]);
        if d.chance(90) {
            terminate(victim);
        }
    }
    match d.between(1, 10) {
        1 => s.nodes[index]["spec"]["unschedulable"] = json!(true),
        2 | 3 => {
            let only = json!({"matchFields": [one_of("metadata.name", &[&d.pick(&names)])]});
            require(&mut s.target, "nodeAffinity", json!({"nodeSelectorTerms": [only]}));
        }
        4 | 5 => request(nominate(s, d, node), "cpu", d.pick(&["1", "3"])),
        _ => {}
    }
    // With 2500m free the largest target fits exactly, unless it is counted against itself.
    for node in s.nodes.iter_mut().filter(|_| d.chance(15)) {
        offer(node, "cpu", "6");
    }
    let of_target = ["low", "mid", "mid", "mid", "high", "polite-high"];
    preemption::rank(s, d, &["", "low", "low", "mid", "high"], &of_target);
}

/// Adds a `web` pod that is nominated to a node and that keeps its nomination.
///
/// A failed attempt clears a nomination unless the pod may not preempt. So the pod is for another
/// scheduler, or both fits nowhere and has a class that never preempts. It is never gated: a
/// scheduler counts a gated nominee only if it was running when the nomination was written.
pub(super) fn nominate<'a>(s: &'a mut Scenario, d: &Dice, node: &str) -> &'a mut Value {
    let rank = d.pick(&["low", "mid", "mid", "high", "high"]);
    let spec = match d.between(1, 10) {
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
