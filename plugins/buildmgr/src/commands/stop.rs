//! `stop`: halts the running step on every cluster.

use super::operation::{Operation, Retry};
use crate::status;

pub const OPERATION: Operation = Operation {
    plan: status::changes::stop,
    retry: Retry::UntilNothingIsLeft,
    stops_on_error: false,
    shows_logs: true,
    on_success: |_| {},
};
