//! Asks the API server what it would make of a new object.

use http::Method;
use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::{Handle, Kind};

use crate::retry::Retries;
use crate::{Connection, Error};

impl Connection {
    /// The object as admission would store it. Nothing is stored. As for kubectl, a field that this
    /// server does not have is an error.
    pub async fn dry_run(
        &self,
        kind: Kind,
        namespace: &Name,
        object: &Value,
    ) -> Result<Value, Error> {
        let path = format!(
            "{}?dryRun=All&fieldValidation=Strict&fieldManager={}",
            kind.path(Some(namespace)),
            Handle::FIELD_MANAGER
        );
        let body = object.to_string();
        let mut retries = Retries::default();
        loop {
            match self.call(Method::POST, &path, Some(("application/json", &body))).await {
                Ok(answer) => return self.parsed(&path, &answer),
                // It changes nothing, so it is repeated as a read is.
                Err(error) => tokio::time::sleep(retries.after(&error).ok_or(error)?).await,
            }
        }
    }
}
