//! A claim that a pod needs, made ready for the search.

use std::sync::Arc;

use unstuck_core::Name;

use super::inventory::Inventory;
use super::selection::Selection;
use crate::objects::{DeviceChoice, DeviceClass, DeviceConstraint, DeviceRequest};

/// The most devices that one claim can have.
pub const CLAIM_LIMIT: usize = 32;

/// A request, or one of its subrequests.
#[derive(Clone)]
pub struct Choice {
    pub request: Name,
    pub spec: DeviceChoice,
    pub class: Arc<DeviceClass>,
    pub(super) selection: Arc<Selection>,
}

impl Choice {
    pub(crate) fn new(
        request: &Name,
        spec: DeviceChoice,
        class: &Arc<DeviceClass>,
        inventory: &Inventory,
    ) -> Self {
        let selection = inventory.selection(class, &spec.selectors);
        Self { request: request.clone(), spec, class: class.clone(), selection }
    }

    /// `request`, or `request/subrequest`.
    pub fn path(&self) -> Name {
        path(&self.request, &self.spec)
    }

    pub(crate) fn may_fail(&self) -> bool {
        self.selection.has_failure
            || self.spec.exact_count().is_none_or(|count| count > CLAIM_LIMIT)
    }

    /// That of the subrequest, if it is one.
    pub(super) fn own_name(&self) -> &Name {
        if self.spec.name.is_empty() { &self.request } else { &self.spec.name }
    }

    pub(super) fn is_under(&self, constraint: &DeviceConstraint) -> bool {
        let names_it = |name: &Name| {
            let (request, subrequest) = name.split_once('/').unwrap_or((name, &self.spec.name));
            (request, subrequest) == (&self.request, &self.spec.name)
        };
        constraint.requests.is_empty() || constraint.requests.iter().any(names_it)
    }
}

fn path(request: &Name, choice: &DeviceChoice) -> Name {
    if choice.name.is_empty() {
        request.clone()
    } else {
        format!("{request}/{}", choice.name).into()
    }
}

#[derive(Clone)]
pub struct Wanted {
    pub namespace: Name,
    /// The ResourceClaim, or the template of one that does not exist yet.
    pub name: Name,
    pub exists: bool,
    /// For each request, its choices in order of preference.
    pub requests: Vec<Vec<Arc<Choice>>>,
    pub constraints: Vec<DeviceConstraint>,
}

impl Wanted {
    /// Fails with the path and the class of a request whose class is not to be found.
    pub(crate) fn prepare<'c>(
        requests: &[DeviceRequest],
        class: impl Fn(&Name) -> Option<&'c Arc<DeviceClass>>,
        inventory: &Inventory,
    ) -> Result<Vec<Vec<Arc<Choice>>>, (Name, Name)> {
        let prepare = |request: &Name, spec: &DeviceChoice| match class(&spec.device_class_name) {
            Some(class) => Ok(Arc::new(Choice::new(request, spec.clone(), class, inventory))),
            None => Err((path(request, spec), spec.device_class_name.clone())),
        };
        let each = requests.iter();
        each.map(|request| {
            request.choices.iter().map(|spec| prepare(&request.name, spec)).collect()
        })
        .collect()
    }

    pub fn choices(&self) -> impl Iterator<Item = &Arc<Choice>> {
        self.requests.iter().flatten()
    }

    /// False only if no selector and no rule for `All` can end the search in an error, on any node.
    pub(crate) fn may_fail(&self) -> bool {
        let counts = self.choices().filter_map(|it| it.spec.exact_count());
        self.choices().any(|it| it.may_fail())
            || counts.fold(0, usize::saturating_add) > CLAIM_LIMIT
    }
}
