//! `stop`: halts the running step on every cluster.

use super::chores::{Operation, Retry};
use crate::survey;

pub const OPERATION: Operation = Operation {
    plan: survey::chores::stop,
    retry: Retry::UntilNothingIsLeft,
    stops_on_error: false,
    on_success: |_| {},
};
