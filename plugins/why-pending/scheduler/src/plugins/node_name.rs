//! NodeName: a pod that names its node goes nowhere else.

use super::{Cluster, Prepared, Reason, filter_if};
use crate::objects::Pod;

pub(super) fn prepare<'a>(pod: &'a Pod, _: &'a Cluster<'a>) -> Prepared<'a> {
    filter_if(pod.is_bound(), |node| {
        (*node.info.name() != pod.node).then(|| Reason::OtherNodeName(pod.node.clone()))
    })
}
