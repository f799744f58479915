//! Gathers pods that share a cause into one finding.

use std::{collections::HashMap, sync::Arc};

use unstuck_common::{
    objects::Pod,
    report::{Finding, ObjectRef, Severity},
};

use crate::report::{PodEntry, Verdict};

pub(super) fn of(pods: &[Arc<Pod>], entries: &[PodEntry]) -> Vec<Finding> {
    let (mut findings, mut groups) = (Vec::<Finding>::new(), HashMap::new());
    for (pod, entry) in pods.iter().zip(entries) {
        let controller = pod.metadata.controller().map(|owner| (&owner.kind, &owner.name));
        let group = (pod.namespace(), controller, &entry.diagnosis, severity(entry) as u8);
        let index = *groups.entry(group).or_insert(findings.len());
        match findings.get_mut(index) {
            Some(finding) => finding.affects.push(ObjectRef::to(pod.as_ref())),
            None => findings.push(finding(pod, entry)),
        }
    }
    findings
}

fn severity(entry: &PodEntry) -> Severity {
    match entry.diagnosis.verdict {
        _ if entry.diagnosis.stuck => Severity::Error,
        Verdict::Fits if entry.difference.is_some() => Severity::Warning,
        Verdict::Fits | Verdict::Starting => Severity::Info,
        _ => Severity::Warning,
    }
}

fn finding(pod: &Pod, entry: &PodEntry) -> Finding {
    let diagnosis = &entry.diagnosis;
    let misses = diagnosis.nearest_misses.iter().map(|miss| match &miss.usage {
        Some(usage) => format!("{}: {} ({})", miss.node, miss.detail, usage.resource),
        None => format!("{}: {}", miss.node, miss.detail),
    });
    let evidence = diagnosis.facts.iter().cloned().chain(misses);
    Finding {
        evidence: evidence
            .chain(diagnosis.why_no_preemption.clone())
            .chain(entry.difference.clone())
            .collect(),
        ..Finding::new(
            diagnosis.code,
            severity(entry),
            ObjectRef::to(pod),
            format!("{pod} {}.", diagnosis.cause),
        )
    }
}
