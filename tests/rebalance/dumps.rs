//! The captured objects, and the plugin on a dump of objects.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use unstuck_harness::karmada::objects::cluster;
use unstuck_harness::objects::Edit;

use crate::run::{Ran, in_repository, run_and_replay};

pub fn captured(name: &str) -> Value {
    let path = in_repository(&format!("examples/rebalance/captured/{name}.yaml"));
    serde_yaml::from_str(&fs::read_to_string(path).expect("it is there")).expect("it is YAML")
}

/// The capture has no Clusters. These fit all of it, and only member2 has `zone=z` and no room.
pub fn members() -> Vec<Value> {
    let zoned = cluster("member2", 0).with(json!({"metadata": {"labels": {"zone": "z"}}}));
    vec![cluster("member1", 20), zoned]
}

/// A binding's clusters, as a report has them.
pub fn placement(binding: &Value) -> Value {
    let targets = crate::run::each(&binding["spec"]["clusters"]);
    let count = |target: &Value| target["replicas"].as_u64().unwrap_or(0);
    targets.map(|target| (target["name"].as_str().unwrap_or_default(), count(target))).collect()
}

/// The plugin with no kubeconfig, run from the repository's root.
pub fn alone(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-rebalance"));
    command.env_clear().env("KUBECONFIG", in_repository("no-such-kubeconfig"));
    command.current_dir(in_repository("")).args(args.split_whitespace());
    command
}

/// `plan` for the workload of one binding.
pub fn plan(binding: &Value, clusters: &[Value], flags: &str) -> Ran {
    let field = |name: &str| binding["spec"]["resource"][name].as_str().unwrap_or_default();
    let items = [std::slice::from_ref(binding), clusters].concat();
    let args = format!("plan {}/{} --from - -o json {flags}", field("kind"), field("name"));
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": items});
    run_and_replay(|| alone(&args), &dump.to_string())
}
