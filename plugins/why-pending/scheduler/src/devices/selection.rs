//! What the selectors of a class and of a request make of every published device.

use foldhash::HashMap;

use super::cel::{Failure, Selector};
use super::cel_inputs::{Inputs, names_all_that_it_reads};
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
        let mut compiled = compile(selectors);
        Self::new(devices.map(|(slice, device)| match test(&mut compiled, slice, device, true) {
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
        let mut compiled = compile(selectors);
        Self::new(devices.zip(&self.outcomes).map(|((slice, device), outcome)| match outcome {
            Outcome::Selected => test(&mut compiled, slice, device, false),
            other => other.clone(),
        }))
    }

    fn new(outcomes: impl Iterator<Item = Outcome>) -> Self {
        let outcomes: Vec<_> = outcomes.collect();
        Self { has_failure: outcomes.iter().any(|it| matches!(it, Outcome::Failed(_))), outcomes }
    }
}

/// A selector, and its results so far if those can be told by a part of each device.
struct Compiled<'s, 'd> {
    selector: Selector<'s>,
    expression: &'s str,
    known: Option<HashMap<Inputs<'d>, Result<bool, Failure>>>,
}

fn compile<'d>(selectors: &[DeviceSelector]) -> Vec<Compiled<'_, 'd>> {
    let each = selectors.iter().map(DeviceSelector::expression).map(|expression| Compiled {
        selector: Selector::new(expression),
        expression,
        known: names_all_that_it_reads(expression).then(HashMap::default),
    });
    each.collect()
}

/// The first selector that is not true ends the test.
fn test<'d>(
    selectors: &mut [Compiled<'_, 'd>],
    slice: &'d SliceSpec,
    device: &'d Device,
    is_in_class: bool,
) -> Outcome {
    for (index, Compiled { selector, expression, known }) in selectors.iter_mut().enumerate() {
        let evaluate = || selector.matches(device, &slice.driver);
        let result = match known {
            Some(known) => known
                .entry(Inputs::of(device, &slice.driver, expression))
                .or_insert_with(evaluate)
                .clone(),
            None => evaluate(),
        };
        match result {
            Ok(true) => {}
            Ok(false) => return Outcome::Rejected(index),
            Err(failure) => {
                return Outcome::Failed(Box::new(SelectorFailure { is_in_class, index, failure }));
            }
        }
    }
    Outcome::Selected
}
