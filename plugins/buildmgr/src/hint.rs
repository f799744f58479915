//! Commands to offer the user, which reach the same clusters as the one that was typed.

use unstuck_core::Name;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};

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

    pub fn step_failed(
        &self,
        build: &ObjectRef,
        cluster: &Name,
        step: &Name,
        why: &str,
        has_pod: bool,
    ) -> Finding {
        let job =
            ObjectRef { kind: "Job".into(), name: job_name(&build.name, step), ..build.clone() };
        let id = format!("logs:{cluster}/{}", job.path());
        let message = format!("Step {step} failed on {cluster}: {}.", why.trim_end_matches('.'));
        let finding = Finding {
            affects: vec![build.clone()],
            ..Finding::new(Code::StepFailed, Severity::Error, job, message)
        };
        if !has_pod {
            return finding;
        }
        finding.with_command(
            id,
            "Read its log, and apply again to retry it.",
            Risk::Safe,
            self.command("logs", build, &[step]),
        )
    }
}
