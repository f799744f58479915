//! Simulations take short cuts: an index of the snapshot that edits correct, and a quick test of
//! room. On the clusters of the corpus, they must end where the long way does.

use std::sync::LazyLock;
use std::{fs, slice};

use anyhow::Result;
use regex::Regex;
use unstuck_core::progress::NoProgress;
use unstuck_harness::oracle;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Cluster, Decision, Placement, Release, SchedulingCycle};
use unstuck_why_pending::kinds;

fn decision(pod: &Pod, cluster: &Cluster) -> String {
    let cycle = SchedulingCycle::new(pod, cluster);
    let decision = cycle.decide();
    match (&decision, cycle.placement()) {
        (Decision::Fits(nodes), Placement::Fits(quick)) => assert_eq!(*nodes, quick),
        (Decision::Preempts { preemption, .. }, Placement::Preempts(quick)) => {
            assert_eq!(format!("{preemption:?}"), format!("{quick:?}"));
        }
        (
            Decision::Gated | Decision::Unschedulable(_) | Decision::Undecided(_),
            Placement::None,
        ) => {}
        _ => panic!("the quick way disagrees with {decision:?}"),
    }
    // Where several pods conflict with it or hold its claim, any may be named.
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(other|holder): Pod\([^)]*\)|Repelled \{[^}]*\}").expect("a valid pattern")
    });
    OTHER.replace_all(&format!("{decision:?}"), "other").into()
}

#[test]
fn an_edited_cluster_decides_as_one_that_was_read_so() -> Result<()> {
    let file = tempfile::NamedTempFile::with_suffix(".json")?;
    let read = |dump: String| -> Result<_> {
        fs::write(&file, dump)?;
        Ok(unstuck_dump::read(
            slice::from_ref(&file.path().into()),
            &kinds::ALL,
            true,
            &NoProgress,
        )?)
    };
    for mut case in oracle::load(oracle::corpus())?.into_iter().step_by(3) {
        let whole = read(case.dump())?;
        let target = whole.get::<Pod>(&oracle::NAMESPACE.into(), &oracle::TARGET.into());
        let (Some(target), Some(node)) = (target, whole.all::<Node>().next()) else { continue };
        let name = &node.metadata.name;
        if let Some(items) = case.cluster["items"].as_array_mut() {
            items
                .retain(|item| item["kind"] != "Node" || item["metadata"]["name"] != name.as_str());
        }
        let part = read(case.dump())?;
        let [whole_cluster, part_cluster] =
            [&whole, &part].map(|it| Cluster::new(it, Release::DEFAULT.features(), |_, _| None));

        // The first decision leaves the tallies that the edits then have to keep up to date.
        let mut grown = part_cluster.clone();
        decision(target, &grown);
        grown.put_node(Node::clone(node));
        let is_there =
            |pod: &Pod| name == if pod.is_bound() { &pod.node } else { &pod.nominated_node };
        whole.all::<Pod>().filter(|pod| is_there(pod)).for_each(|pod| grown.add_pod(pod.clone()));
        assert_eq!(decision(target, &grown), decision(target, &whole_cluster), "{}", case.name);

        let gone = || whole.all::<Pod>().filter(|pod| pod.is_bound()).step_by(2);
        let counted_anew = whole_cluster.limited_to(usize::MAX).without(gone());
        assert_eq!(
            decision(target, &whole_cluster.without(gone())),
            decision(target, &counted_anew),
            "{}",
            case.name
        );
    }
    Ok(())
}
