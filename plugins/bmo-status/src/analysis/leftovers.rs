//! Secrets that keep the operator's finalizer after their hosts have gone.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use unstuck_core::{
    Name,
    objects::{Namespace, Object, ObjectRef},
    report::Risk,
    snapshot::Request,
};

use super::{
    actions,
    cause::{Cause, Stage, Step},
    fleet::Fleet,
};
use crate::{
    kinds::{
        host::Host,
        image::PreprovisioningImage,
        secret::{FINALIZER, Secret},
        subscription::Subscription,
    },
    sight::{Sight, secrets_in},
};

/// The operator puts it on every Secret that it takes.
const LABEL: &str = "environment.metal3.io=baremetal";
/// With more namespaces than this, the selector that leaves them out would be too long for a URL.
const MOST_EXCLUDED: usize = 50;

pub fn examine(fleet: &Fleet) -> Vec<Cause> {
    if fleet.query.is_narrow() {
        return Vec::new();
    }
    ask(fleet);
    let sight = fleet.sight;
    let stuck = sight.secrets().filter(|secret| {
        let metadata = &secret.metadata;
        metadata.is_terminating()
            && fleet.scope.is_none_or(|scope| *scope == metadata.namespace)
            && metadata.finalizers.iter().any(|name| name == FINALIZER)
    });
    let stuck = stuck.collect_vec();
    let used = if stuck.is_empty() { HashSet::new() } else { used_secrets(sight) };
    let left = stuck.into_iter().filter(|secret| {
        let (metadata, namespace) = (&secret.metadata, &secret.metadata.namespace);
        let owners = metadata.owners.iter().filter(|owner| owner.kind == "BareMetalHost");
        // Any name would do to learn whether the namespace's hosts are in sight.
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
    let (sight, mut listed) = (fleet.sight, BTreeSet::from_iter(fleet.namespaces()));
    if !sight.want(&Request::list::<Host>(fleet.scope)) {
        return;
    }
    if fleet.scope.is_none() {
        sight.want(&Request::list::<Namespace>(None).with_fields("status.phase=Terminating"));
        let others = listed
            .iter()
            .filter(|_| listed.len() <= MOST_EXCLUDED)
            .map(|name| format!("metadata.namespace!={name}"));
        sight.want(
            &Request::list::<Secret>(None)
                .with_fields(others.format(",").to_string())
                .with_labels(LABEL.into()),
        );
        let ending = sight
            .snapshot
            .all::<Namespace>()
            .filter(|namespace| namespace.metadata.is_terminating());
        listed.extend(ending.take(MOST_EXCLUDED).map(|namespace| &namespace.metadata.name));
    }
    listed
        .into_iter()
        .chain(fleet.scope)
        .for_each(|namespace| _ = sight.want(&secrets_in(namespace)));
}

/// The namespace and name of each Secret that a host, a subscription or a ramdisk image names.
pub fn used_secrets<'s>(sight: &Sight<'s>) -> HashSet<(&'s Name, &'s Name)> {
    let snapshot = sight.snapshot;
    let of_hosts = snapshot
        .all::<Host>()
        .flat_map(|host| host.secret_names().map(|name| (host.namespace(), name)));
    let of_images = snapshot
        .all::<PreprovisioningImage>()
        .map(|image| (&image.metadata.namespace, &image.spec.network_data_name));
    let of_subscriptions = snapshot
        .all::<Subscription>()
        .filter_map(|it| Some((&it.metadata.namespace, &it.spec.http_headers_ref.as_ref()?.name)));
    // Older operators follow a reference into another namespace.
    let abroad = snapshot
        .all::<Host>()
        .flat_map(|host| [&host.spec.user_data, &host.spec.network_data, &host.spec.meta_data])
        .flatten();
    of_hosts
        .chain(of_images)
        .chain(of_subscriptions)
        .chain(abroad.map(|it| (&it.namespace, &it.name)))
        .collect()
}

fn left_over(fleet: &Fleet, secret: &Secret) -> Option<Cause> {
    let (object, metadata) = (ObjectRef::to(secret), &secret.metadata);
    let action = actions::release(fleet.kubectl(), Secret::KIND, metadata, FINALIZER)?;
    let cause = Cause::new("finalizer-left", Stage::Consequence, object.clone(), format!("{object} cannot be deleted: it has the operator's finalizer, and no host is left to remove it."))
        .fact(format!("No BareMetalHost in {} owns it or refers to it.", metadata.namespace))
        .since(metadata.deletion);
    Some(cause.step(
        Step::new(format!("Remove the finalizer {FINALIZER}.")).risk(Risk::Safe).doing(action),
    ))
}
