//! A mutating admission webhook on loopback, which a real API server calls.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::metal3::{Identity, Stub};
use crate::objects::{Edit, item};

/// Starts a webhook for new pods, and gives the configuration that registers it. `fields` are
/// merged into its one entry. `admit` gives a JSON patch for a pod, or the message of a denial.
pub fn start(
    name: &str,
    fields: Value,
    admit: impl Fn(&Value) -> Result<Value, String> + Send + 'static,
) -> Result<Value> {
    let identity = Identity::new("127.0.0.1", false)?;
    let authority = BASE64_STANDARD.encode(&identity.pem);
    let stub = Stub::with_bodies(Some(identity), move |_, body| {
        let mut review: Value = serde_json::from_slice(body).unwrap_or_default();
        let request = review["request"].take();
        let response = match admit(&request["object"]) {
            Ok(patch) => {
                let patch = BASE64_STANDARD.encode(patch.to_string());
                json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
            }
            Err(message) => json!({"allowed": false, "status": {"message": message}}),
        };
        review["response"] = response.with(json!({"uid": request["uid"]}));
        ("200 OK\r\nContent-Type: application/json".into(), review.to_string())
    })?;
    let webhook = json!({
        "name": format!("{name}.example.com"),
        "clientConfig": {"url": format!("https://127.0.0.1:{}/", stub.port), "caBundle": authority},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    });
    Ok(item("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", name)
        .with(json!({"webhooks": [webhook.with(fields)]})))
}
