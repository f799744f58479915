//! Commands to offer the user, which reach the same clusters as the one that was typed.

use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};

use crate::model::diagnosis::{Cause, Diagnosis};
use crate::model::step::job_name;
use crate::report::{Code, Finding};

/// Its flags include `--member` and `--instance`.
#[derive(Default)]
pub struct Hints(pub Kubectl);

impl Hints {
    pub fn command(&self, verb: &str, build: &ObjectRef, more: &[&str]) -> String {
        let operands = [&[build.name.as_str()], more].concat();
        self.0.plugin(&format!("buildmgr {verb}"), &operands, &build.namespace, &[])
    }

    /// For a step that has failed, was interrupted or cannot start. `has_log` says whether `logs`
    /// would find its pod.
    pub fn step_finding(&self, at: StepAt, diagnosis: &Diagnosis, has_log: bool) -> Finding {
        let StepAt { build, cluster, context, step } = at;
        let job =
            ObjectRef { kind: "Job".into(), name: job_name(&build.name, step), ..build.clone() };
        let id = |verb: &str| format!("{verb}:{cluster}/{}", job.path());
        let (code, verb) = match diagnosis.cause {
            Cause::Failed => (Code::StepFailed, "failed"),
            Cause::CannotStart => (Code::StepCannotStart, "cannot start"),
            Cause::Interrupted => (Code::StepInterrupted, "was interrupted"),
        };
        let message = format!("Step {step} {verb} on {cluster}: {}.", diagnosis.why);
        let mut finding = Finding {
            affects: vec![build.clone()],
            evidence: diagnosis.evidence.clone(),
            ..Finding::new(code, Severity::Error, job.clone(), message)
        };
        match (diagnosis.cause, &diagnosis.pod) {
            (Cause::CannotStart, Some(pod)) => {
                let kubeconfig = self.0.flags.iter().filter(|it| it.starts_with("--kubeconfig"));
                let context = (!context.is_empty()).then(|| format!("--context={context}"));
                let kubectl = Kubectl { flags: kubeconfig.cloned().chain(context).collect() };
                finding.with_command(
                    id("why-pending"),
                    "Find the cause. The Job stays, and goes on by itself once that is gone.",
                    Risk::Safe,
                    kubectl.plugin("why-pending", &[pod], &build.namespace, &[]),
                )
            }
            (Cause::Failed, _) if has_log => finding.with_command(
                id("logs"),
                "Read its log, and apply again to retry it.",
                Risk::Safe,
                self.command("logs", build, &[step]),
            ),
            (Cause::Interrupted, _) => {
                finding.evidence.push("The next apply runs the step again from its start.".into());
                finding
            }
            _ => finding,
        }
    }
}

/// One step of a build, on one cluster.
#[derive(Clone, Copy)]
pub struct StepAt<'a> {
    pub build: &'a ObjectRef,
    pub cluster: &'a Name,
    pub context: &'a str,
    pub step: &'a Name,
}

/// For a step whose Job is gone, when nothing says how it ended.
pub fn outcome_unknown(cluster: &Name, step: &Name) -> String {
    format!(
        "On {cluster}, the Job of step {step} is gone, and no Event says how it ended; check the robot, and apply with --on {cluster} and either --assume-done {step} or --rerun {step}."
    )
}
