//! Finds Secrets, which a cluster and a dump hold in different forms.

use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::inputs::{Inputs, Lookup};
use unstuck_core::snapshot::{Request, Snapshot};

use crate::kinds::secret::{DumpedSecret, Secret};

/// Helm's releases are large, and no host can use either type.
const USABLE: &str = "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token";

pub fn list(namespace: &Name) -> Request {
    Request::list::<Secret>(Some(namespace)).with_fields(USABLE).covering()
}

/// A Secret from the list of its namespace, so that requests do not grow with the hosts. With
/// `or_by_name`, it is asked for alone if that list is forbidden.
pub fn find<'s>(
    inputs: &Inputs<'s>,
    namespace: &Name,
    name: &Name,
    or_by_name: bool,
) -> Lookup<'s, Secret> {
    let snapshot = inputs.snapshot;
    let dumped = || Some(&snapshot.get::<DumpedSecret>(namespace, name)?.secret);
    let secret = snapshot.get(namespace, name).or_else(dumped);
    let all = list(namespace);
    let by_name = || inputs.is_available(&Request::named::<Secret>(Some(namespace), name));
    let is_covered = inputs.is_available(&all)
        || (or_by_name && snapshot.refused(&all) && by_name())
        || secret.is_some()
        || inputs.require(&all, "those that hosts name were not checked");
    Lookup::new(secret, is_covered)
}

pub fn all(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Secret>> {
    snapshot.all().chain(snapshot.all::<DumpedSecret>().map(|dumped| &dumped.secret))
}
