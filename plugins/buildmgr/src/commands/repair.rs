//! `repair`: deletes stray and leftover Jobs, and renews stale scripts.

use unstuck_core::report::Severity;

use super::operation::{Operation, Retry};
use crate::status;

pub const OPERATION: Operation = Operation {
    plan: status::changes::repair,
    retry: Retry::Never,
    stops_on_error: false,
    shows_logs: false,
    on_success: |finding| {
        finding.severity = Severity::Info;
        finding.message = format!("Repaired: {}", finding.message);
    },
};
