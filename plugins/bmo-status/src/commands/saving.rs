//! What `--save` keeps.

use std::collections::HashSet;

use serde_json::Value;
use unstuck_common::{objects::Object, saved::Policy, snapshot::Kind, source::Source};

use super::Fallible;
use crate::{
    analysis::used_secrets,
    kinds::{
        firmware::FirmwareSettings,
        host::Annotations,
        secret::{FINALIZER, Secret},
        subscription::Subscription,
        workload::{DaemonSet, Deployment, SETTINGS},
    },
    layout::Layout,
    observe::Outside,
    quote::foreign,
    sight::Sight,
};

/// The name under which a saved file has what was observed outside the API.
pub const OBSERVED: &str = "bmo-status/observed";

pub const POLICY: Policy = Policy {
    env: |name| SETTINGS.contains(&name),
    config: |key, _| SETTINGS.contains(&key),
    flags: |flag| {
        ["namespace", "enable-leader-election", "build-preprov-image"]
            .contains(&flag.trim_start_matches('-'))
    },
    annotations: Annotations::matters,
    trim: |kind, object, _| trim(kind, object),
    ..Policy::STRICT
};

/// A firmware setting can be a password, and an error can quote one.
fn trim(kind: Kind, object: &mut Value) {
    if kind == FirmwareSettings::KIND {
        object.pointer_mut("/status/settings").map(Value::take);
        let settings = object.pointer_mut("/spec/settings").and_then(Value::as_object_mut);
        settings.into_iter().flatten().for_each(|(_, value)| *value = "***".into());
    }
    if kind == Subscription::KIND {
        // A webhook's URL is often its only secret, and no report reads either field.
        ["/spec/destination", "/spec/context"]
            .iter()
            .for_each(|field| _ = object.pointer_mut(field).map(Value::take));
    }
    for field in ["/status/errorMessage", "/status/error", "/status/error/message", "/message"] {
        if let Some(Value::String(text)) = object.pointer_mut(field) {
            *text = foreign(text);
        }
    }
}

/// Whole namespaces of Secrets and every Deployment were listed, and few of them matter.
pub fn save(source: &Source, sight: &Sight, layout: &Layout, outside: &Outside) -> Fallible<()> {
    let sources = layout.installations.iter().flat_map(|found| found.ironic.sources());
    let held = sight
        .secrets()
        .filter(|secret| secret.metadata.finalizers.iter().any(|name| name == FINALIZER));
    let secrets = || {
        let mut secrets = used_secrets(sight);
        secrets.extend(sources.map(|stored| (&stored.namespace, &stored.name)));
        secrets.extend(held.map(|secret| Object::key(&**secret)));
        secrets
    };
    let secrets: std::cell::LazyCell<HashSet<_>, _> = std::cell::LazyCell::new(secrets);
    let apps = layout
        .installations
        .iter()
        .flat_map(|found| [Some(&found.operator), found.ironic.app.as_ref()])
        .flatten();
    let apps = Vec::from_iter(apps.map(|app| (&app.reference.namespace, &app.reference.name)));
    source.attach(OBSERVED, outside);
    Ok(source.save_only(|kind, namespace, name| match kind {
        _ if kind == Secret::KIND => secrets.contains(&(namespace, name)),
        _ if kind == Deployment::KIND || kind == DaemonSet::KIND => {
            apps.contains(&(namespace, name))
        }
        _ => true,
    })?)
}
