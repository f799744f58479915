//! Looks at the Karmada API server, and tells when it is another one.

use itertools::Itertools;
use serde_json::Value;
use unstuck_cli::exit::Fallible;
use unstuck_client as client;
use unstuck_core::Name;
use unstuck_core::objects::{DecodeContext, Handle, Object};
use unstuck_core::snapshot::{Needs, Request, Snapshot};

use super::Session;
use crate::analysis::gap_error;
use crate::kinds::{self, ClusterResourceBinding, ResourceBinding, WorkloadRebalancer};

impl Session<'_> {
    /// Runs an analysis, unless the server turns out not to be Karmada's.
    pub(super) fn analyse<T>(
        &self,
        analysis: impl Fn(&Snapshot) -> Result<T, Needs>,
    ) -> Fallible<T> {
        let answer = self.source.collect(kinds::ALL, |snapshot| {
            Ok((!lacks_karmada(snapshot)).then_some(analysis(snapshot)?))
        })?;
        answer.ok_or_else(|| self.not_karmada().into())
    }

    pub(super) fn not_karmada(&self) -> String {
        // The names alone are looked at. No other context is contacted.
        let looks_like = |(name, server): &(String, String)| {
            name != self.context()
                && ((name.contains("karmada") && !name.ends_with("host"))
                    || server.contains("karmada")
                    || server.ends_with(":5443"))
        };
        let names = client::contexts(&self.cli.connection)
            .into_iter()
            .filter(looks_like)
            .map(|(name, _)| format!("--context {name}"))
            .join(" or ");
        let advice = if names.is_empty() {
            "give the kubeconfig and context of karmada-apiserver".into()
        } else {
            format!("try {names}")
        };
        format!(
            "{} is not a Karmada API server, as it has no ResourceBindings; {advice}",
            self.context()
        )
    }

    /// Reads a few lists afresh, and fails if any is forbidden.
    pub(super) fn fetch(&self, requests: &[Request]) -> Fallible<Snapshot> {
        let snapshot = self.source.run(async |connection| {
            unstuck_client::fetch::gather(connection, None, |snapshot| snapshot.require(requests))
                .await
        })?;
        requests
            .iter()
            .find_map(|request| snapshot.gap(request))
            .map_or(Ok(snapshot), |gap| Err(gap_error(&gap.what, &gap).into()))
    }

    /// Where their kind is missing, a list of bindings tells whether this is Karmada at all.
    pub(super) fn rebalancers(&self, request: &Request) -> Fallible<Snapshot> {
        let probe = Request::list::<ClusterResourceBinding>(None).with_fields("metadata.name=none");
        self.analyse(|snapshot| {
            snapshot.require([request])?;
            snapshot.require(snapshot.is_unserved(request.kind).then_some(&probe))?;
            Ok(snapshot.fork())
        })
    }

    pub(super) fn rebalancer(&self, name: &Name) -> Fallible<Option<WorkloadRebalancer>> {
        self.source
            .get(&Handle::planned(WorkloadRebalancer::KIND, &Name::default(), name))?
            .map(|json| decoded(&json))
            .transpose()
    }
}

pub(super) fn lacks_karmada(snapshot: &Snapshot) -> bool {
    snapshot.is_unserved(ResourceBinding::KIND)
        || snapshot.is_unserved(ClusterResourceBinding::KIND)
}

pub(super) fn decoded(json: &Value) -> Fallible<WorkloadRebalancer> {
    Ok(WorkloadRebalancer::decode(&json.to_string(), &mut DecodeContext::default())?)
}
