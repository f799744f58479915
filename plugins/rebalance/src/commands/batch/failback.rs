//! Points bindings at their first affinity group, at which a trigger then starts.

use serde_json::json;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};

use super::{Batch, binding};
use crate::commands::{Fallible, Session};
use crate::report::{Code, Finding};

const FIELD: &str = "schedulerObservingAffinityName";

impl Session<'_> {
    pub(super) fn point_at_first_groups(&self, batch: &mut Batch) -> Fallible<()> {
        if batch.failbacks.is_empty() {
            return Ok(());
        }
        let snapshot = self.bindings(&batch.entries)?;
        for workload in &batch.failbacks {
            let binding = binding(workload, &snapshot)?;
            let Some((first, stored)) = binding.way_back() else { continue };
            let path = format!("/status/{FIELD}");
            let operations = vec![
                json!({"op": "test", "path": path, "value": stored}),
                json!({"op": "replace", "path": path, "value": first}),
            ];
            let back = json!({"status": {FIELD: stored}}).to_string();
            let flags = ["--subresource=status", "--type=merge", "-p", &back];
            let undo = self.kubectl.on("patch", &binding.handle().reference(), &flags);
            let patched =
                self.apply_if_unchanged(&Mutation::status_patch(binding.handle(), operations))?;
            // Another run may just have done the same.
            if patched.is_none()
                && super::binding(workload, &self.bindings(&batch.entries)?)?.way_back().is_some()
            {
                return Err(format!(
                    "the affinity group of {workload} has just changed; run the command again"
                )
                .into());
            }
            batch.pointed.insert(workload.clone(), undo);
        }
        Ok(())
    }
}

/// For a binding that was pointed at its first group, and got no trigger.
pub(super) fn unfinished(workload: &ObjectRef, undo: &str) -> Finding {
    let message = format!(
        "{workload} now names its first affinity group and was not rescheduled, so it moves there unchecked at the scheduler's next pass. Run the command again, or undo that."
    );
    Finding::new(Code::FailbackUnfinished, Severity::Warning, workload.clone(), message)
        .with_command(
            format!("undo:{}/{}", workload.kind, workload.path()),
            "Point it back at the group that it is in.",
            Risk::Safe,
            undo.to_owned(),
        )
}
