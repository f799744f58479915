//! Secrets that keep the operator's finalizer after their hosts have gone.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::inputs::Inputs;
use unstuck_core::objects::{Namespace, Object, ObjectRef};
use unstuck_core::report::Risk;
use unstuck_core::snapshot::Request;

use super::actions;
use super::cause::{Cause, Stage, Step};
use crate::fleet::Fleet;
use crate::kinds::host::BareMetalHost;
use crate::kinds::image::PreprovisioningImage;
use crate::kinds::secret::{FINALIZER, Secret};
use crate::kinds::subscription::BmcEventSubscription;
use crate::report::Code;
use crate::secrets;

/// The operator puts it on every Secret that it takes.
const LABEL: &str = "environment.metal3.io=baremetal";
/// With more namespaces than this, the selector that leaves them out would be too long for a URL.
const MAX_EXCLUDED: usize = 50;

pub fn examine(fleet: &Fleet) -> Vec<Cause> {
    if fleet.query.is_narrow() {
        return Vec::new();
    }
    ask(fleet);
    let inputs = fleet.inputs;
    let stuck = secrets::all(inputs.snapshot).filter(|secret| {
        let metadata = &secret.metadata;
        metadata.is_terminating()
            && fleet.scope.is_none_or(|scope| *scope == metadata.namespace)
            && metadata.finalizers.iter().any(|name| name == FINALIZER)
    });
    let stuck = stuck.collect_vec();
    let used = if stuck.is_empty() { HashSet::new() } else { used_secrets(inputs) };
    let left = stuck.into_iter().filter(|secret| {
        let metadata = &secret.metadata;
        let namespace = &secret.metadata.namespace;
        let owners = metadata.owners.iter().filter(|owner| owner.kind == "BareMetalHost");
        // Any name would do to learn whether the namespace's hosts can be listed.
        let is_unowned = owners
            .map(|owner| &owner.name)
            .chain([&Name::default()])
            .all(|name| fleet.host(namespace, name).is_missing());
        is_unowned && !used.contains(&(namespace, &metadata.name))
    });
    left.filter_map(|secret| left_over(fleet, secret)).collect()
}

/// The namespaces with hosts are listed anyway. Elsewhere, only a label or a stuck deletion leads to them.
fn ask(fleet: &Fleet) {
    let inputs = fleet.inputs;
    let mut listed = BTreeSet::from_iter(fleet.namespaces());
    if !inputs.is_available(&Request::list::<BareMetalHost>(fleet.scope)) {
        return;
    }
    if fleet.scope.is_none() {
        inputs.is_available(
            &Request::list::<Namespace>(None).with_fields("status.phase=Terminating"),
        );
        let excluded = if listed.len() <= MAX_EXCLUDED { listed.len() } else { 0 };
        let others = listed.iter().take(excluded).map(|name| format!("metadata.namespace!={name}"));
        inputs.is_available(
            &Request::list::<Secret>(None)
                .with_fields(others.format(",").to_string())
                .with_labels(LABEL.into()),
        );
        let ending = inputs
            .snapshot
            .all::<Namespace>()
            .filter(|namespace| namespace.metadata.is_terminating());
        listed.extend(ending.take(MAX_EXCLUDED).map(|namespace| &namespace.metadata.name));
    }
    listed
        .into_iter()
        .chain(fleet.scope)
        .for_each(|namespace| _ = inputs.is_available(&secrets::list(namespace)));
}

/// The namespace and name of each Secret that a host, a subscription or a ramdisk image names.
pub fn used_secrets<'s>(inputs: &Inputs<'s>) -> HashSet<(&'s Name, &'s Name)> {
    let snapshot = inputs.snapshot;
    let of_hosts = snapshot
        .all::<BareMetalHost>()
        .flat_map(|host| host.secret_names().map(|name| (host.namespace(), name)));
    let of_images = snapshot
        .all::<PreprovisioningImage>()
        .map(|image| (&image.metadata.namespace, &image.spec.network_data_name));
    let of_subscriptions = snapshot
        .all::<BmcEventSubscription>()
        .filter_map(|it| Some((&it.metadata.namespace, &it.spec.http_headers_ref.as_ref()?.name)));
    // Older operators follow a reference into another namespace.
    let abroad = snapshot
        .all::<BareMetalHost>()
        .flat_map(|host| [&host.spec.user_data, &host.spec.network_data, &host.spec.meta_data])
        .flatten();
    of_hosts
        .chain(of_images)
        .chain(of_subscriptions)
        .chain(abroad.map(|it| (&it.namespace, &it.name)))
        .collect()
}

fn left_over(fleet: &Fleet, secret: &Secret) -> Option<Cause> {
    let object = ObjectRef::to(secret);
    let metadata = &secret.metadata;
    let action = actions::remove_finalizer(fleet.kubectl(), Secret::KIND, metadata, FINALIZER)?;
    let cause = Cause::new(Code::FinalizerLeft, Stage::Consequence, object.clone(), format!("{object} cannot be deleted: it has the operator's finalizer, and no host is left to remove it."))
        .fact(format!("No BareMetalHost in {} owns it or refers to it.", metadata.namespace))
        .since(metadata.deletion);
    Some(
        cause.step(
            Step::new(format!("Remove the finalizer {FINALIZER}."))
                .risk(Risk::Safe)
                .with_action(action),
        ),
    )
}
