//! The controllers that own pods.

use k8s_openapi::api::{apps::v1 as apps, batch::v1 as batch};
use serde::Deserialize;
use unstuck_common::{object, objects::Meta};

macro_rules! workloads {
    ($($group:ident::$kind:ident),*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default)]
        pub struct $kind {
            pub metadata: Meta,
        }
        object!($kind, $group::$kind);
    )*};
}

workloads!(
    apps::Deployment,
    apps::ReplicaSet,
    apps::StatefulSet,
    apps::DaemonSet,
    batch::Job,
    batch::CronJob
);
