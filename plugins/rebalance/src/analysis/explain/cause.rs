//! What every part of an explanation is given, and what it gives.

use unstuck_core::kubectl::Kubectl;
use unstuck_core::report::Remedy;

use crate::analysis::fleet::Fleet;
use crate::scheduler::{Attempt, Question};

pub struct Subject<'a> {
    pub question: Question<'a>,
    pub attempt: Attempt<'a>,
    pub fleet: &'a Fleet<'a>,
    pub kubectl: &'a Kubectl,
}

#[derive(Default)]
pub struct Cause {
    /// It follows the workload's state, and a colon.
    pub clause: String,
    /// The field of the policy's `spec.placement` that decides it.
    pub field: Option<String>,
    pub facts: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl Cause {
    pub fn new(clause: String) -> Self {
        Self { clause, ..Self::default() }
    }

    pub fn by(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// The verified ones come first.
    pub fn with(mut self, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        self.remedies.extend(remedies);
        self.remedies.sort_by_key(|remedy| !remedy.verified);
        self
    }
}
