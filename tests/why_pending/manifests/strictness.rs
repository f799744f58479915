//! A manifest that kubectl refuses, or would apply only in part, does not pass.

use std::fs;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::Edit;

use super::{cluster, deployment, dump};
use crate::run::{Run, column, through_kubectl};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: example.com/app:1
        resources:
          requests: {cpu: 0.5, memory: 1000000}
";
const JOB: &str = "\
apiVersion: batch/v1
kind: Job
metadata: {generateName: migrate-}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: 'example.com/app:1'}]
";
const SERVICE: &str = "\
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ports: [{port: 80, targetPort: http}]}
";

#[test]
fn a_manifest_passes_only_if_kubectl_creates_all_of_it() -> Result<()> {
    let plane = cluster(ControlPlane::builder().scheduler(false))?;
    let offline = dump(&plane, "nodes")? + " --assume-complete";
    let create = |text: &str| {
        plane.kubectl().args(["create", "--dry-run=server", "-o", "name", "-f", "-"]).feed(text)
    };
    let ask = |flags: &str, text: &str| {
        through_kubectl(&plane, &format!("-f - -o json {flags}")).feed(text)
    };

    let secret =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: |\n    aGVs\n    bG8=\n";
    let json = deployment("default", "web", 0, "1").with(json!({"spec": {"replicas": 2.0}}));
    for (text, pods) in [
        (WEB.to_owned(), 1),
        (json.to_string(), 2),
        (
            format!("\u{feff}# web\n---\n{SERVICE}--- # next\n\n---\n{WEB}---\n")
                .replace('\n', "\r\n"),
            1,
        ),
        (
            WEB.replace("  name: web\n", "  name: web\n  creationTimestamp: null\n")
                + "status: {}\n",
            1,
        ),
        (format!("{secret}---\n{WEB}"), 1),
        (format!("{JOB}---\n{JOB}"), 2),
        (JOB.replace("migrate-", &"m".repeat(62)), 1),
    ] {
        create(&text).exits(0);
        for flags in ["", &offline] {
            let report = ask(flags, &text).exits(0).json();
            assert_eq!(column(&report["pods"], "verdict"), vec!["fits"; pods], "{text}");
        }
    }

    for (text, problem) in [
        (
            WEB.replace("requests:", "request:"),
            "spec.template.spec.containers[0].resources.request",
        ),
        (format!("{WEB}  nodeSelector: {{pool: gpu}}\n"), "unknown field spec.nodeSelector"),
        (format!("{WEB}  replicas: '3'\n"), "spec.replicas"),
        (format!("{WEB}        env: [{{name: PORT, value: 80}}]\n"), "env[0].value"),
        (format!("{WEB}---\n{}", SERVICE.replace("ports", "port")), "line 18: Service web"),
        (format!("{WEB}  replica:\n"), "unknown field spec.replica;"),
        (format!("{WEB}  replicas: -1\n"), "spec.replicas is negative"),
        (format!("{WEB}  strategy: {{type: recreate}}\n"), "RollingUpdate or Recreate"),
        (WEB.replace("name: web", "name: Web_1"), "metadata.name may hold only"),
        (WEB.replace("kind: ", "kind:\u{a0}"), "no-break spaces"),
        (WEB.replace("Deployment", "Deploymnet"), "did you mean Deployment of apps/v1?"),
        (WEB.replace("apps/v1", "extensions/v1beta1"), "did you mean Deployment of apps/v1?"),
        (WEB.replace("apiVersion: apps/v1\n", ""), "no `apiVersion`"),
        (WEB.replace("labels: {app: web}", "labels: {app: api}"), "does not match the labels"),
        (WEB.replace("  name: web\n", "  labels: {}\n"), "metadata.name is missing"),
        (JOB.replace("      restartPolicy: Never\n", ""), "restartPolicy"),
        (format!("Pulled: example.com/web:1\n---\n{WEB}"), "line 1: \"Pulled: example.com/web:1\""),
        (format!("$ helm template web\n{WEB}"), "line 1: \"$ helm template web\""),
        (
            format!("{WEB}Connection to bastion closed.\n"),
            "line 17: \"Connection to bastion closed.\"",
        ),
    ] {
        create(&text).exits(1);
        for flags in ["", &offline] {
            ask(flags, &text).fails_with(problem);
        }
    }

    // With no `---`, kubectl drops the first object in silence.
    let joined = format!("{WEB}{SERVICE}");
    assert_eq!(create(&joined).exits(0).stdout, "service/web\n");
    ask("", &joined).fails_with("line 18: `kind` is repeated");
    Ok(())
}

#[test]
fn a_folder_gives_the_files_that_kubectl_reads() -> Result<()> {
    let plane = cluster(ControlPlane::builder().scheduler(false))?;
    let folder = plane.folder().join("app");
    fs::create_dir_all(folder.join("old"))?;
    fs::write(folder.join("web.yml"), WEB)?;
    fs::write(folder.join("notes.txt"), WEB.replace("web", "notes"))?;
    fs::write(folder.join("old/api.yaml"), WEB.replace("web", "api"))?;
    for (flag, expected) in [("", &["web"][..]), ("-R", &["api", "web"])] {
        let args = format!("{flag} -f {}", folder.display());
        let mut create = plane.kubectl();
        create.args(["create", "--dry-run=client", "-o", "name"]).args(args.split_whitespace());
        let created = create.run().exits(0).stdout.replace("deployment.apps/", "");
        assert_eq!(created.lines().collect::<Vec<_>>(), expected);

        let ran = through_kubectl(&plane, &format!("{args} -o json")).run().exits(0);
        assert_eq!(ran.json()["pods"].as_array().map(Vec::len), Some(expected.len()));
        assert_eq!(ran.stderr.contains("add -R"), flag.is_empty());
    }
    Ok(())
}
