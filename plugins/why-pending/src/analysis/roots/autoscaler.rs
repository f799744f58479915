//! What cluster-autoscaler or Karpenter has said about a pod.

use unstuck_core::objects::{Handle, Object};
use unstuck_scheduler::objects::Pod;

use crate::{
    analysis::{Lookout, events},
    kinds::Event,
};

/// By default cluster-autoscaler adds no node for a pod below this priority.
pub const LOWEST_SERVED: i32 = -10;

fn speaker(event: &Event) -> Option<&'static str> {
    match event.reason.as_str() {
        "TriggeredScaleUp" | "NotTriggerScaleUp" | "FailedScaleUp" => Some("cluster-autoscaler"),
        // Karpenter shares its reason with the scheduler.
        "Nominated" | "FailedScheduling" if event.reporter().contains("karpenter") => {
            Some("Karpenter")
        }
        _ => None,
    }
}

fn latest<'s>(pod: &Pod, lookout: &Lookout<'s>) -> Option<(&'static str, &'s Event)> {
    let events = events::about(&Handle::new(Pod::KIND, &pod.metadata), lookout);
    events.into_iter().find_map(|event| Some((speaker(event)?, event)))
}

pub fn said(pod: &Pod, lookout: &Lookout) -> Option<String> {
    let (speaker, event) = latest(pod, lookout)?;
    Some(format!("{speaker} said of {pod} ({}): {}", event.reason, event.message.quote()))
}

pub fn is_adding_node(pod: &Pod, lookout: &Lookout) -> bool {
    latest(pod, lookout).is_some_and(|(_, event)| {
        event.message.mark_used();
        matches!(event.reason.as_str(), "TriggeredScaleUp" | "Nominated")
    })
}

/// The autoscaler whose last word was that it cannot or will not add a node for the pod.
pub fn refusing(pod: &Pod, lookout: &Lookout) -> Option<&'static str> {
    latest(pod, lookout).filter(|_| !is_adding_node(pod, lookout)).map(|(speaker, _)| speaker)
}
