//! What a fleet costs the API server.

use anyhow::Result;
use unstuck_harness::wait_for;

use super::stage::{Stage, is_by_plugin, results};

#[test]
fn the_requests_of_a_plan_grow_with_pages_and_not_with_workloads() -> Result<()> {
    let stage = Stage::new()?;
    let (scene, mut workloads, mut requests) = (stage.scene("shop")?, 0, 0);
    for (total, pages) in [(1, 1), (20, 1), (50, 3)] {
        (workloads..total).try_for_each(|index| scene.add(&format!("web-{index}")))?;
        workloads = total;
        assert_eq!(results(&scene.report("plan -A --chunk-size 20", 0)).len(), total);
        // One list each of the Clusters, the rebalancers and the cluster-scoped bindings.
        requests += pages + 3;
        let recorded = wait_for("the server's record", || {
            let count = stage.requests("rebalance")?.iter().filter(|one| is_by_plugin(one)).count();
            Ok((count >= requests).then_some(count))
        })?;
        assert_eq!(recorded, requests);
    }
    Ok(())
}
