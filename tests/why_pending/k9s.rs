//! The plugin file for k9s, run as k9s runs it.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;
use unstuck_harness::incident;

use crate::run::{Run, each, in_repository, plugin_folder};

#[test]
fn each_shortcut_opens_the_report_on_the_selected_object() -> Result<()> {
    let plane = incident::plane()?;
    incident::healthy(&plane)?;
    let pod = incident::deadlock(&plane)?;
    let context = plane.run_kubectl(&["config", "current-context"])?;
    let kubeconfig = plane.kubeconfig().display().to_string();
    let file: Value =
        serde_yaml::from_str(&fs::read_to_string(in_repository("k9s/plugins.yaml"))?)?;
    for (plugin, view, name, phrase) in [
        ("why-pending", "pods", unstuck_harness::objects::name(&pod), "is deadlocked"),
        ("why-pending", "deployments", "jenkins", "is deadlocked"),
        ("why-pending-capacity", "deployments", "jenkins", "no room for another"),
    ] {
        let plugin = &file["plugins"][plugin];
        assert!(each(&plugin["scopes"]).any(|scope| scope == view));
        // k9s puts its variables into each argument, and starts the command without a shell.
        let variables = [
            ("$RESOURCE_NAME", view),
            ("$NAMESPACE", "jenkins"),
            ("$NAME", name),
            ("$CONTEXT", context.trim()),
            ("$KUBECONFIG", &kubeconfig),
        ];
        let args = each(&plugin["args"]).filter_map(Value::as_str).map(|arg| {
            variables
                .iter()
                .fold(arg.to_owned(), |arg, (variable, value)| arg.replace(variable, value))
        });
        let mut command =
            plane.command(plugin["command"].as_str().context("no command")?, &[plugin_folder()]);
        command.args(args).run().exits(0).says(phrase);
    }
    Ok(())
}
