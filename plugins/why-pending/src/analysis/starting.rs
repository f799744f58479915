//! A pod that has its node, and is Pending because its containers have not started.

use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};
use serde::Deserialize;
use unstuck_common::{objects::Pod, redact};

use crate::report::{Diagnosis, Verdict};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    status: PodStatus,
}

pub(super) fn diagnose(pod: &Pod) -> Diagnosis {
    let starting =
        Diagnosis { verdict: Verdict::Starting, code: "pod-starting", ..Diagnosis::default() };
    let node = &pod.node;
    let status = match pod.whole::<Whole>().transpose() {
        Ok(whole) => whole.unwrap_or_default().status,
        Err(error) => {
            return Diagnosis {
                cause: format!("is on {node}, and its status is unreadable: {error}"),
                ..starting
            };
        }
    };
    let init =
        status.init_container_statuses.iter().flatten().map(|status| ("init container", status));
    let main = status.container_statuses.iter().flatten().map(|status| ("container", status));
    let failures: Vec<_> =
        init.chain(main).filter_map(|(role, status)| failure(role, status)).collect();
    match failures.first() {
        None => Diagnosis { cause: format!("is starting on {node}"), ..starting },
        Some(Failure { code, summary, .. }) => Diagnosis {
            code,
            cause: format!("cannot start on {node}: {summary}"),
            stuck: true,
            facts: failures.iter().map(|failure| failure.evidence.clone()).collect(),
            ..starting
        },
    }
}

struct Failure {
    code: &'static str,
    summary: String,
    evidence: String,
}

fn failure(role: &str, status: &ContainerStatus) -> Option<Failure> {
    let (state, container) = (status.state.as_ref()?, format!("{role} {}", status.name));
    let crashed = state.terminated.as_ref().filter(|ended| ended.exit_code != 0);
    let (reason, message) = match (&state.waiting, crashed) {
        (Some(waiting), _) => (waiting.reason.as_deref()?, &waiting.message),
        (None, Some(ended)) => (ended.reason.as_deref().unwrap_or("Error"), &None),
        (None, None) => return None,
    };
    let ended = crashed.or(status.last_state.as_ref().and_then(|last| last.terminated.as_ref()));
    let (code, summary) = match reason {
        "ErrImagePull"
        | "ImagePullBackOff"
        | "InvalidImageName"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => {
            ("image-pull-failed", format!("{container} cannot get its image {}", status.image))
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            ("container-setup-failed", format!("{container} cannot be set up"))
        }
        _ if reason == "CrashLoopBackOff" || crashed.is_some() => {
            let exit =
                ended.map_or(String::new(), |ended| format!(" with exit code {}", ended.exit_code));
            ("container-crashing", format!("{container} fails{exit}"))
        }
        _ => return None,
    };
    let said =
        message.as_ref().map_or(String::new(), |message| format!(": {}", redact::text(message)));
    Some(Failure { code, summary, evidence: format!("{container} is in {reason}{said}") })
}
