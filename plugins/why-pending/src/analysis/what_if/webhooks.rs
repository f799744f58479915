//! What admission webhooks and policies mean for a verdict: the dry run's answer where there is one,
//! and otherwise the signs that a webhook would change the pods.

use std::cell::RefCell;
use std::collections::HashMap;

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::selector::Labels;
use unstuck_core::snapshot::{Request, Snapshot};
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::Pod;

use super::drafts::Manifest;
use super::mutations;
use crate::analysis::Context;
use crate::analysis::missing_pods::REFUSALS;
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::rollout::Rollout;
use crate::kinds::{
    AdmissionScope, LimitRange, MutatingWebhookConfiguration, Namespace, ResourceQuota,
    ValidatingAdmissionPolicy, ValidatingWebhookConfiguration,
};
use crate::query::DryRun;
use crate::report::Code;

const UNCHECKED: &str = "Admission webhooks and policies";
const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";
/// The namespace labels of common sidecar injectors, for when no webhook can be listed.
const INJECTION_LABELS: [&str; 5] = [
    "appmesh.k8s.aws/sidecarInjectorWebhook",
    "istio-injection",
    "istio.io/rev",
    "kuma.io/sidecar-injection",
    "openservicemesh.io/monitored-by",
];

pub fn namespace_request(name: &str) -> Request {
    Request::list::<Namespace>(None).with_name(name)
}

pub struct Webhooks<'a, 's> {
    manifests: &'a Snapshot,
    /// The cluster as it is. The context has it with the manifests applied.
    live: &'a Snapshot,
    context: &'a Context<'s>,
    /// What the running pods of each namespace show.
    mutations: RefCell<HashMap<Name, Option<String>>>,
}

impl<'a, 's> Webhooks<'a, 's> {
    pub fn new(manifests: &'a Snapshot, live: &'a Snapshot, context: &'a Context<'s>) -> Self {
        Self { manifests, live, context, mutations: RefCell::default() }
    }

    /// Fails if the server refuses the pods. Otherwise gives the reason, if there is one, why they
    /// would not be the pods that were simulated. `earlier` are the rollouts before this one.
    pub fn check(
        &self,
        manifest: &Manifest,
        rollout: &Rollout,
        earlier: &[&Rollout],
    ) -> Result<Option<String>, Denial> {
        let Some(pod) = rollout.new.first() else { return Ok(None) };
        let why_not_run = match manifest.dry_run {
            Some(DryRun::Admitted { .. }) => return Ok(self.after_dry_run(pod)),
            Some(DryRun::Refused { message }) => {
                let is_replacing = earlier.iter().chain([&rollout]).any(|it| !it.old.is_empty());
                self.refusal(message, pod.namespace(), is_replacing)?
            }
            Some(DryRun::Failed { reason }) => {
                self.note(format!("a dry run of a pod failed ({reason}), so they were not run"));
                "the dry run failed"
            }
            Some(DryRun::Premature { reason }) => reason,
            None if self.live.context.is_some() => "no dry run was made",
            None => "a dump cannot run them",
        };
        self.note_not_run(pod, why_not_run);
        let sign = self.opt_in(pod, self.context.snapshot).or_else(|| {
            let mut known = self.mutations.borrow_mut();
            let entry = known.entry(pod.namespace().clone());
            entry.or_insert_with(|| mutations::in_namespace(pod.namespace(), self.context)).clone()
        });
        Ok(sign.map(|sign| {
            format!("admission may change its pods, since {sign}, and only a dry run on the cluster shows how")
        }))
    }

    /// A refusal stands unless the manifests change what it rests on. Then this says so.
    fn refusal(
        &self,
        message: &str,
        namespace: &Name,
        is_replacing: bool,
    ) -> Result<&'static str, Denial> {
        let code = match REFUSALS.iter().find(|(phrase, _)| message.contains(phrase)) {
            _ if message.starts_with("namespaces ") => Code::ReferenceMissing,
            _ if message.starts_with("admission webhook ") => Code::AdmissionDenied,
            known => known.map_or(Code::AdmissionDenied, |(_, code)| *code),
        };
        let has_quota = self.manifests.in_namespace::<ResourceQuota>(namespace).next().is_some();
        let has_limits = self.manifests.in_namespace::<LimitRange>(namespace).next().is_some();
        match code {
            // The simulation has checked these against the objects as they will be.
            Code::QuotaExceeded if is_replacing || has_quota || has_limits => {
                Ok("a ResourceQuota stopped the dry run")
            }
            Code::LimitRangeViolated if has_limits => Ok("a LimitRange stopped the dry run"),
            Code::AdmissionDenied if self.is_relabelled(namespace) => Err(Denial {
                code: Code::VerdictUnknown,
                why: format!(
                    "the manifests change the labels of its namespace, and with today's the server refuses its pod: {message}"
                ),
            }),
            _ => Err(Denial { code, why: message.to_owned() }),
        }
    }

    /// The dry run went by today's webhooks and namespace labels, and the manifests may change both.
    fn after_dry_run(&self, pod: &Pod) -> Option<String> {
        let has_rules = !matching(self.manifests, None, &pod.metadata.labels).is_empty();
        if !has_rules && !self.is_relabelled(pod.namespace()) {
            return None;
        }
        self.note_gaps();
        let today = self.applying(pod, self.live);
        let mut added = self.applying(pod, self.context.snapshot);
        added.retain(|name| !today.contains(name));
        self.note_names(&added, "the manifests bring them into force");
        let sign = self.opt_in(pod, self.context.snapshot)?;
        (self.opt_in(pod, self.live).as_ref() != Some(&sign))
            .then(|| format!("once the manifests are applied, {sign}, which no dry run shows yet"))
    }

    fn is_relabelled(&self, namespace: &Name) -> bool {
        labels(self.live, namespace) != labels(self.context.snapshot, namespace)
    }

    fn note_not_run(&self, pod: &Pod, why: &str) {
        self.context.inputs.request(&namespace_request(pod.namespace()));
        let snapshot = self.context.snapshot;
        let namespace = pod.namespace();
        let is_missing = self.live.context.is_none()
            && self.live.count::<Namespace>() > 0
            && labels(snapshot, namespace).is_none()
            && snapshot.in_namespace::<Pod>(namespace).next().is_none();
        if is_missing {
            let reason = "not in the dump or the manifests, so it was taken to exist".into();
            self.context
                .inputs
                .add_gap(Unchecked { what: format!("Namespace {namespace}"), reason });
        }
        self.note_gaps();
        self.note_names(&self.applying(pod, self.context.snapshot), why);
    }

    fn note_gaps(&self) {
        let kinds = [
            MutatingWebhookConfiguration::KIND,
            ValidatingWebhookConfiguration::KIND,
            ValidatingAdmissionPolicy::KIND,
        ];
        let gaps = kinds.map(|kind| {
            let gap = self.context.inputs.request(&Request::list_kind(kind, None));
            if self.live.is_unserved(kind) { None } else { gap }
        });
        if let Some(gap) = gaps.into_iter().flatten().next() {
            self.note(format!("{}: {}, so none was assumed", gap.what, gap.reason));
        }
    }

    fn note_names(&self, names: &[String], why: &str) {
        if !names.is_empty() {
            let verb = words::pluralize(names.len(), "was", "were");
            self.note(format!(
                "{why}, so {} {verb} not run",
                words::truncated_list(names, names.len(), 5)
            ));
        }
    }

    fn note(&self, reason: String) {
        self.context.inputs.cannot_check(UNCHECKED, reason);
    }

    /// The webhooks and policies that may get the pod, by name.
    fn applying(&self, pod: &Pod, snapshot: &Snapshot) -> Vec<String> {
        let namespace = labels(snapshot, pod.namespace());
        let level = namespace.and_then(|labels| labels.get(POD_SECURITY));
        let level = level.filter(|level| *level != "privileged");
        let mut names = matching(snapshot, namespace, &pod.metadata.labels);
        names.extend(level.map(|level| format!("Pod Security ({level})")));
        names
    }

    /// A clause, if the pod's namespace asks for a mutating webhook by a label.
    fn opt_in(&self, pod: &Pod, snapshot: &Snapshot) -> Option<String> {
        let namespace = pod.namespace();
        let labels = labels(snapshot, namespace)?;
        let by_webhook = snapshot.all::<MutatingWebhookConfiguration>().find_map(|configuration| {
            let webhooks = configuration.webhooks.iter();
            let label = webhooks
                .filter(|webhook| webhook.matches(Some(labels), &pod.metadata.labels))
                .find_map(AdmissionScope::opt_in_label)?;
            Some((format!("the mutating webhook {}", configuration.metadata.name), label.as_str()))
        });
        let by_convention = || {
            if snapshot.covers(MutatingWebhookConfiguration::KIND, None) {
                return None;
            }
            let is_on = |key: &&str| {
                labels.get(key).is_some_and(|value| !matches!(value.as_str(), "disabled" | "false"))
            };
            Some(("a sidecar injector's webhook".into(), INJECTION_LABELS.into_iter().find(is_on)?))
        };
        let (webhook, label) = by_webhook.or_else(by_convention)?;
        Some(format!("namespace {namespace} opts in to {webhook} by its label {label}"))
    }
}

fn labels<'s>(snapshot: &'s Snapshot, namespace: &Name) -> Option<&'s Labels> {
    snapshot.named::<Namespace>(namespace).map(|namespace| &namespace.metadata.labels)
}

fn matching(snapshot: &Snapshot, namespace: Option<&Labels>, pod: &Labels) -> Vec<String> {
    let matches = |scope: &AdmissionScope| scope.matches(namespace, pod);
    let mutating = snapshot.all::<MutatingWebhookConfiguration>();
    let mutating = mutating.filter(|it| it.webhooks.iter().any(matches));
    let validating = snapshot.all::<ValidatingWebhookConfiguration>();
    let validating = validating.filter(|it| it.webhooks.iter().any(matches));
    let policies = snapshot.all::<ValidatingAdmissionPolicy>();
    let policies = policies.filter(|it| matches(&it.spec.match_constraints));
    mutating
        .map(|it| format!("mutating webhook {}", it.metadata.name))
        .chain(validating.map(|it| format!("validating webhook {}", it.metadata.name)))
        .chain(policies.map(|it| format!("policy {}", it.metadata.name)))
        .collect_vec()
}
