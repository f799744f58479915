//! A subscription to a BMC's events.

use serde::Deserialize;
use unstuck_core::{Name, object};

use super::host::Reference;
use super::{Finalized, metal3};

pub const SUBSCRIPTION_FINALIZER: &str = "bmceventsubscription.metal3.io";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BmcEventSubscription {
    pub metadata: Finalized,
    pub spec: SubscriptionSpec,
    pub status: SubscriptionStatus,
}

object!(BmcEventSubscription => metal3::<Self>("BMCEventSubscription", "bmceventsubscriptions"), |it| {
    it.metadata.deletion
});

impl BmcEventSubscription {
    /// `status.error` is never cleared, so only the ID tells.
    pub fn is_working(&self) -> bool {
        !self.status.id.is_empty() && !self.metadata.is_terminating()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionSpec {
    pub host_name: Name,
    pub http_headers_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SubscriptionStatus {
    #[serde(rename = "subscriptionID")]
    pub id: Name,
    pub error: String,
}
