//! How much of a device's capacities a request consumes.

use unstuck_core::objects::ResourceList;
use unstuck_core::quantity::Quantity;

use crate::objects::{Device, DeviceCapacity, RequestPolicy, ValidRange};

/// An amount for each capacity of the device. `None` if even an unused device could not serve.
pub(super) fn consumption(requests: &ResourceList, device: &Device) -> Option<ResourceList> {
    if !requests.iter().all(|(name, _)| device.capacity.iter().any(|(own, _)| own == name)) {
        return None;
    }
    let mut all = ResourceList::default();
    for (name, DeviceCapacity { value, request_policy }) in &device.capacity {
        let amount = match (requests.get(name), request_policy) {
            (None, policy) => policy.as_ref().and_then(|it| it.default).unwrap_or(*value),
            (Some(requested), None) => requested,
            (Some(requested), Some(policy)) => rounded_up(requested, policy)?,
        };
        all.set(name, Some(amount).filter(|amount| amount <= value)?);
    }
    Some(all)
}

/// Whether the device has room for `used` in all.
pub(super) fn holds(device: &Device, used: &ResourceList) -> bool {
    device.capacity.iter().all(|(name, it)| used.get(name).unwrap_or_default() <= it.value)
}

/// The least amount that the policy allows and that covers the request.
fn rounded_up(requested: Quantity, policy: &RequestPolicy) -> Option<Quantity> {
    let Some(ValidRange { min, max, step }) = policy.valid_range else {
        let mut values = policy.valid_values.iter().copied();
        return values
            .find(|it| requested <= *it)
            .or(policy.valid_values.is_empty().then_some(requested));
    };
    let amount = match step.map(Quantity::units).filter(|step| *step > 0) {
        Some(step) if requested > min => {
            let above = requested.units().abs_diff(min.units());
            let whole_steps = above.checked_next_multiple_of(step.cast_unsigned())?;
            Quantity::from_units(min.units().checked_add_unsigned(whole_steps)?)
        }
        _ => requested.max(min),
    };
    max.is_none_or(|max| amount <= max).then_some(amount)
}
