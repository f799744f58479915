//! Each way in which a credential gets into objects, and that none is printed or saved.

use std::fs;

use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item};
use unstuck_harness::robolaunch::ROBOTS;

use super::packing::gunzip;
use super::samples::{self, CANARY, Sample, list};
use super::saved::{assert_clean, assert_replayed};
use crate::buildmgr::lab::{self, CLOUD, Lab};
use crate::run::{Ran, Run, column};

fn saved_text(sample: &Sample) -> String {
    gunzip(&fs::read(sample.path("saved")).expect("it was saved"))
}

/// The report, once it is shown to be the same without `--save` and in a replay, with no canary.
#[track_caller]
fn report(sample: &Sample, args: &str) -> Ran {
    sample.write("dump.json", list(&sample.objects).to_string());
    let plain = sample.run(&format!("{args} --from dump.json"));
    let saving = sample.run(&format!("{args} --from dump.json --save saved --yes"));
    assert_replayed(&plain, &saving, &sample.path("saved"));
    assert_replayed(&saving, &sample.run(&format!("{args} --from saved")), &sample.path("saved"));
    plain
}

fn first<'a>(sample: &'a mut Sample, kind: &str) -> &'a mut Value {
    sample.objects.iter_mut().find(|object| object["kind"] == kind).expect("the sample has one")
}

/// A pod that has its node and has not started, with this password.
fn starting(name: &str, password: &str) -> Value {
    let mut pod = objects::pod("jenkins", name, &[])
        .with(json!({"spec": {"nodeName": "titan-12"}, "status": {"phase": "Pending"}}));
    pod["spec"]["containers"][0]["env"] = json!([{"name": "DB_PASSWORD", "value": password}]);
    pod
}

fn event(about: &Value, reason: &str, message: &str) -> Value {
    let [namespace, name] =
        ["namespace", "name"].map(|field| about["metadata"][field].as_str().unwrap_or_default());
    item("v1", "Event", namespace, &format!("{name}.{}", reason.to_lowercase())).with(json!({
        "involvedObject": {"kind": about["kind"], "namespace": namespace, "name": name},
        "reason": reason,
        "message": message,
        "lastTimestamp": "2026-01-01T00:00:00Z",
    }))
}

#[test]
fn a_field_that_no_report_reads_is_not_saved() {
    fn plant(value: &mut Value, key: &str) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| plant(item, key)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(key, field)| plant(field, key));
                let places = "metadata annotations spec status template containers volumes \
                    conditions containerStatuses image bmc";
                if key.is_empty() || places.split(' ').any(|place| place == key) {
                    fields.insert("addedNextYear".into(), CANARY.into());
                }
            }
            _ => {}
        }
    }
    for mut sample in samples::all() {
        let before = report(&sample, "-o json").json();
        sample.objects.iter_mut().for_each(|object| plant(object, ""));
        let after = report(&sample, "-o json").json();
        assert_eq!(column(&after["findings"], "code"), column(&before["findings"], "code"));
    }
}

#[test]
fn a_quoted_object_is_neither_printed_nor_saved() {
    let job = json!({"Containers": [{"Env": [{"Name": "A", "Value": CANARY}]}]});
    let message = format!("spec.template: Invalid value: {job}: field is immutable");
    let ready =
        json!([{"type": "Ready", "status": "False", "reason": "Failed", "message": message}]);
    let apps = item("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", "apps");
    let mut sample = samples::incident();
    sample.objects.push(apps.with(json!({"status": {"conditions": ready}})));
    report(&sample, "kustomization/apps").says("{...}: field is immutable");

    let mut sample = samples::hosts();
    first(&mut sample, "BareMetalHost")["status"]
        .merge(json!({"errorType": "provisioning error", "errorMessage": message}));
    report(&sample, "").says("{...}: field is immutable");
}

#[test]
fn only_the_events_and_messages_that_a_finding_rests_on_are_saved() {
    let (mut sample, mut pod) = (samples::incident(), starting("share", ""));
    let unready = json!([{"type": "Ready", "status": "False", "message": CANARY}]);
    pod["status"]["conditions"] = unready;
    let mount = format!("mount -t cifs -o vers=3,odd={CANARY} //files/a failed");
    let other = starting("other", "");
    sample.objects.extend([
        event(&pod, "FailedMount", &mount),
        event(&pod, "Unhealthy", &format!("the probe said {CANARY}")),
        event(&other, "FailedMount", CANARY),
        pod,
        other,
    ]);
    report(&sample, "share").says("-o vers=3,odd=*** //files/a failed");
    let saved = saved_text(&sample);
    assert_eq!(saved.lines().skip(1).filter(|line| line.contains(r#""kind":"Event""#)).count(), 1);

    // To another question, the Events are unknown rather than absent.
    let another = sample.run("other -o json --from saved").json();
    assert!(column(&another["unchecked"], "what").contains(&"Events"), "{another}");
}

#[test]
fn an_env_value_is_masked_wherever_it_recurs_and_a_name_never_is() {
    let (mut sample, pod) = (samples::incident(), starting("db", "jenkins"));
    let mut elsewhere = starting("running", CANARY);
    elsewhere["status"]["phase"] = "Running".into();
    // The Event comes before the pod that has the value.
    let refusal = event(&pod, "FailedMount", &format!("jenkins was refused with {CANARY}"));
    sample.objects.extend([refusal, pod, elsewhere]);
    report(&sample, "db").says("jenkins was refused with ***");

    let mut sample = samples::hosts();
    first(&mut sample, "BareMetalHost")["status"].merge(
        json!({"errorType": "registration error", "errorMessage": format!("{CANARY} was refused")}),
    );
    let login = json!({"stringData": {"username": "root", "password": CANARY}});
    sample.objects.push(item("v1", "Secret", "metal3", "login").with(login));
    report(&sample, "").says("*** was refused");
}

#[test]
fn a_taint_stays_in_the_schedulers_message_although_an_env_value_is_the_same() {
    let (mut sample, mut pod) = (samples::incident(), starting("agent", "gpu-workloads"));
    let taint = json!({"key": "dedicated", "value": "gpu-workloads", "effect": "NoSchedule"});
    first(&mut sample, "Node")["spec"]["taints"].push(taint);
    let message =
        "0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: gpu-workloads}.";
    pod["spec"]["nodeName"].take();
    pod["status"]["conditions"] =
        json!([{"type": "PodScheduled", "status": "False", "message": message}]);
    sample.objects.push(pod);
    assert_eq!(report(&sample, "agent -o json").json()["pods"][0]["observedMessage"], message);
}

#[test]
fn a_refusal_by_the_server_repeats_no_env_value() -> anyhow::Result<()> {
    let lab = Lab::alone("quoting")?;
    let admission = |kind| item("admissionregistration.k8s.io/v1", kind, "", "quoting");
    let jobs = json!({"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]});
    let values = "object.spec.template.spec.containers[0].env.filter(e, e.name == 'PHRASE')";
    lab.cloud.create(&admission("ValidatingAdmissionPolicy").with(json!({"spec": {
        "matchConstraints": {
            "resourceRules": [jobs],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": lab.namespace}},
        },
        "validations": [{"expression": "false", "messageExpression": format!("{values}[0].value + ' is a literal'")}],
    }})))?;
    let binding = json!({"spec": {"policyName": "quoting", "validationActions": ["Deny"]}});
    lab.cloud.create(&admission("ValidatingAdmissionPolicyBinding").with(binding))?;
    let env = json!({"env": [{"name": "PHRASE", "value": CANARY}]});
    lab.describe(&lab::plain(&[lab::quick("deps", CLOUD).with(env)]))?;
    let refused = unstuck_harness::wait_for("the policy to hold", || {
        let ran = lab.run("apply -f build.json --dry-run=server -o json");
        Ok(Some(format!("{}{}", ran.stdout, ran.stderr)).filter(|text| text.contains("a literal")))
    })?;
    assert!(refused.contains("*** is a literal"), "{refused}");
    assert_clean(&refused);
    Ok(())
}

#[test]
fn a_service_keeps_its_host_and_port_and_the_rest_of_a_command_goes() {
    let (mut sample, mut pod) = (samples::incident(), starting("caller", ""));
    let script = format!("run {CANARY} http://jenkins.jenkins.svc:8080/{CANARY} {CANARY}:1234");
    pod["spec"]["containers"][0]["command"] = json!(["sh", "-c", script]);
    sample.objects.push(pod);
    report(&sample, "");
    let saved = saved_text(&sample);
    let caller = saved.lines().find(|line| line.contains("\"caller\"")).expect("it is saved");
    assert!(caller.contains("jenkins.jenkins.svc:8080") && !caller.contains("1234"), "{caller}");
}

#[test]
fn a_host_in_a_config_map_or_a_command_stays_only_if_it_is_a_service() {
    let from_map = |key| json!({"valueFrom": {"configMapKeyRef": {"name": "ci", "key": key}}});
    let ways = [
        json!({"env": [from_map("url").with(json!({"name": "CI"}))]}),
        json!({"env": [from_map("word").with(json!({"name": "CI_HOST"}))]}),
        json!({"env": [{"name": "A", "value": "jenkins"}], "command": ["sh", "-c", "nc -z $A 80"]}),
    ];
    let traces = json!({"env": [from_map("traces").with(json!({"name": "CI"}))]});
    for (way, is_wait) in ways.map(|way| (way, true)).into_iter().chain([(traces, false)]) {
        let mut sample = samples::incident();
        let is_agent = |object: &&mut Value| {
            object["kind"] == "Pod" && objects::name(object).starts_with("typhon")
        };
        for agent in sample.objects.iter_mut().filter(is_agent) {
            let containers = agent["spec"]["containers"].as_array_mut().into_iter().flatten();
            for container in containers {
                *container =
                    json!({"name": container["name"], "resources": container["resources"]})
                        .with(way.clone());
            }
        }
        sample.objects.push(item("v1", "ConfigMap", "jenkins", "ci").with(json!({"data": {
            "url": format!("http://jenkins:8080/{CANARY}"),
            "word": "jenkins",
            "traces": "http://jenkins:8080/v1/traces",
            "other": CANARY,
            "file": format!("a={CANARY}\nb=http://{CANARY}"),
        }})));
        let report = report(&sample, "-o json").json();
        let codes = column(&report["findings"], "code");
        assert_eq!(codes.contains(&"priority-deadlock"), is_wait, "{way}: {codes:?}");
    }
}

#[test]
fn kernel_parameters_and_tokens_in_paths_are_not_saved() {
    let mut sample = samples::hosts();
    let url = format!("https://images.example.com/download/{CANARY}/os.qcow2");
    let host = first(&mut sample, "BareMetalHost");
    host["spec"]["image"]["url"] = url.as_str().into();
    host["status"].merge(json!({
        "errorType": "provisioning error",
        "errorMessage": format!("Image provisioning failed: cannot download {url}"),
    }));
    let status = json!({"imageUrl": url, "extraKernelParams": format!("root={CANARY}")});
    let image = item("metal3.io/v1alpha1", "PreprovisioningImage", "metal3", "alder");
    sample.objects.push(image.with(json!({"status": status})));
    let ran = report(&sample, "-o json");
    assert!(column(&ran.json()["findings"], "code").contains(&"image-unusable"), "{ran:?}");
    assert!(ran.stdout.contains("https://images.example.com/download/***/os.qcow2"));
}

#[test]
fn a_build_is_saved_with_digests_in_place_of_its_scripts() {
    let mut sample = samples::build();
    let describe = |sample: &Sample, text: &str| {
        let steps = json!([
            {"name": "compile", "workspace": "ws", "instances": ["cloud-1"], "command": text},
            {"name": "keys", "workspace": "ws", "instances": ["cloud-1"], "script": text},
        ]);
        let manifest = item(ROBOTS, "BuildManager", "robots", "nav")
            .with(json!({"metadata": {"labels": sample.objects[0]["metadata"]["labels"]}}))
            .with(json!({"spec": {"steps": steps}}));
        sample.write("build.json", manifest.to_string());
    };
    let old = format!("echo {CANARY}-old | login");
    first(&mut sample, "BuildManager")["spec"]["steps"][0]["command"] = old.as_str().into();
    first(&mut sample, "ConfigMap")["data"] = json!({"gone": old});
    first(&mut sample, "Job")["spec"]["template"]["spec"]["containers"][0]["command"][2] =
        format!("cd ws && {old}").into();
    report(&sample, "-o json");

    describe(&sample, &format!("echo {CANARY} | login\nmake"));
    let plan = |args: &str| sample.plugin(&format!("plan -o json {args}")).run();
    let saving = plan("-f build.json --from dump.json --save saved --yes");
    assert_replayed(&saving, &plan("-f build.json --from saved"), &sample.path("saved"));
    saving.says("+ (2 lines not saved, sha256:");
    plan("-f build.json --from dump.json").says("+ make");

    describe(&sample, "make test");
    plan("-f build.json --from saved").fails_with("saved for other manifests");
}

/// The limit on a file's size ends the process in the middle of the write, as Ctrl-C could.
#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_save_leaves_no_file() {
    let sample = samples::incident();
    sample.write("dump.json", list(&sample.objects).to_string());
    let script = "ulimit -c 0; ulimit -f 1; exec \"$0\" --from dump.json --save saved";
    let ran = sample.program("/bin/sh").args(["-c", script]).arg(sample.executable()).run();
    assert_eq!(ran.code, None, "{ran:?}");
    assert_eq!(fs::read_dir(sample.path("")).expect("it is there").count(), 1);
}
