//! What has changed between two diagnoses, and what has not gone away.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use unstuck_cli::output::{Span, Style, severity_mark};
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::Clock;
use unstuck_core::{Name, duration, words};

use crate::analysis::Diagnosis;
use crate::render;
use crate::report::{Code, Finding, OF_IRONIC, OPERATOR_LOG, Origin};

/// It is printed as one word that a script can match.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Watching,
    New,
    Changed,
    Cleared,
    Still,
    Unchecked,
    Checked,
    Host,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

pub struct Entry {
    pub mark: Span,
    pub change: Change,
    pub text: String,
    pub details: Vec<String>,
}

impl Entry {
    fn new(mark: Span, change: Change, text: String) -> Self {
        Self { mark, change, text, details: Vec::new() }
    }

    pub fn is_opening(&self) -> bool {
        self.change == Change::Watching
    }

    pub fn is_change(&self) -> bool {
        self.change != Change::Still
    }
}

struct Open {
    finding: Finding,
    since: Timestamp,
    /// What could not be checked when it was last seen.
    gaps: BTreeSet<String>,
    is_seen: bool,
}

impl Open {
    fn title(&self) -> String {
        format!("{} on {}", self.finding.code, self.finding.object)
    }

    fn age(&self, now: Timestamp) -> String {
        duration::human(Clock { now, exact: true }.since(self.since))
    }

    fn line(&self, now: Timestamp) -> String {
        let held = render::held(&self.finding, 5)
            .map(|held| format!(" It holds up {held}."))
            .unwrap_or_default();
        format!("{} for {}: {}{held}", self.title(), self.age(now), self.finding.message)
    }
}

#[derive(Default)]
pub struct ChangeLog {
    open: BTreeMap<(Code, ObjectRef), Open>,
    states: Option<BTreeMap<(Name, Name), Name>>,
    gaps: BTreeSet<String>,
}

impl ChangeLog {
    pub fn update(
        &mut self,
        diagnosis: &Diagnosis,
        outage: Option<&str>,
        now: Timestamp,
    ) -> Vec<Entry> {
        let states_before = self.states.clone().unwrap_or_default();
        let mut entries = self.hosts(diagnosis);
        let report = &diagnosis.report;
        let gaps: BTreeSet<_> = report.unchecked.iter().map(|gap| gap.what.clone()).collect();
        for gap in report.unchecked.iter().filter(|gap| !self.gaps.contains(&gap.what)) {
            entries.push(Entry::new(
                Style::Warning.span("? "),
                Change::Unchecked,
                format!("{}: {}", gap.what, gap.reason),
            ));
        }
        for what in self.gaps.difference(&gaps) {
            entries.push(Entry::new(
                severity_mark(Severity::Info),
                Change::Checked,
                format!("{what}: readable again"),
            ));
        }
        let mut before = std::mem::take(&mut self.open);
        for finding in &report.findings {
            let key = (finding.code, finding.object.clone());
            let known = before.remove(&key);
            let since =
                known.as_ref().map(|known| known.since).or(finding.detail.since).unwrap_or(now);
            let open = Open { finding: finding.clone(), since, gaps: gaps.clone(), is_seen: true };
            let visible_part = |finding: &Finding| {
                (finding.severity, finding.message.clone(), finding.affects.clone())
            };
            let change = match known {
                None => Some(Change::New),
                Some(known) => (visible_part(&known.finding) != visible_part(finding)
                    || !known.is_seen)
                    .then_some(Change::Changed),
            };
            let steps = finding
                .remedies
                .iter()
                .map(|remedy| format!("Next: {} [{}]", remedy.summary, remedy.risk));
            let details = match change {
                Some(Change::New) => finding.evidence.iter().cloned().chain(steps).collect(),
                _ => Vec::new(),
            };
            entries.extend(change.map(|change| Entry {
                details,
                ..Entry::new(severity_mark(finding.severity), change, open.line(now))
            }));
            self.open.insert(key, open);
        }
        let is_ironic_away = self.open.keys().any(|(code, _)| code.is_ironic_outage());
        for (key, mut gone) in before {
            let has_moved =
                self.open.keys().any(|(code, _)| *code == key.0) && key.0.is_about_ironic();
            // A cause that can no longer be seen has not cleared.
            let host = (key.1.namespace.clone(), key.1.name.clone());
            let state = self.states.as_ref().and_then(|states| states.get(&host));
            // Before a deployment, only the operator's log tells another attempt from a success.
            let may_be_in_loop = key.0.is_failed_attempt()
                && gaps.contains(OPERATOR_LOG)
                && state.is_some_and(|state| state == "provisioning")
                && state == states_before.get(&host);
            let is_retrying =
                may_be_in_loop || self.open.contains_key(&(Code::FailureLoop, key.1.clone()));
            let is_hidden = outage.is_some()
                || is_retrying
                || (key.0.is_ironic_refusal() && is_ironic_away)
                || gaps.difference(&gone.gaps).any(|what| could_hide(what, &gone.finding));
            if has_moved {
                continue;
            } else if !is_hidden {
                entries.push(Entry::new(
                    Style::Success.span("✓ "),
                    Change::Cleared,
                    format!("{} after {}", gone.title(), gone.age(now)),
                ));
                continue;
            } else if std::mem::take(&mut gone.is_seen) {
                entries.push(Entry::new(
                    Style::Warning.span("? "),
                    Change::Unchecked,
                    format!("{} cannot be checked now, and may still hold", gone.title()),
                ));
            }
            self.open.insert(key, gone);
        }
        self.gaps = gaps;
        entries
    }

    fn hosts(&mut self, diagnosis: &Diagnosis) -> Vec<Entry> {
        let hosts = &diagnosis.report.body.hosts;
        let states: BTreeMap<_, _> = hosts
            .iter()
            .map(|host| ((host.namespace.clone(), host.name.clone()), render::state(host).into()))
            .collect();
        let note = |change, text| Entry::new(severity_mark(Severity::Info), change, text);
        let entries = match &self.states {
            None => {
                let blocked = hosts.iter().filter(|host| host.blocked).count();
                vec![note(
                    Change::Watching,
                    format!("{}, {blocked} blocked", words::count(hosts.len(), "host")),
                )]
            }
            Some(before) => {
                let moved = states.iter().filter(|(key, state)| before.get(key) != Some(state));
                let moved = moved
                    .map(|((namespace, name), state)| format!("{namespace}/{name} is now {state}"));
                let gone = before
                    .keys()
                    .filter(|key| !states.contains_key(key))
                    .map(|(namespace, name)| format!("{namespace}/{name} is gone"));
                moved.chain(gone).map(|text| note(Change::Host, text)).collect()
            }
        };
        self.states = Some(states);
        entries
    }

    /// Every cause that has not cleared, gravest first.
    pub fn unresolved(&self, now: Timestamp) -> Vec<Entry> {
        let mut open = Vec::from_iter(self.open.values());
        open.sort_by_key(|open| open.finding.severity);
        let entry = |open: &Open| match open.is_seen {
            true => Entry::new(severity_mark(open.finding.severity), Change::Still, open.line(now)),
            false => Entry::new(
                Style::Warning.span("? "),
                Change::Still,
                format!(
                    "{} cannot be checked now, and may have held for {}",
                    open.title(),
                    open.age(now)
                ),
            ),
        };
        open.into_iter().map(entry).collect()
    }
}

/// Whether a finding could rest on what can no longer be checked.
fn could_hide(what: &str, finding: &Finding) -> bool {
    let origins = &finding.detail.origins;
    match what {
        OPERATOR_LOG => origins.contains(&Origin::OperatorLog),
        _ if what.starts_with(OF_IRONIC) => {
            origins.contains(&Origin::Ironic) && !finding.code.is_starting()
        }
        _ => true,
    }
}
