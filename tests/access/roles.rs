//! The roles in `rbac/` are enough, and with less, each plugin says what it lacks.
//!
//! That the roles for repairing are enough is shown by `fault_injection::writes`, which runs with them.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use unstuck_harness::faults::Proxy;
use unstuck_harness::objects::{Edit, item, name};
use unstuck_harness::{ControlPlane, wait_until};

use crate::fault_injection::each_of;
use crate::fault_injection::shop::{METAL, NAMESPACE, READS, Read, Shop, WATCHES};
use crate::run::{Ran, column, each, in_repository};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The members of why-pending's one family of kinds that the role covers.
const NODE_CLASSES: [(&str, &str); 6] = [
    ("eks.amazonaws.com/v1", "NodeClass"),
    ("karpenter.alibabacloud.com/v1alpha1", "ECSNodeClass"),
    ("karpenter.azure.com/v1beta1", "AKSNodeClass"),
    ("karpenter.cluster.x-k8s.io/v1alpha1", "ClusterAPINodeClass"),
    ("karpenter.k8s.aws/v1", "EC2NodeClass"),
    ("karpenter.k8s.gcp/v1alpha1", "GCENodeClass"),
];

/// As the docs say to.
pub fn install(plane: &ControlPlane) -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    if plane.find(&format!("/apis/{RBAC}/clusterroles/unstuck-repair"))?.is_none() {
        plane.run_kubectl(&["apply", "-f", &in_repository("rbac").to_string_lossy()])?;
    }
    Ok(())
}

/// Each group, resource and verb of the role `unstuck-<role>`.
fn rights(plane: &ControlPlane, role: &str) -> Result<BTreeSet<[String; 3]>> {
    let role = plane.get(&format!("/apis/{RBAC}/clusterroles/unstuck-{role}"))?;
    let mut all = BTreeSet::new();
    for rule in each(&role["rules"]) {
        let words = |list| each(&rule[list]).filter_map(Value::as_str);
        for (group, resource) in
            words("apiGroups").flat_map(|group| words("resources").map(move |one| (group, one)))
        {
            all.extend(words("verbs").map(|verb| [group, resource, verb].map(String::from)));
        }
    }
    Ok(all)
}

/// The rights of the roles that `unstuck-<role>` is to gather, or else its own.
fn promised(plane: &ControlPlane, role: &str) -> Result<BTreeSet<[String; 3]>> {
    let suffixes: &[&str] = match role {
        "read" => &["read"],
        "repair" => &["read", "repair"],
        _ => return rights(plane, role),
    };
    let plugins = READS.iter().map(Read::plugin);
    let parts =
        plugins.flat_map(|plugin| suffixes.iter().map(move |end| format!("{plugin}-{end}")));
    parts.map(|part| rights(plane, &part)).try_fold(BTreeSet::new(), |all, part| Ok(&all | &part?))
}

/// Binds `unstuck-<role>` in a namespace, or everywhere for the empty one, and waits until it holds.
pub fn grant(plane: &ControlPlane, user: &str, role: &str, namespace: &str) -> Result<()> {
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let binding =
        plane.create(&item(RBAC, kind, namespace, &format!("{user}-{role}")).with(json!({
            "subjects": [{"kind": "User", "name": user}],
            "roleRef": {"kind": "ClusterRole", "name": format!("unstuck-{role}")},
        })))?;
    let mut open = promised(plane, role)?;
    open.retain(|[_, resource, _]| resource != "customresourcedefinitions");
    wait_until(&format!("{} to hold", name(&binding)), || {
        while let Some([group, resource, verb]) = open.first() {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            let what = json!({"group": group, "resource": resource, "subresource": subresource,
                "verb": verb, "namespace": namespace});
            let review = json!({"spec": {"user": user, "resourceAttributes": what}});
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            if plane.call("POST", path, Some(&review))?["status"]["allowed"] != true {
                return Ok(false);
            }
            open.pop_first();
        }
        Ok(true)
    })
}

fn shop() -> Result<&'static Shop> {
    install(Shop::shared())?;
    Ok(Shop::shared())
}

/// Through kubectl. The user is in the kubeconfig, so that the commands in a report stay the same.
fn run_as(shop: &Shop, user: &str, line: &str) -> Result<Ran> {
    let mut config = shop.config(shop.server());
    config["users"][0]["user"]["as"] = json!(user);
    shop.through_kubectl(line, &config)
}

/// The roles beside a reading role that a namespace needs for the whole answer.
const STRONG: [(&str, &str); 4] =
    [("logs", NAMESPACE), ("logs", METAL), ("secrets", METAL), ("port-forward", METAL)];

pub fn grant_strong(shop: &Shop, user: &str) -> Result<()> {
    STRONG.iter().try_for_each(|(role, namespace)| grant(shop, user, role, namespace))
}

#[test]
fn the_reading_role_gives_the_administrators_report_and_so_does_each_plugins_own() -> Result<()> {
    let shop = shop()?;
    let own = |read: &Read| format!("{}-read", read.plugin());
    for role in READS.iter().map(own).chain(["read".into()]).collect::<BTreeSet<_>>() {
        grant(shop, &role, &role, "")?;
        grant_strong(shop, &role)?;
    }
    let cases = READS.iter().flat_map(|read| {
        [own(read), "read".into()].map(|user| (format!("{} as {user}", read.line), (read, user)))
    });
    each_of(2, cases, |(read, user)| {
        assert_eq!(run_as(shop, &user, &read.steady())?.stdout, shop.baseline(read));
        Ok(())
    })?;
    for (line, first) in WATCHES {
        let proxy = Proxy::start(shop, |_| None)?;
        let user = format!("{}-read", line.split(' ').next().unwrap_or_default());
        let mut watch = shop.start(&format!("{line} --as {user}"), &proxy.url)?;
        watch.until(first)?;
        let served = || proxy.exchanges().iter().filter(|one| one.status == Some(200)).count();
        let listed = served();
        let is_watching =
            || proxy.exchanges().iter().any(|one| one.request.option("watch").is_some());
        wait_until("it to follow", || Ok(is_watching() || served() > listed))?;
        watch.signal("INT").exits(3);
        assert!(proxy.exchanges().iter().all(|one| one.status != Some(403)), "{line}");
    }
    Ok(())
}

#[test]
fn the_reading_role_has_every_kind_and_nothing_strong() -> Result<()> {
    let shop = shop()?;
    for role in ["read", "repair"] {
        wait_until(
            "the parts to be gathered",
            || Ok(rights(shop, role)? == promised(shop, role)?),
        )?;
    }
    for [_, resource, verb] in rights(shop, "repair")? {
        let is_strong =
            ["secrets", "pods/log", "pods/portforward", "pods/exec"].contains(&&*resource);
        assert!(!is_strong && resource != "*" && verb != "*", "{verb} {resource}");
    }
    let reading = rights(shop, "read")?;
    assert!(reading.iter().all(|[.., verb]| ["get", "list", "watch"].contains(&verb.as_str())));
    // No one cluster makes why-pending ask for all that it can.
    let kinds = unstuck_why_pending::kinds::ALL.iter().flat_map(|kind| match kind.is_family() {
        true => NODE_CLASSES.map(|(version, name)| kind.member(version, name)).to_vec(),
        false => vec![*kind],
    });
    let asked = kinds.flat_map(|kind| {
        let verbs = if kind.group == "metrics.k8s.io" { &["list"][..] } else { &["list", "watch"] };
        verbs.iter().map(move |verb| [kind.group, kind.plural, verb].map(String::from))
    });
    assert_eq!(rights(shop, "why-pending-read")?, asked.collect());
    Ok(())
}

#[test]
fn with_one_namespace_each_plugin_gives_what_it_can_and_names_what_it_lacks() -> Result<()> {
    let shop = shop()?;
    grant(shop, "tenant", "read", NAMESPACE)?;
    grant(shop, "tenant", "read", METAL)?;
    for (line, code, found, lacking) in [
        ("why-pending", 3, "image-pull-failed", "nodes"),
        ("buildmgr status", 3, "step-failed", ""),
        ("buildmgr plan -f build.json", 0, "replace", "deployments"),
        ("rebalance plan deployment/web", 3, "\"member2\": 6", "clusters"),
        ("rebalance plan deployment/web", 3, "availability-unknown", "workloadrebalancers"),
        ("rebalance status", 1, "reschedule-failed", "workloadrebalancers"),
        ("bmo-status -n metal", 3, "host-paused", "secrets"),
        ("bmo-status -n metal", 3, "the BMC says", "pods/log"),
        ("bmo-status -n metal", 3, "the BMC says", "pods/portforward"),
    ] {
        let report =
            run_as(shop, "tenant", &format!("{line} -o json"))?.exits(code).says(found).json();
        let (reasons, named) =
            (column(&report["unchecked"], "reason"), format!("resource \"{lacking}\""));
        let is_named = reasons.iter().any(|reason| reason.contains(&named));
        ensure!(
            if lacking.is_empty() { reasons.is_empty() } else { is_named },
            "{line}: {reasons:?}"
        );
    }
    let ran = run_as(shop, "tenant", "buildmgr logs nav")?.exits(1);
    assert!(ran.stderr.contains("cannot get resource \"pods/log\""), "{ran:?}");
    Ok(())
}

#[test]
fn a_reader_who_tries_to_write_is_told_the_missing_right() -> Result<()> {
    let shop = shop()?;
    grant(shop, "onlooker", "read", "")?;
    for (line, lacking) in [
        ("why-pending hungry --fix --remedy lower-request:shop/hungry", "resource \"pods\""),
        ("buildmgr delete nav", "cannot delete resource \"jobs\""),
        ("buildmgr apply -f build.json", "cannot delete resource \"jobs\""),
        ("rebalance deployment/web", "cannot create resource \"workloadrebalancers\""),
        ("rebalance deployment/web --direct", "cannot patch resource \"resourcebindings\""),
        ("bmo-status -n metal rack-2 --fix --remedy unpause:metal/rack-2", "cannot patch resource"),
    ] {
        let ran = run_as(shop, "onlooker", &format!("{line} --yes -o json"))?.exits(1);
        assert!(ran.stderr.contains(lacking), "{line}: {ran:?}");
        assert_eq!(ran.json()["writes"], json!([]));
    }
    Ok(())
}
