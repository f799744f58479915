//! How a pass can end.

use std::fmt;

use crate::kinds::Placement;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Placed(Placement),
    /// With the scheduler's message. It empties the placement.
    NoClusterFit(String),
    /// The placement stays, and so does the trigger.
    Fails(Failure),
    Unpredictable(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// With how many pass, which is below `minGroups`.
    TooFewRegions(usize),
    TooFewClusters(usize),
    /// No allowed number of regions has the clusters that are asked for.
    NoSetOfRegions,
    /// There are constraints, and none is by cluster or by region.
    UnsupportedSpread,
    /// As many clusters as `maxGroups` allows lack the room.
    SelectedLackRoom(usize),
    NoneSelected,
    TooLittleRoom {
        room: u64,
        is_fresh: bool,
    },
    /// A group and its overflow groups together lack the room.
    OverflowIsFull,
}

/// As the scheduler words it.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let too_few =
            |what| format!("the number of feasible {what} is less than spreadConstraint.MinGroups");
        let (select, assign) = ("select clusters", "assign replicas");
        let (step, why) = match self {
            Self::TooFewRegions(_) => (select, too_few("region")),
            Self::TooFewClusters(_) => (select, too_few("clusters")),
            Self::NoSetOfRegions => (
                select,
                "the number of clusters is less than the cluster spreadConstraint.MinGroups".into(),
            ),
            Self::UnsupportedSpread => {
                (select, "just support cluster and region spread constraint".into())
            }
            Self::SelectedLackRoom(count) => {
                (select, format!("no enough resource when selecting {count} clusters"))
            }
            Self::NoneSelected => (assign, "no clusters available to schedule".into()),
            Self::TooLittleRoom { room, is_fresh } => {
                let scale = if *is_fresh { "do fresh scale" } else { "scale up" };
                (
                    assign,
                    format!(
                        "failed to {scale}: Clusters available replicas {room} are not enough to schedule."
                    ),
                )
            }
            Self::OverflowIsFull => {
                (assign, "Clusters available replicas are not enough to schedule.".into())
            }
        };
        write!(f, "failed to {step}: {why}")
    }
}
