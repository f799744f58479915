//! `delete`: removes all that belongs to a build, on every cluster.

use super::chores::{Operation, Retry};
use crate::survey;

pub const OPERATION: Operation = Operation {
    plan: survey::chores::delete,
    retry: Retry::IfStale,
    stops_on_error: true,
    on_success: |_| {},
};
