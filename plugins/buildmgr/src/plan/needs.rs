//! What is read of each member before a plan is made.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::{Needs, Request};

use crate::kinds::{BuildManager, ConfigMap, Job, Namespace, PersistentVolumeClaim, Robot};
use crate::model::job::Progress;
use crate::model::step::scripts_name;
use crate::model::view::{self, NamespaceView};
use crate::model::{operator, outcome};

/// `references` are for the Secrets and ConfigMaps that the steps name.
pub fn needs(view: NamespaceView, build: &Name, references: &[Request]) -> Result<(), Needs> {
    let snapshot = view.snapshot;
    let namespace = Some(view.namespace);
    let first = [
        Request::list::<Job>(namespace),
        view::states(namespace),
        Request::list::<BuildManager>(namespace),
        Request::list::<Robot>(namespace),
        Request::named::<ConfigMap>(namespace, &scripts_name(build)),
        Request::named::<Namespace>(None, view.namespace),
        outcome::needs(view.namespace),
    ];
    snapshot.require(first.iter().chain(references))?;
    let manager = view.get::<BuildManager>(build);
    let mut jobs = view.all_jobs_of(build);
    jobs.retain(|job| job.progress() != Progress::Succeeded);
    let mut second = view::about_operator(snapshot);
    if !snapshot.is_unserved(Robot::KIND) {
        second.push(Request::list::<PersistentVolumeClaim>(namespace));
    }
    second.extend(manager.iter().flat_map(|_| operator::launch_requests(view.namespace)));
    second.extend(view::pods_of_jobs(view.namespace, jobs.iter().map(|job| job.name())));
    snapshot.require(&second)?;
    snapshot.require(&jobs.iter().flat_map(|job| job.needs(view)).collect_vec())
}
