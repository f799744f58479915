//! Admission policies and a webhook that deny every write of a user in one of their groups.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use unstuck_harness::faults::scripted::{self, Response};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::{ControlPlane, wait_until};

use crate::run::Run;

pub const MESSAGE: &str = "changes are frozen until Monday";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Denial {
    /// With 422, the default of a policy and the code of a JSON patch whose `test` fails.
    Invalid,
    Forbidden,
    /// With 422, but not in a dry run.
    Late,
    /// With the code and the reason of a conflict, of a missing object or of an invalid one.
    Webhook(u16),
}

impl Denial {
    pub const OTHERS: [Self; 5] =
        [Self::Late, Self::Webhook(409), Self::Forbidden, Self::Webhook(422), Self::Webhook(404)];

    /// The group whose members it denies.
    pub fn group(self) -> String {
        format!("{self:?}").to_lowercase().replace(['(', ')'], "")
    }
}

/// Returns once they all hold.
pub fn install(plane: &ControlPlane) -> Result<()> {
    if !plane.has("a ValidatingAdmissionPolicy", 30)? {
        return Ok(());
    }
    let rules = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"],
        "operations": ["CREATE", "UPDATE", "DELETE"]}]);
    let is_in = |denial: Denial| format!("'{}' in request.userInfo.groups", denial.group());
    let validation = |denies: String, reason| json!({"expression": format!("!({denies})"), "message": MESSAGE, "reason": reason});
    let validations = [
        validation(is_in(Denial::Invalid), "Invalid"),
        validation(is_in(Denial::Forbidden), "Forbidden"),
        validation(format!("{} && !request.dryRun", is_in(Denial::Late)), "Invalid"),
    ];
    let spec = json!({"matchConstraints": {"resourceRules": rules}, "validations": validations});
    plane.create(
        &item(ADMISSION, "ValidatingAdmissionPolicy", "", "freeze").with(json!({"spec": spec})),
    )?;
    let binding = item(ADMISSION, "ValidatingAdmissionPolicyBinding", "", "freeze");
    plane.create(
        &binding.with(json!({"spec": {"policyName": "freeze", "validationActions": ["Deny"]}})),
    )?;

    let url = scripted::serve(plane, |request| review(request.body()))?;
    let webhook = json!({
        "name": "freeze.example.com",
        "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(std::fs::read(plane.ca_file())?)},
        "rules": rules,
        "matchConditions": [{"name": "group", "expression": "request.userInfo.groups.exists(it, it.startsWith('webhook'))"}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let configuration = item(ADMISSION, "ValidatingWebhookConfiguration", "", "freeze");
    plane.create(&configuration.with(json!({"webhooks": [webhook]})))?;

    for denial in [Denial::Invalid, Denial::Webhook(409)] {
        let line = "create configmap probe --dry-run=server --as=probe --as-group=system:masters";
        wait_until("the denials to hold", || {
            let mut kubectl = plane.kubectl();
            kubectl.args(line.split(' ')).arg(format!("--as-group={}", denial.group()));
            Ok(kubectl.run().stderr.contains(MESSAGE))
        })?;
    }
    Ok(())
}

fn review(body: &[u8]) -> Response {
    let mut review: Value = serde_json::from_slice(body).unwrap_or_default();
    let request = review["request"].take();
    let groups = request["userInfo"]["groups"].to_string();
    let (code, reason) = [(409, "Conflict"), (404, "NotFound")]
        .into_iter()
        .find(|(code, _)| groups.contains(&Denial::Webhook(*code).group()))
        .unwrap_or((422, "Invalid"));
    let mut status = json!({"code": code, "reason": reason, "message": MESSAGE});
    if code == 404 {
        // Webhooks often pass on the error of a request of their own.
        status["details"] = json!({"kind": "configmaps", "name": "approvals"});
    }
    review["response"] = json!({"uid": request["uid"], "allowed": false, "status": status});
    Response::json(200, review)
}
