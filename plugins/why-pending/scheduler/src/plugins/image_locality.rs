//! ImageLocality: a node scores for the pod's images that it has, the more so the larger they are.

use super::{Cluster, HIGHEST_SCORE};
use crate::NodeInfo;
use crate::objects::Pod;

/// The sizes that score nothing, and for each image all.
const LEAST: i64 = 23 << 20;
const MOST: i64 = 1000 << 20;

pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let volumes = pod.spec.volumes.images.iter().filter(|_| cluster.features.scores_image_volumes);
    let images = pod.spec.all_containers().map(|container| &container.image).chain(volumes);
    // An image that few nodes have counts for less, or those would get every pod.
    let shares =
        images.map(|it| (*it, cluster.nodes_with(*it) as f64 / cluster.nodes().len() as f64));
    let shares: Vec<_> = shares.collect();
    let most = MOST * shares.len().max(1) as i64;
    let each = nodes.iter().map(|node| {
        let present = shares.iter().filter(|(_, share)| *share > 0.0);
        let sizes = present
            .filter_map(|(image, share)| Some(node.node.images.size_of(*image)? as f64 * share));
        let sum = sizes.fold(0_i64, |sum, size| sum.saturating_add(size as i64));
        HIGHEST_SCORE * (sum.clamp(LEAST, most) - LEAST) / (most - LEAST)
    });
    Some(each.collect())
}
