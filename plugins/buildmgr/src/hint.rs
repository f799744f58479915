//! Commands to offer the user, which reach the same clusters as the one that was typed.

use unstuck_common::{
    Name,
    output::shell,
    report::{Finding, ObjectRef, Risk, Severity},
};

use crate::model::step::job_name;

#[derive(Default)]
pub struct Hints {
    /// Such as `--context=a` and `--member=b=c`.
    pub flags: Vec<String>,
}

impl Hints {
    pub fn command(&self, verb: &str, build: &ObjectRef, more: &[&str]) -> String {
        let flags =
            ["-n", &build.namespace].into_iter().chain(self.flags.iter().map(String::as_str));
        let operands = [&[build.name.as_str()], more].concat();
        shell::with_operands(&["kubectl", "buildmgr", verb], &operands, &Vec::from_iter(flags))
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
        let (id, message) = (
            format!("logs:{cluster}/{}", job.path()),
            format!("Step {step} failed on {cluster}: {}.", why.trim_end_matches('.')),
        );
        let finding = Finding {
            affects: vec![build.clone()],
            ..Finding::new("step-failed", Severity::Error, job, message)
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
