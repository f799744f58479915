//! The same objects give the same report, however they were saved, pasted or packed.

use std::fs::File;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::Edit;

use super::packing::{Files, gzip, tar, zip};
use super::samples::{self, Sample, list, yaml};
use crate::run::Run;

const PROMPT: &str = "ops@bastion:~$ kubectl get all -A -o yaml\n";
const WARNING: &str = "Warning: v1 Endpoints is deprecated in v1.33+; use EndpointSlice\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

/// Each object's metadata comes from an anchor, and its type through a merge key.
fn anchored(objects: &[Value]) -> String {
    let (mut shared, mut items) = (String::new(), String::new());
    for (index, object) in objects.iter().enumerate() {
        let mut rest = object.as_object().cloned().unwrap_or_default();
        let mut take = |field| rest.remove(field);
        let kind = json!({"apiVersion": take("apiVersion"), "kind": take("kind")});
        shared += &format!("- &k{index} {kind}\n- &m{index} {}\n", json!(take("metadata")));
        items += &format!("- <<: *k{index}\n  metadata: *m{index}\n");
        items.extend(rest.iter().map(|(field, value)| format!("  {field}: {value}\n")));
    }
    format!("apiVersion: v1\nshared:\n{shared}items:\n{items}kind: List\n")
}

fn forms(objects: &[Value]) -> Files {
    let (whole, pretty) = (yaml(&list(objects)), format!("{:#}\n", list(objects)));
    let (first, second) = objects.split_at(objects.len() / 2);
    let (first, second) = (list(first), list(second));
    let documents: Vec<_> = objects.iter().map(yaml).collect();
    let texts = [
        ("bom.yaml", format!("\u{feff}{whole}")),
        ("bom.json", format!("\u{feff}{pretty}")),
        ("crlf.yaml", whole.replace('\n', "\r\n")),
        ("comments.yaml", format!("# from prod\n{}# end", whole.replace("\n- ", "\n# next\n\n- "))),
        (
            "empty-documents.yaml",
            format!("---\n---\n{}---\n", documents.join("---\n# nothing\n---\n")),
        ),
        ("anchors.yaml", anchored(objects)),
        ("prompt.yaml", format!("{PROMPT}{WARNING}{whole}ops@bastion:~$ ")),
        ("prompt.json", format!("PS C:\\Users\\ops> kubectl get all -o json\n{WARNING}{pretty}")),
        ("ticket.txt", format!("```\n$ kubectl get all -o yaml\n{whole}```\n")),
        ("appended.yaml", yaml(&first) + &yaml(&second)),
        ("appended-objects.yaml", documents.concat()),
        ("appended.json", format!("{first:#}\n{second:#}\n")),
        ("session.txt", format!("{PROMPT}{}{PROMPT}{WARNING}{second:#}\n", yaml(&first))),
        ("concatenated.yaml", format!("\u{feff}{first}\u{feff}{}", yaml(&second))),
        ("lines.jsonl", objects.iter().map(|object| format!("{object}\n")).collect()),
    ];
    let folder: Files = vec![
        ("dump/one.yaml".into(), yaml(&first).into()),
        ("dump/more/two.json.gz".into(), gzip(second.to_string())),
        ("dump/README.md".into(), "# Notes\n{ see the ticket".into()),
        ("dump/settings.json".into(), "{\"editor\": true, // mine\n}".into()),
        ("dump/values.yaml".into(), "replicas: 3\n".into()),
        ("dump/screenshot.png".into(), b"\x89PNG\0\0".into()),
        ("__MACOSX/dump/._one.yaml".into(), b"\0\x05apiVersion".into()),
    ];
    let packed = [
        ("little-endian.yaml", utf16(&whole, u16::to_le_bytes)),
        ("big-endian.json", utf16(&pretty, u16::to_be_bytes)),
        ("dump.yaml.gz", gzip(&whole)),
        ("two-members.gz", [gzip(first.to_string()), gzip(second.to_string())].concat()),
        ("dump.tar", tar(&folder)),
        ("dump.tar.gz", gzip(tar(&folder))),
        ("dump.zip", zip(&folder)),
        ("attachments.zip", zip(&vec![("inner.tgz".into(), gzip(tar(&folder)))])),
        ("powershell.zip", zip(&vec![("a\\dump.txt".into(), utf16(&whole, u16::to_le_bytes))])),
    ];
    let texts = texts.map(|(name, text)| (name, text.into_bytes()));
    texts.into_iter().chain(packed).map(|(name, bytes)| (name.to_owned(), bytes)).collect()
}

#[test]
fn every_form_of_a_dump_gives_the_same_report() -> Result<()> {
    for sample in samples::all() {
        let reference = sample.reference("");
        for (name, bytes) in forms(&sample.objects) {
            sample.write(&name, bytes);
            assert_eq!(sample.report(&name), reference, "{} on {name}", sample.plugin);
        }
        for name in ["dump.tar.gz", "dump.zip", "little-endian.yaml"] {
            let mut piped = sample.plugin(&format!("{} -o json --from -", sample.command));
            let output = piped.stdin(File::open(sample.path(name))?).output()?;
            assert_eq!(serde_json::from_slice::<Value>(&output.stdout)?, reference.1, "{name}");
        }
        tar::Archive::new(File::open(sample.path("dump.tar"))?).unpack(sample.path("folder"))?;
        assert_eq!(sample.report("folder"), reference, "{}", sample.plugin);
    }
    Ok(())
}

/// Each plugin that takes `-f`, with its arguments and manifests.
fn with_manifests() -> Vec<(Sample, &'static str, Vec<Value>)> {
    let (incident, fleet, build) = (samples::incident(), samples::fleet(), samples::build());
    let pod = |name, cpu| unstuck_harness::objects::pod("apps", name, &[("cpu", cpu)]);
    let workload = |binding: &Value| {
        let own = &binding["spec"]["resource"];
        let metadata = json!({"name": own["name"], "namespace": own["namespace"]});
        json!({"apiVersion": own["apiVersion"], "kind": own["kind"], "metadata": metadata})
    };
    let workloads = fleet.objects[2..].iter().map(workload).collect();
    let builds = build.objects[..2].to_vec();
    vec![
        (incident, "--from reference.json", vec![pod("small", "10m"), pod("huge", "900")]),
        (fleet, "plan --from reference.json", workloads),
        (build, "plan --offline", builds),
    ]
}

#[test]
fn manifests_give_the_same_report_in_each_form_that_kubectl_reads_and_no_other() {
    const READ: &str = "bom.yaml bom.json crlf.yaml comments.yaml empty-documents.yaml anchors.yaml \
        appended.json lines.jsonl little-endian.yaml big-endian.json";
    for (sample, args, manifests) in with_manifests() {
        sample.reference("");
        let report = |name: &str| sample.plugin(&format!("{args} -o json -f {name}")).run();
        sample.write("plain.json", list(&manifests).to_string());
        let reference = report("plain.json");
        assert!(matches!(reference.code, Some(0 | 3)), "{reference:?}");
        for (name, bytes) in forms(&manifests) {
            sample.write(&name, bytes);
            if READ.split(' ').any(|read| read == name) {
                assert_eq!(report(&name).stdout, reference.stdout, "{} on {name}", sample.plugin);
            } else {
                report(&name).fails_with(&format!("cannot read {name}"));
            }
        }
    }
}

#[test]
fn an_unquoted_scalar_in_a_manifest_means_what_it_does_to_kubectl() {
    for (sample, args, manifests) in with_manifests() {
        sample.reference("");
        let labelled = manifests[0].clone().with(json!({"metadata": {"labels": {"gpu": "VALUE"}}}));
        for (value, problem) in [("yes", "a boolean"), ("0644", "a number"), ("1_000", "a number")]
        {
            sample.write("m.yaml", yaml(&labelled).replace("VALUE", value));
            let ran = sample.plugin(&format!("{args} -f m.yaml")).run();
            ran.fails_with(&format!("metadata.labels.gpu: expected a string, found {problem}"));
        }
        sample.write("m.yaml", yaml(&labelled).replace("VALUE", "'yes'"));
        assert_eq!(sample.plugin(&format!("{args} -f m.yaml")).run().stderr, "");
    }
}
