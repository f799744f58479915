//! The readiness check against servers that a real Ironic cannot be made to imitate.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::metal3::objects::{bmc_secret, host, secret};
use unstuck_harness::metal3::{Identity, Stub, layouts};

use super::stage::{Cluster, Site, ready_at, ready_stub, upstream};

fn site_with(layout: impl FnOnce(&str) -> Vec<Value>) -> Result<Site<'static>> {
    Cluster::shared().stage(|namespace| {
        [layout(namespace), vec![bmc_secret(namespace, "x"), host(namespace, "x", "available")]]
            .concat()
    })
}

fn saw_login(stub: &Stub) -> bool {
    stub.requests().iter().any(|head| head.header("authorization").is_some())
}

fn secure(identity: &Identity) -> Result<Stub> {
    Stub::start(Some(identity.clone()), |target| ready_at("1.100", target))
}

#[test]
fn tls_is_judged_with_the_operators_trust_and_no_login_passes_a_failed_handshake() -> Result<()> {
    let site = site_with(|namespace| layouts::standalone(namespace, ""))?;
    let name = format!("ironic.{}.svc", site.namespace);
    let (right, expired, misnamed) = (
        Identity::new(&name, false)?,
        Identity::new(&name, true)?,
        Identity::new("other.example", false)?,
    );
    for (served, trusted, fault) in [
        (&right, &right, ""),
        (&right, &expired, "not the one"),
        (&expired, &expired, "expired"),
        (&misnamed, &misnamed, "not valid for name"),
    ] {
        let stub = secure(served)?;
        site.set_secret("ironic-tls", json!({"tls.crt": trusted.pem}))?;
        site.serve("ironic-service", stub.port);
        for args in [String::new(), format!("--ironic-url https://127.0.0.1:{}", stub.port)] {
            match fault {
                "" => site.report(&format!("--strict {args}")).shows_nothing(),
                _ => site
                    .report(&args)
                    .has_errors(&["ironic-tls-failed"])
                    .says("ironic-tls-failed", fault),
            };
        }
        assert_eq!(saw_login(&stub), fault.is_empty());
    }
    let plain = ready_stub()?;
    site.serve("ironic-service", plain.port);
    let report = site.report("");
    assert!(!saw_login(&plain) && report.json["checks"][6]["result"] == "unknown");
    Ok(())
}

#[test]
fn a_mounted_authority_is_used_and_openshift_needs_none() -> Result<()> {
    let identity = Identity::new("192.0.2.2", false)?;
    let stub = secure(&identity)?;
    let site = site_with(|namespace| layouts::upstream(namespace, "https://192.0.2.2:6385/v1/"))?;
    site.serve("ironic", stub.port);
    site.report("").has_errors(&["ironic-tls-failed"]);
    site.cluster.plane.create(&secret(
        &site.namespace,
        "ironic-cacert",
        json!({"tls.crt": identity.pem}),
    ))?;
    site.report("--strict").shows_nothing();

    let site = site_with(layouts::openshift)?;
    site.serve("metal3", stub.port);
    site.report("--strict").shows_nothing();
    let host = format!("metal3-state.{}.svc.cluster.local:6385", site.namespace);
    assert!(
        stub.requests().iter().any(
            |head| head.header("host") == Some(&host) && head.header("authorization").is_some()
        )
    );
    Ok(())
}

#[test]
fn other_outcomes_are_told_apart() -> Result<()> {
    let site = site_with(|namespace| upstream(namespace, []))?;
    let served = |answer: fn(&str) -> (String, String)| -> Result<_> {
        site.serve("ironic", Stub::start(None, answer)?.port);
        Ok(site.report(""))
    };
    served(|target| ready_at("1.88", target))?
        .has_errors(&["ironic-too-old"])
        .says("ironic-too-old", "1.88, and the operator needs 1.89");
    served(|target| ready_at("1.89", target))?.shows_nothing();
    served(|_| ("503 Service Unavailable".into(), "<html>".into()))?
        .has_errors(&["ironic-server-error"]);
    served(|_| ("200 OK".into(), "<html>".into()))?
        .has_errors(&["ironic-unreachable"])
        .says("ironic-unreachable", "no API version");
    let no_nodes = |target: &str| {
        if target.starts_with("/v1/nodes") {
            ("500 Error".into(), String::new())
        } else {
            ready_at("1.100", target)
        }
    };
    served(no_nodes)?.shows_nothing().could_not_check("Ironic's nodes");
    // The empty label makes the resolver refuse the name by itself.
    site.report("--ironic-url http://ironic..invalid")
        .has_errors(&["ironic-unreachable"])
        .says("ironic-unreachable", "does not resolve");
    let ran = site.run(&format!("--ironic-url http://me:{}@127.0.0.1:1", layouts::PASSWORD));
    ran.exits(2);
    Ok(())
}

#[test]
fn neither_a_redirect_nor_a_next_link_leads_to_another_server() -> Result<()> {
    let (site, other) = (site_with(|namespace| upstream(namespace, []))?, ready_stub()?);
    let elsewhere = format!("http://127.0.0.1:{}/v1/", other.port);
    let location = format!("307 Temporary Redirect\r\nLocation: {elsewhere}drivers");
    let redirecting = Stub::start(None, move |target| {
        if target == "/v1/" { ready_at("1.100", target) } else { (location.clone(), String::new()) }
    })?;
    site.report(&format!("--ironic-url http://127.0.0.1:{}", redirecting.port))
        .shows_nothing()
        .could_not_check("no redirect is followed");

    let node = format!("{}~x", site.namespace);
    let paging = Stub::start(None, move |target| {
        let page = match target.split_once("marker=") {
            _ if !target.starts_with("/v1/nodes?") => return ready_at("1.100", target),
            None => {
                json!({"nodes": [{"uuid": "a1"}], "next": format!("{elsewhere}nodes?marker=a1")})
            }
            Some(_) => json!({"nodes": [{"uuid": "b2", "name": node, "fault": "clean failure"}]}),
        };
        ("200 OK".into(), page.to_string())
    })?;
    site.report(&format!("--ironic-url http://127.0.0.1:{}", paging.port))
        .has_errors(&["ironic-node-fault"]);
    assert!(other.requests().is_empty());
    Ok(())
}
