//! What cluster-autoscaler or Karpenter has said about a pod.

use unstuck_core::objects::{Handle, Object};
use unstuck_scheduler::objects::Pod;

use crate::analysis::{Context, events};
use crate::kinds::Event;

/// By default cluster-autoscaler adds no node for a pod below this priority.
pub const LOWEST_SERVED: i32 = -10;

fn reporter(event: &Event) -> Option<&'static str> {
    match event.reason.as_str() {
        "TriggeredScaleUp" | "NotTriggerScaleUp" | "FailedScaleUp" => Some("cluster-autoscaler"),
        // Karpenter shares its reason with the scheduler.
        "Nominated" | "FailedScheduling" if event.reporter().contains("karpenter") => {
            Some("Karpenter")
        }
        _ => None,
    }
}

fn latest<'s>(pod: &Pod, context: &Context<'s>) -> Option<(&'static str, &'s Event)> {
    let events = events::about(&Handle::new(Pod::KIND, &pod.metadata), context);
    events.into_iter().find_map(|event| Some((reporter(event)?, event)))
}

pub fn last_event(pod: &Pod, context: &Context) -> Option<String> {
    let (reporter, event) = latest(pod, context)?;
    Some(format!("{reporter} said of {pod} ({}): {}", event.reason, event.message.quote()))
}

pub fn is_adding_node(pod: &Pod, context: &Context) -> bool {
    latest(pod, context).is_some_and(|(_, event)| {
        event.message.mark_used();
        matches!(event.reason.as_str(), "TriggeredScaleUp" | "Nominated")
    })
}

/// The autoscaler whose newest Event says that it cannot or will not add a node for the pod.
pub fn refusing(pod: &Pod, context: &Context) -> Option<&'static str> {
    let (reporter, _) = latest(pod, context)?;
    (!is_adding_node(pod, context)).then_some(reporter)
}
