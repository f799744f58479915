//! What the selectors of a class and of a request make of every published device.

use super::cel::{Failure, Selector};
use crate::objects::{Device, DeviceSelector, SliceSpec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Selected,
    OtherClass,
    /// By the request's selector of this index.
    Rejected(usize),
    Failed(Box<SelectorFailure>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SelectorFailure {
    pub is_in_class: bool,
    pub index: usize,
    pub failure: Failure,
}

pub(crate) struct Selection {
    /// In the inventory's order.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) has_failure: bool,
}

impl Selection {
    pub(super) fn of_class<'a>(
        selectors: &[DeviceSelector],
        devices: impl Iterator<Item = (&'a SliceSpec, &'a Device)>,
    ) -> Self {
        let compiled = compile(selectors);
        Self::new(devices.map(|(slice, device)| match test(&compiled, slice, device, true) {
            Outcome::Rejected(_) => Outcome::OtherClass,
            // The claims beside such a slice have lost their selectors too.
            _ if slice.pool.resource_slice_count.is_none() => {
                let why = "needs the devices' attributes, which this snapshot does not hold";
                let failure = Failure::Undecided(why.into());
                Outcome::Failed(Box::new(SelectorFailure { is_in_class: true, index: 0, failure }))
            }
            outcome => outcome,
        }))
    }

    /// The part of a class's selection that a request's own selectors take.
    pub(super) fn narrowed<'a>(
        &self,
        selectors: &[DeviceSelector],
        devices: impl Iterator<Item = (&'a SliceSpec, &'a Device)>,
    ) -> Self {
        let compiled = compile(selectors);
        Self::new(devices.zip(&self.outcomes).map(|((slice, device), outcome)| match outcome {
            Outcome::Selected => test(&compiled, slice, device, false),
            other => other.clone(),
        }))
    }

    fn new(outcomes: impl Iterator<Item = Outcome>) -> Self {
        let outcomes: Vec<_> = outcomes.collect();
        Self { has_failure: outcomes.iter().any(|it| matches!(it, Outcome::Failed(_))), outcomes }
    }
}

fn compile(selectors: &[DeviceSelector]) -> Vec<Selector<'_>> {
    selectors.iter().map(|selector| Selector::new(selector.expression())).collect()
}

/// The first selector that is not true ends the test.
fn test(selectors: &[Selector], slice: &SliceSpec, device: &Device, is_in_class: bool) -> Outcome {
    for (index, selector) in selectors.iter().enumerate() {
        match selector.matches(device, &slice.driver) {
            Ok(true) => {}
            Ok(false) => return Outcome::Rejected(index),
            Err(failure) => {
                return Outcome::Failed(Box::new(SelectorFailure { is_in_class, index, failure }));
            }
        }
    }
    Outcome::Selected
}
