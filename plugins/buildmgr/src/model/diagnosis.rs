//! Why a step's Job cannot start, or has failed.

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Request;
use unstuck_core::{Name, redact};

use super::job::Progress;
use super::view::NamespaceView;
use crate::kinds::{Event, Job, Node, Phase, Pod, Subject};

/// A pod's name is at most this much of its Job's name and a dash, and then [`SUFFIX`] characters.
const PREFIX: usize = 58;
const SUFFIX: usize = 5;
const PULL_FAILURES: [&str; 5] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "RegistryUnavailable",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    CannotStart,
    /// Its pod was deleted or evicted.
    Interrupted,
    /// The step itself.
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub cause: Cause,
    /// A clause about the step.
    pub why: String,
    pub evidence: Vec<String>,
    /// The pod that is held up, if there is one.
    pub pod: Option<Name>,
}

impl Diagnosis {
    pub fn new(cause: Cause, why: &str) -> Self {
        Self { cause, why: why.trim_end_matches('.').into(), evidence: Vec::new(), pod: None }
    }

    pub fn deleted() -> Self {
        Self::new(Cause::Interrupted, "its pod was deleted, and no attempt is left")
    }

    pub fn cleaned_up() -> Self {
        Self::new(Cause::Failed, "its Job failed, and was cleaned up")
    }

    /// What an obstacle comes to once the Job's deadline has passed, and its pod is gone.
    pub fn timed_out(self) -> Self {
        Self { why: format!("{}; it ran out of time", self.why), pod: None, ..self }
    }
}

impl Job {
    /// The pod of the attempt that is under way.
    pub fn active_pod<'s>(&self, view: NamespaceView<'s>) -> Option<&'s Pod> {
        view.pods_of(self).pop().filter(|pod| !pod.is_finished())
    }

    /// What [`Self::diagnose`] has to see, once the pods have been read.
    pub fn needs(&self, view: NamespaceView) -> Vec<Request> {
        match (self.progress(), self.active_pod(view)) {
            (Progress::Running, None) => vec![Event::about(view.namespace, self.name())],
            (Progress::Running, Some(pod)) => {
                let node = pod.node().map(|node| Request::named::<Node>(None, node));
                let events = is_starting(pod).then(|| Event::about(view.namespace, pod.name()));
                node.into_iter().chain(events).collect()
            }
            (Progress::Failed(_), _) if self.has_lost_pod(view) => {
                vec![Event::of_kind(view.namespace, Pod::KIND)]
            }
            _ => Vec::new(),
        }
    }

    /// What could hide an obstacle. A pod that is ready has none.
    pub fn gap(&self, view: NamespaceView) -> Option<Unchecked> {
        let is_ready = |pod: &Pod| pod.condition("Ready").is_some_and(|it| it.is_true());
        if self.progress() != Progress::Running || self.active_pod(view).is_some_and(is_ready) {
            return None;
        }
        let pods = super::view::pods_of_jobs(view.namespace, [self.name()]);
        let pods = pods.filter(|_| !view.snapshot.covers(Pod::KIND, Some(view.namespace)));
        let mut requests = pods.into_iter().chain(self.needs(view));
        let refused = requests.find(|request| view.snapshot.refused(request))?;
        Some(view.snapshot.gap(&refused)?.with_consequence("a step may be unable to start"))
    }

    /// `None` for a Job that is at work, has succeeded or was stopped.
    pub fn diagnose(&self, view: NamespaceView) -> Option<Diagnosis> {
        match (self.progress(), self.active_pod(view)) {
            (Progress::Running, Some(pod)) => {
                Some(Diagnosis { pod: Some(pod.name().clone()), ..obstacle(pod, view)? })
            }
            (Progress::Running, None) => self.refusal(view),
            (Progress::Failed(why), _) => Some(self.failure(&why, view)),
            _ => None,
        }
    }

    /// The server refuses its pod, as for a quota.
    fn refusal(&self, view: NamespaceView) -> Option<Diagnosis> {
        let newest_pod = view.pods_of(self).last().and_then(|pod| pod.metadata.created);
        let event = events_of(&self.metadata.uid, view).pop()?;
        (event.reason == "FailedCreate" && event.time() > newest_pod).then(|| {
            let why = format!("its pod cannot be created: {}", event.message.quote());
            Diagnosis::new(Cause::CannotStart, &why)
        })
    }

    fn has_lost_pod(&self, view: NamespaceView) -> bool {
        let kept = view.pods_of(self).iter().filter(|pod| !pod.metadata.is_terminating()).count();
        (kept as u64) < self.json["status"]["failed"].as_u64().unwrap_or(0).max(1)
    }

    /// A pod can also be cleaned up after it has failed, so its absence alone proves nothing.
    fn failure(&self, why: &str, view: NamespaceView) -> Diagnosis {
        let has_lost_pod = self.has_lost_pod(view);
        let events = if has_lost_pod { self.events_of_last_pod(view) } else { Vec::new() };
        let has = |reason: &str| events.iter().any(|event| event.reason == reason);
        if self.ran_out_of_time() {
            let warning = first_of_last_warning(&events).filter(|_| !has("Started"));
            return match warning.filter(|_| !has("Killing")) {
                Some(warning) => from_warning(warning).timed_out(),
                None => Diagnosis::new(Cause::Failed, why),
            };
        }
        let last = view.pods_of(self).pop().filter(|_| !has_lost_pod);
        match last.and_then(|pod| pod.condition("DisruptionTarget")).filter(|it| it.is_true()) {
            Some(eviction) => {
                let why = format!("its pod was evicted: {}", redact::text(&eviction.message));
                Diagnosis::new(Cause::Interrupted, &why)
            }
            None if has("Killing") => Diagnosis::deleted(),
            None if has_lost_pod && events.is_empty() => {
                Diagnosis::new(Cause::Failed, "every attempt failed or had its pod deleted")
            }
            None => Diagnosis::new(Cause::Failed, why),
        }
    }

    /// By the name, which is all that is left of a pod that is gone.
    pub fn is_pod(&self, subject: &Subject) -> bool {
        let prefix: String = format!("{}-", self.name()).chars().take(PREFIX).collect();
        subject.kind == Pod::KIND.name
            && subject.name.strip_prefix(&prefix).is_some_and(|rest| rest.len() == SUFFIX)
    }

    fn events_of_last_pod<'s>(&self, view: NamespaceView<'s>) -> Vec<&'s Event> {
        let is_own = |event: &&Event| self.is_pod(&event.involved_object);
        let by_pod =
            view.all::<Event>().filter(is_own).into_group_map_by(|it| &it.involved_object.uid);
        let firsts = by_pod
            .into_iter()
            .filter_map(|(uid, own)| Some((own.iter().map(|it| it.metadata.created).min()?, uid)));
        let last = firsts.filter(|(first, _)| *first >= self.metadata.created).max();
        last.map_or(Vec::new(), |(_, uid)| events_of(uid, view))
    }
}

/// The oldest first.
fn events_of<'s>(uid: &Name, view: NamespaceView<'s>) -> Vec<&'s Event> {
    let own = view.all::<Event>().filter(|event| event.involved_object.uid == *uid);
    own.sorted_by_key(|event| event.time()).collect()
}

/// The kubelet gives the cause first, and then a short form of it under the same reason.
fn first_of_last_warning<'s>(events: &[&'s Event]) -> Option<&'s Event> {
    let last = events.iter().rfind(|event| event.is_warning())?;
    let alike = events.iter().copied().filter(|event| event.reason == last.reason);
    alike.min_by_key(|event| &event.metadata.name)
}

fn from_warning(event: &Event) -> Diagnosis {
    let message = event.message.quote();
    let what = match event.reason.as_str() {
        "FailedScheduling" => return unschedulable(&message),
        "FailedMount" | "FailedAttachVolume" => "a volume cannot be mounted",
        "Failed" if message.starts_with("Failed to pull") => return unpulled(message),
        _ => "its container cannot be created",
    };
    Diagnosis::new(Cause::CannotStart, &format!("{what}: {message}"))
}

/// The message changes with each try, and would make every look news.
fn unpulled(message: String) -> Diagnosis {
    let diagnosis = Diagnosis::new(Cause::CannotStart, "its image cannot be pulled");
    Diagnosis { evidence: vec![message], ..diagnosis }
}

/// The scheduler's reasons are its first sentence. The rest is about claims and preemption.
fn unschedulable(message: &str) -> Diagnosis {
    let reasons = message.split(". ").next().unwrap_or_default();
    let why = format!("its pod cannot be scheduled: {reasons}");
    Diagnosis::new(Cause::CannotStart, why.trim_end_matches(": "))
}

/// Whether only its Events can say what holds it up.
fn is_starting(pod: &Pod) -> bool {
    pod.phase() == Phase::Pending
        && pod.waiting().is_some_and(|it| it.reason == "ContainerCreating")
}

fn obstacle(pod: &Pod, view: NamespaceView) -> Option<Diagnosis> {
    let quoting = |what: &str, message: &str| {
        let why = [what, &redact::text(message)].iter().filter(|it| !it.is_empty()).join(": ");
        Some(Diagnosis::new(Cause::CannotStart, &why))
    };
    if let Some(node) = pod.node()
        && let Some(ready) = view.snapshot.named::<Node>(node).and_then(|it| it.unreadiness())
    {
        let state = if ready.status == "False" { "not ready" } else { "down" };
        return quoting(&format!("its node {node} is {state}"), &ready.message);
    }
    if pod.metadata.is_terminating() {
        return None;
    }
    if let Some(scheduled) = pod.condition("PodScheduled").filter(|it| !it.is_true()) {
        return Some(unschedulable(&redact::text(&scheduled.message)));
    }
    if is_starting(pod) {
        let events = events_of(&pod.metadata.uid, view);
        events.last().filter(|event| event.is_warning())?;
        return first_of_last_warning(&events).map(from_warning);
    }
    let waiting = pod.waiting().filter(|it| it.reason != "PodInitializing")?;
    if PULL_FAILURES.contains(&waiting.reason.as_str()) {
        return Some(unpulled(format!("{}: {}", waiting.reason, redact::text(&waiting.message))));
    }
    quoting(&format!("its container waits with {}", waiting.reason), &waiting.message)
}
