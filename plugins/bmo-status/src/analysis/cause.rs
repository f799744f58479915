//! A cause while it is being worked out, before it becomes a finding.

use jiff::Timestamp;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Note, Risk, Severity};

use crate::report::{Action, Code, Origin};
use crate::sanitize::is_alike;

/// Where in a reconcile a cause bites. The first one hides all later ones from the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Before a Machine has given its host a system.
    Association,
    Operator,
    Pause,
    BmcDetails,
    Ironic,
    Admission,
    Registration,
    Inspection,
    Preparation,
    Provisioning,
    Power,
    /// After the host of a Machine is provisioned.
    Node,
    /// Not a cause of its own, but what the others lead to.
    Consequence,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fact {
    pub text: String,
    pub origin: Origin,
    /// An error that follows the text. A finding prints each only once.
    pub quote: Option<String>,
}

impl Fact {
    pub fn from_ironic(text: String) -> Self {
        Self { text, origin: Origin::Ironic, quote: None }
    }

    pub fn quoting(self, error: &str) -> Self {
        Self { quote: Some(error.into()).filter(|_| !error.is_empty()), ..self }
    }
}

impl<T: Into<String>> From<T> for Fact {
    fn from(text: T) -> Self {
        Self { text: text.into(), origin: Origin::Objects, quote: None }
    }
}

/// The errors that have been printed.
#[derive(Default)]
pub struct Quoted(Vec<String>);

impl Quoted {
    /// `lead: error`, unless the error has been printed already.
    pub fn line(&mut self, lead: &str, error: &str) -> String {
        const WORTH_SPARING: usize = 40;
        let is_known = |known: &String| known.contains(error) || is_alike(known, error);
        if error.len() >= WORTH_SPARING && self.0.iter().any(is_known) {
            return format!("{lead}: the same error.");
        }
        self.0.push(error.into());
        format!("{lead}: {error}")
    }
}

pub struct Cause {
    pub code: Code,
    pub severity: Severity,
    pub stage: Stage,
    pub object: ObjectRef,
    pub message: String,
    pub evidence: Vec<Fact>,
    pub since: Option<Timestamp>,
    /// The hosts, subscriptions and Machines that it holds up. `object` may be one of them.
    pub holds: Vec<ObjectRef>,
    /// Hosts that were not asked about, and that a remedy would release as well.
    pub other_hosts: Vec<ObjectRef>,
    pub steps: Vec<Step>,
}

impl Cause {
    pub fn new(code: Code, stage: Stage, object: ObjectRef, message: impl Into<String>) -> Self {
        let (evidence, since, holds, other_hosts, steps) = Default::default();
        let message = message.into();
        Self {
            code,
            severity: Severity::Error,
            stage,
            object,
            message,
            evidence,
            since,
            holds,
            other_hosts,
            steps,
        }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn error_if(self, is_blocking: bool) -> Self {
        self.severity(if is_blocking { Severity::Error } else { Severity::Warning })
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn fact(self, fact: impl Into<Fact>) -> Self {
        self.facts([fact.into()])
    }

    pub fn facts(mut self, facts: impl IntoIterator<Item = impl Into<Fact>>) -> Self {
        self.evidence.extend(facts.into_iter().map(Into::into));
        self
    }

    pub fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub fn next(self, summary: impl Into<String>) -> Self {
        self.step(Step::new(summary))
    }

    /// Takes in another sighting of the same cause. Its own words and steps stay.
    pub fn merge(&mut self, other: Self) {
        self.severity = self.severity.min(other.severity);
        self.since = self.since.into_iter().chain(other.since).min();
        self.evidence.extend(other.evidence);
        self.holds.extend(other.holds);
        for (own, step) in self.steps.iter_mut().zip(other.steps) {
            own.least_risk = own.least_risk.max(step.least_risk);
        }
    }
}

/// The causes of one subject, in which a second sighting adds to the first.
#[derive(Default)]
pub struct Causes(pub Vec<Cause>);

impl Causes {
    /// Keeps causes with the same code apart if their objects differ.
    pub fn add(&mut self, cause: Cause) {
        match self
            .0
            .iter_mut()
            .find(|known| known.code == cause.code && known.object == cause.object)
        {
            Some(known) => known.merge(cause),
            None => self.0.push(cause),
        }
    }

    /// For evidence that cannot tell which object is at fault, if an earlier cause can.
    pub fn support(&mut self, cause: Cause) {
        match self.0.iter_mut().find(|known| known.code == cause.code) {
            Some(known) => known.merge(cause),
            None => self.0.push(cause),
        }
    }

    pub fn has(&self, code: Code) -> bool {
        self.0.iter().any(|cause| cause.code == code)
    }

    pub fn first_error(&self) -> Option<&Cause> {
        self.0.iter().filter(|cause| cause.is_error()).min_by_key(|cause| cause.stage)
    }
}

/// What to do about a cause. Its risk is the worse of its own, and of what it would release.
pub struct Step {
    pub summary: String,
    pub least_risk: Risk,
    pub commands: Vec<String>,
    pub notes: Vec<Note>,
    pub action: Option<Action>,
    /// What it changes of the operator's or Ironic's installation, which OpenShift generates.
    pub edits: Option<Installed>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Installed {
    WatchedNamespaces,
    ProvisioningLimit,
    ProvisioningAddress,
    /// Any other part of the Deployments and Services.
    Other,
}

impl Step {
    /// A blocked host's status is stale, so whatever unblocks it can end in a change of power.
    pub fn new(summary: impl Into<String>) -> Self {
        let (commands, notes, action, edits) = Default::default();
        Self {
            summary: summary.into(),
            least_risk: Risk::Disruptive,
            commands,
            notes,
            action,
            edits,
        }
    }

    pub fn risk(self, least_risk: Risk) -> Self {
        Self { least_risk, ..self }
    }

    pub fn editing(self, part: Installed) -> Self {
        Self { edits: Some(part), ..self }
    }

    pub fn command(mut self, command: String) -> Self {
        self.commands.push(command);
        self
    }

    pub fn notes(self, notes: impl IntoIterator<Item = impl Into<Note>>) -> Self {
        notes.into_iter().fold(self, Self::note)
    }

    pub fn note(mut self, note: impl Into<Note>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn with_action(self, action: Action) -> Self {
        let command = action.command.clone();
        Self { action: Some(action), ..self }.command(command)
    }
}
