//! The part of a device that a selector can read. Devices that differ only in the rest, such as in their
//! UUID, get one evaluation between them.

use unstuck_core::Name;
use unstuck_core::quantity::Quantity;

use crate::objects::{Attribute, Device};

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Inputs<'d> {
    driver: &'d str,
    is_shared: Option<bool>,
    attributes: Vec<&'d (Name, Attribute)>,
    capacity: Vec<(&'d Name, Quantity)>,
}

impl<'d> Inputs<'d> {
    /// `expression` has to pass [`names_all_that_it_reads`].
    pub fn of(device: &'d Device, driver: &'d str, expression: &str) -> Self {
        let is_read = |name: &Name| expression.contains(name.rsplit('/').next().unwrap_or(name));
        let capacity = device.capacity.iter().filter(|(name, _)| is_read(name));
        Self {
            driver,
            is_shared: device.allow_multiple_allocations,
            attributes: device.attributes.iter().filter(|(name, _)| is_read(name)).collect(),
            capacity: capacity.map(|(name, it)| (name, it.value)).collect(),
        }
    }
}

/// Whether each use of `device` is as in `device.driver` or `device.attributes['domain'].name`.
pub(super) fn names_all_that_it_reads(expression: &str) -> bool {
    let is_plain = |rest: &str| {
        let map = rest.strip_prefix(".attributes[").or(rest.strip_prefix(".capacity["))?;
        let (domain, field) = map.split_once("].")?;
        let after = field.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let is_field = after.len() < field.len() && !after.trim_start().starts_with(['(', '/']);
        (is_field && !domain.contains([']', '['])).then_some(())
    };
    expression
        .split("device")
        .skip(1)
        .all(|rest| rest.starts_with(".driver") || is_plain(rest).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_that_takes_a_whole_map_reads_more_than_it_names() {
        assert!(names_all_that_it_reads(
            "device.driver == 'd' && device.capacity['d'].memory.sign() > 0"
        ));
        for whole in [
            "device.attributes['d'].size() > 2",
            "device.attributes['d'].exists (it, it.startsWith('u'))",
            "device.attributes['d']['uu' + 'id'] == 'x' && [1].size() > 0",
            "cel.bind(all, device.attributes, size(all) > 0)",
        ] {
            assert!(!names_all_that_it_reads(whole), "{whole}");
        }
    }
}
