//! Reaching a server: credentials, proxies, paging, retries and deadlines.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::{self, Edit};

use crate::fake_server::{FakeServer, response};
use crate::run::{Run, alone, column, through_kubectl};

const ALL_CLEAR: &str = "No pod is Pending in namespace default";

fn gated_pods(names: &[&str], next_page: &str) -> Value {
    let gate = json!({"spec": {"schedulingGates": [{"name": "example.com/wait"}]}});
    let pods: Value =
        names.iter().map(|name| objects::pod("default", name, &[]).with(gate.clone())).collect();
    json!({"kind": "PodList", "metadata": {"continue": next_page}, "items": pods})
}

fn against(server: &FakeServer, args: &str) -> crate::run::Ran {
    alone(&format!("--server {} {args}", server.url)).run()
}

#[test]
fn every_kind_of_credential_works_and_a_bad_one_is_one_line() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    let kubectl = |args: &str| through_kubectl(&plane, args).run();
    let (server, token, ca) = (plane.server(), plane.admin_token(), plane.ca_file().display());

    let all_clear = kubectl("").exits(0);
    assert_eq!(all_clear.stdout, format!("{ALL_CLEAR} (context local).\n"));
    assert_eq!(all_clear.stderr, "");
    alone(&format!("-s {server} --token {token} --certificate-authority {ca}"))
        .run()
        .says(ALL_CLEAR);
    alone(&format!("-s {server} --token {token} --insecure-skip-tls-verify")).run().says(ALL_CLEAR);

    kubectl("--token wrong").fails_with("rejected the credentials");
    kubectl("--as limited").fails_with("forbidden: User \"limited\" cannot list resource \"pods\"");
    kubectl("--as limited --as-group system:masters").exits(0).says(ALL_CLEAR);
    kubectl("--tls-server-name other.example.com").fails_with("certificate");
    kubectl("--context absent").fails_with("no context \"absent\"");
    kubectl("--kubeconfig absent").fails_with("cannot read kubeconfig absent");
    kubectl("web").fails_with("pod \"web\" not found in namespace default");

    let minted = plane.client_certificate("operator", Some("system:masters"))?;
    fs::write(plane.folder().join("own.crt"), &minted.certificate)?;
    fs::write(plane.folder().join("own.key"), &minted.key)?;
    let relative = plane.write_kubeconfig(
        "own",
        json!({"client-certificate": "own.crt", "client-key": "own.key"}),
    )?;
    let merged = format!("absent::{}:{}", relative.display(), plane.kubeconfig().display());
    through_kubectl(&plane, "").env("KUBECONFIG", merged).run().says(ALL_CLEAR);

    let proxy = FakeServer::tunnel(server);
    let mut config: Value = serde_json::from_slice(&fs::read(plane.kubeconfig())?)?;
    through_kubectl(&plane, "").env("HTTPS_PROXY", &proxy.url).run().says(ALL_CLEAR);
    assert!(proxy.requests().is_empty(), "loopback is exempt from the environment's proxy");
    config["clusters"][0]["cluster"]["proxy-url"] = json!(proxy.url);
    fs::write(plane.folder().join("proxied"), config.to_string())?;
    through_kubectl(&plane, "")
        .env("KUBECONFIG", plane.folder().join("proxied"))
        .env("NO_PROXY", "*,")
        .run()
        .says(ALL_CLEAR);
    assert!(proxy.requests()[0].starts_with("CONNECT 127.0.0.1:"));
    Ok(())
}

#[test]
fn a_credential_plugin_runs_once_and_again_only_after_a_rejection() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    plane.create(&objects::pod("default", "web", &[]))?;
    let log = plane.folder().join("calls");
    let with_plugin = |first: Value, later: Value| -> Result<_> {
        let script = r#"if [ -s "$LOG" ]; then printf %s "$LATER"; else printf %s "$FIRST"; fi
                        echo "$KUBERNETES_EXEC_INFO" >> "$LOG""#;
        let version = "client.authentication.k8s.io/v1";
        let answer = |status| {
            json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string()
        };
        let env = [
            ("LOG", log.display().to_string()),
            ("FIRST", answer(first)),
            ("LATER", answer(later)),
        ];
        let exec = json!({
            "apiVersion": version,
            "command": "sh",
            "args": ["-c", script],
            "env": env.map(|(name, value)| json!({"name": name, "value": value})),
            "provideClusterInfo": true,
        });
        fs::write(&log, "")?;
        let ran = through_kubectl(&plane, "")
            .env("KUBECONFIG", plane.write_kubeconfig("exec", json!({"exec": exec}))?)
            .run();
        let calls = fs::read_to_string(&log)?
            .lines()
            .map(serde_json::from_str)
            .collect::<Result<Vec<Value>, _>>()?;
        Ok((ran, calls))
    };
    let (good, bad) = (json!({"token": plane.admin_token()}), json!({"token": "stale"}));

    let (ran, calls) = with_plugin(good.clone(), bad.clone())?;
    ran.exits(3).says("the cluster has no nodes");
    assert_eq!(calls.len(), 1);
    assert_eq!(calls[0]["spec"]["interactive"], false);
    assert_eq!(calls[0]["spec"]["cluster"]["server"], plane.server());

    let minted = plane.client_certificate("operator", Some("system:masters"))?;
    let certificate =
        json!({"clientCertificateData": minted.certificate, "clientKeyData": minted.key});
    let expired = good.with(json!({"expirationTimestamp": "2020-01-01T00:00:00Z"}));
    for first in [bad.clone(), expired] {
        let (ran, calls) = with_plugin(first, certificate.clone())?;
        assert_eq!((ran.code, calls.len()), (Some(3), 2));
    }

    let (ran, calls) = with_plugin(bad.clone(), bad)?;
    ran.fails_with("rejected the credentials");
    assert_eq!(calls.len(), 2);

    let absent =
        json!({"exec": {"command": "no-such-login", "installHint": "Install it\nfrom the wiki."}});
    let ran = through_kubectl(&plane, "")
        .env("KUBECONFIG", plane.write_kubeconfig("absent", absent)?)
        .run();
    ran.fails_with("\"no-such-login\" is not installed: Install it from the wiki.");
    Ok(())
}

#[test]
fn no_server_and_no_answer_are_each_one_line() -> Result<()> {
    alone("").run().fails_with("no cluster is configured");
    let closed = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let ran = alone(&format!("-s https://me:canary@{closed} --insecure-skip-tls-verify")).run();
    ran.fails_with(&format!("cannot reach https://***@{closed}: Connection refused"));
    let silent = FakeServer::silent();
    against(&silent, "--request-timeout 200ms").fails_with("did not answer within 200ms");
    against(&silent, "--timeout 200ms").fails_with("took more than 200ms");
    Ok(())
}

#[test]
fn a_list_survives_throttling_a_cut_and_an_expired_token() {
    let asked = AtomicUsize::new(0);
    let server = FakeServer::http(move |target, _| {
        if !target.contains("/pods") {
            return response(
                200,
                "Warning: 299 - \"mind \\\"this\\\"\"\r\n",
                &json!({"kind": "List", "metadata": {}, "items": []}),
            );
        }
        match asked.fetch_add(1, Ordering::Relaxed) {
            0 => response(429, "Retry-After: 0\r\n", &json!({})),
            1 => response(200, "", &gated_pods(&["deleted-since"], "old")),
            2 => response(410, "", &json!({"message": "too old"})),
            3 => response(200, "", &gated_pods(&["a"], "new")),
            4 => response(200, "", &gated_pods(&["b"], "")).trim_end_matches('}').to_owned(),
            _ => response(200, "", &gated_pods(&["b"], "")),
        }
    });
    let ran = against(&server, "-o json --chunk-size 1").exits(0);
    assert_eq!(column(&ran.json()["pods"], "name"), ["a", "b"]);
    assert_eq!(ran.stderr, "Warning: mind \"this\"\n");
    let mut requests = server.requests();
    requests.retain(|request| request.contains("/pods"));
    assert_eq!(requests.len(), 6);
    assert!(
        requests[5].contains("continue=new")
            && requests[5].contains("user-agent: kubectl-why-pending/")
    );
    assert!(requests[3].contains("accept-encoding: gzip"));
}

#[test]
fn a_failing_or_foreign_server_is_never_an_empty_cluster() {
    let failing = FakeServer::http(|_, _| {
        response(503, "Retry-After: 0\r\n", &json!({"message": "etcd is down"}))
    });
    against(&failing, "").fails_with("answered 503 to GET /version: etcd is down");
    assert_eq!(failing.requests().len(), 11);
    let foreign = FakeServer::http(|_, _| response(200, "", &json!({"hello": "world"})));
    against(&foreign, "").fails_with("it is not a Kubernetes list");
}

#[test]
fn warnings_fail_the_run_on_request() {
    let server =
        FakeServer::http(|_, _| response(200, "Warning: 299 - \"old\"\r\n", &gated_pods(&[], "")));
    assert_eq!(against(&server, "").exits(0).stderr, "Warning: old\n");
    against(&server, "--warnings-as-errors").exits(1).says("Namespace default does not exist");
}
