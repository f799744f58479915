//! `delete`: removes all that belongs to a build, on every cluster.

use super::operation::{Operation, Retry};
use crate::status;

pub const OPERATION: Operation = Operation {
    plan: status::changes::delete,
    retry: Retry::IfStale,
    stops_on_error: true,
    shows_logs: false,
    on_success: |_| {},
};
