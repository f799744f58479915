//! What `--save` keeps beyond the fields that the types in `kinds` decode.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::Value;
use unstuck_cli::source::Source;
use unstuck_core::Name;
use unstuck_core::inputs::Inputs;
use unstuck_core::objects::{Kind, Object, fields};
use unstuck_core::redact::MASK;
use unstuck_core::selector::Selector;
use unstuck_dump::saved::Policy;

use super::Fallible;
use crate::analysis::used_secrets;
use crate::discovery::Installations;
use crate::kinds::edits::Part;
use crate::kinds::event::Event;
use crate::kinds::firmware::FirmwareSettings;
use crate::kinds::host::{self, Annotations, BareMetalHost, Status};
use crate::kinds::secret::{FINALIZER, Secret};
use crate::kinds::workload::{DaemonSet, Deployment, SETTINGS};
use crate::observations::Observations;
use crate::sanitize::sanitize;
use crate::secrets;

/// The name under which a saved file has what was observed outside the API.
pub const OBSERVED: &str = "bmo-status/observed";

pub const POLICY: Policy = Policy {
    env: |name| SETTINGS.contains(&name),
    config: |key, _| SETTINGS.contains(&key),
    arguments: |word| match word.strip_prefix('-') {
        Some(flag) => ["namespace", "enable-leader-election", "build-preprov-image"]
            .contains(&flag.trim_start_matches('-')),
        None => word.ends_with("baremetal-operator"),
    },
    annotations: Annotations::matters,
    adjust: |kind, original, kept, _| adjust(kind, original, kept),
    ..Policy::STRICT
};

/// All of the arguments that decides which Events are used.
pub fn question(
    namespace: Option<&Name>,
    hosts: &[Name],
    machines: &[Name],
    selector: &Selector,
) -> String {
    let namespace = namespace.map_or("*", Name::as_str);
    let machines = machines.iter().map(|name| format!("machine/{name}"));
    let names = hosts.iter().map(Name::to_string).chain(machines).sorted().join(", ");
    format!("namespace {namespace}; selector {selector}; {names}")
}

fn adjust(kind: Kind, original: &Value, kept: &mut Value) {
    if kind == Secret::KIND {
        Part::Values.save(original, kept);
    } else if kind == BareMetalHost::KIND {
        Part::SpecOrAnnotations.save(original, kept);
    }
    if kind == FirmwareSettings::KIND {
        let settings = kept.pointer_mut("/spec/settings").and_then(Value::as_object_mut);
        settings.into_iter().flatten().for_each(|(_, value)| *value = MASK.into());
    } else if kind == BareMetalHost::KIND
        && let Some(Value::Object(annotations)) = kept.pointer_mut("/metadata/annotations")
    {
        for (key, value) in annotations.iter_mut() {
            let text = value.as_str().unwrap_or_default();
            match key.as_str() {
                host::PAUSED => *value = sanitize(text).into(),
                key if host::UNHEALTHY.contains(&key) => *value = MASK.into(),
                host::SAVED_STATUS => *value = saved_status(text).into(),
                _ => {}
            }
        }
        // A patch depends on whether there are any.
        let first =
            original["metadata"]["annotations"].as_object().and_then(|all| all.keys().next());
        if let Some(key) = first
            && annotations.is_empty()
        {
            annotations.insert(key.clone(), MASK.into());
        }
    }
}

/// The annotation holds a whole status, of which no message is shown.
fn saved_status(json: &str) -> String {
    let Some(mut status) = fields::read_by::<Status>(&host::options(json)) else {
        return MASK.into();
    };
    if let Some(fields) = status.as_object_mut() {
        fields.remove("conditions");
        if let Some(text) = fields.get_mut("errorMessage").filter(|text| *text != "") {
            *text = MASK.into();
        }
    }
    status.to_string()
}

/// Whole namespaces of Secrets and every Deployment were listed, and few of them matter.
/// It follows a diagnosis, which decides what Events and messages are kept.
pub fn save(
    source: &Source,
    inputs: &Inputs,
    installations: &Installations,
    observations: &Observations,
) -> Fallible<()> {
    if !source.is_saving() {
        return Ok(());
    }
    let sources = installations.all.iter().flat_map(|found| found.ironic.sources());
    let held = secrets::all(inputs.snapshot)
        .filter(|secret| secret.metadata.finalizers.iter().any(|name| name == FINALIZER));
    let secrets = || {
        let mut secrets = used_secrets(inputs);
        secrets.extend(sources.map(|stored| (&stored.namespace, &stored.name)));
        secrets.extend(held.map(|secret| Object::key(&**secret)));
        secrets
    };
    let secrets: std::cell::LazyCell<HashSet<_>, _> = std::cell::LazyCell::new(secrets);
    let apps = installations
        .all
        .iter()
        .flat_map(|found| [Some(&found.operator), found.ironic.app.as_ref()])
        .flatten();
    let apps = Vec::from_iter(apps.map(|app| (&app.reference.namespace, &app.reference.name)));
    // A host's error is read even where it is not shown, and this has it saved.
    inputs
        .snapshot
        .all::<BareMetalHost>()
        .for_each(|host| drop(sanitize(&host.status.error_message)));
    source.attach(OBSERVED, observations);
    Ok(source.save_only(|snapshot, kind, namespace, name| match kind {
        _ if kind == Event::KIND => {
            snapshot.get::<Event>(namespace, name).is_some_and(|event| event.message.is_used())
        }
        _ if kind == Secret::KIND => secrets.contains(&(namespace, name)),
        _ if kind == Deployment::KIND || kind == DaemonSet::KIND => {
            apps.contains(&(namespace, name))
        }
        _ => true,
    })?)
}
