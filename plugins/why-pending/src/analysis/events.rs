//! Finds the Events about an object.

use std::cmp::Reverse;

use itertools::Itertools;
use unstuck_core::objects::Handle;
use unstuck_core::snapshot::Request;

use super::Context;
use super::owners::same_uid;
use crate::kinds::Event;

/// The newest first.
pub fn about<'s>(object: &Handle, context: &Context<'s>) -> Vec<&'s Event> {
    context.inputs.request(&Request::list::<Event>(Some(&object.namespace)));
    let about = context.snapshot.in_namespace::<Event>(&object.namespace).filter(|event| {
        let subject = &event.involved_object;
        subject.name == object.name
            && subject.kind == object.kind.name
            && same_uid(&subject.uid, &object.uid)
    });
    about.map(AsRef::as_ref).sorted_by_key(|event| Reverse(event.last_seen())).collect()
}
