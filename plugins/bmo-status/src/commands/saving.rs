//! What `--save` keeps.

use std::collections::HashSet;

use unstuck_common::{objects::Object, saved::Policy, source::Source};

use super::Fallible;
use crate::{
    analysis::used_secrets,
    kinds::{
        host::Annotations,
        secret::{FINALIZER, Secret},
        workload::{DaemonSet, Deployment, SETTINGS},
    },
    layout::Layout,
    observe::Outside,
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
    ..Policy::STRICT
};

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
