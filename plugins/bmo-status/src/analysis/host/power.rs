//! A server whose power stays other than its spec asks.

use std::time::Duration;

use super::HostContext;
use crate::analysis::cause::Stage;
use crate::analysis::installation::logged;
use crate::fleet::minutes;
use crate::log::Topic;
use crate::report::Code;

/// A soft power-off is given three minutes, and a hard one follows.
const LONGEST_CHANGE: Duration = minutes(5);

pub(super) fn examine(cx: &mut HostContext) {
    let (host, status) = (cx.host, &cx.host.status);
    let is_on = cx.node.and_then(|node| node.is_powered_on()).unwrap_or(status.powered_on);
    // A reboot annotation, and a change of firmware, switch it off on purpose.
    if [is_on, status.powered_on].contains(&host.spec.online)
        || !host.state().is_steady()
        || host.reboot_requests().next().is_some()
        || status.is_servicing()
        || cx.blocker().is_some_and(|cause| cause.code != Code::IronicNodeLocked)
    {
        return;
    }
    let tries = cx.trace(Topic::Power);
    let since = tries.map(|it| it.since).or(status.last_updated.max(host.edited));
    if !cx.fleet.has_lasted(since, LONGEST_CHANGE) && cx.blocker().is_none() {
        return;
    }
    let is_dated = tries.is_some() || host.edited.is_some();
    let (is, wanted) = if is_on { ("on", "off") } else { ("off", "on") };
    let doubt = if is_dated { "" } else { ", unless that was edited just now" };
    let message =
        format!("{} stays powered {is}, although its spec asks for {wanted}{doubt}.", cx.path);
    let step = match cx.blocker() {
        Some(cause) => format!("Clear {}.", cause.code),
        None if is_on && host.spec.disable_power_off => {
            "Its spec.disablePowerOff forbids that. Set spec.online to true, or remove that field."
                .into()
        }
        None => "Check that its BMC can switch the power, and that nothing else switches it back."
            .into(),
    };
    let cause = cx
        .host_cause(Code::PowerStateDiffers, Stage::Power, message)
        .fact(format!("spec.online is {}, and status.poweredOn is {is_on}.", host.spec.online))
        .facts(tries.map(logged))
        .since(since.filter(|_| is_dated));
    cx.causes.add(cause.error_if(is_dated).next(step));
}
