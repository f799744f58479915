//! The finding codes. The manual's table and the JSON Schema are generated from this list.

unstuck_core::codes! {
    "Before a rebalance" {
        NoClusterFits = "no-cluster-fits": "It would be removed from every cluster. Always refused if that is certain, and otherwise unless `--force`",
        NoPolicy = "no-policy": "It has no policy of its own, or follows another workload. Always refused",
        AvailabilityLow = "availability-low": "Too little would stay up. Refused unless `--force`",
        AvailabilityUnknown = "availability-unknown": "How much would stay up cannot be checked. Refused unless `--force`",
        SchedulerIgnores = "scheduler-ignores": "Scheduling is suspended, or is another scheduler's. Refused unless `--force`",
        TriggerPending = "trigger-pending": "An earlier trigger has not been used up. Refused unless `--force`",
        TooLittleRoom = "too-little-room": "The scheduler would fail, or leave pods Pending. Refused unless `--force` if it is certain to fail",
        DispatchSuspended = "dispatch-suspended": "Nothing is applied on some target. Refused unless `--force` if replicas would vanish",
        ClusterNotReady = "cluster-not-ready": "It would have replicas on a cluster that is not ready. Refused unless `--force` if it gains any",
        ClusterTainted = "cluster-tainted": "It would gain replicas on a cluster that is cordoned or has a NoExecute taint. Refused unless `--force`",
        EvictionUnderWay = "eviction-under-way": "A warning: it is being evicted from a cluster",
        BindingUnsettled = "binding-unsettled": "A warning: its scheduling is failing, or has yet to see a change",
        StateLeftBehind = "state-left-behind": "A warning: its data does not move with it",
        CopiesLeftBehind = "copies-left-behind": "A warning: an unmanaged copy stays",
        NoWayBack = "no-way-back": "A warning: before v1.19 it returns to its first affinity group only with `--failback`",
    }
    "From `explain`, `status` and `--without-cluster`" {
        Unscheduled = "unscheduled": "It is on no cluster, or its scheduling is failing",
        Unhealthy = "unhealthy": "One of its clusters is not ready, cannot apply it, or reports it as unhealthy",
        Placed = "placed": "Information: why it is where it is",
        Stranded = "stranded": "The other clusters would not take it. A warning if that depends on the release",
    }
    "During and after one" {
        BindingNotFound = "binding-not-found": "The workload has no binding",
        RescheduleFailed = "reschedule-failed": "The scheduler failed, and gave this reason",
        NoController = "no-controller": "None answered within 8 seconds. A run then deletes its rebalancer",
        RebalancerRetrying = "rebalancer-retrying": "The controller cannot set a trigger",
        RebalancerLeft = "rebalancer-left": "`cancel` left someone else's rebalancer, which can still fire",
        ClockSkew = "clock-skew": "A warning: the scheduler's clock is behind",
        PredictionMissed = "prediction-missed": "A warning: it was placed otherwise than predicted",
        FailbackUnfinished = "failback-unfinished": "A warning: a run pointed it at its first affinity group, and ended before the trigger",
        TtlExpired =  "ttl-expired": "A warning: a rebalancer is overdue",
        TtlNotArmed = "ttl-not-armed": "A warning: a run ended before it could arm the TTL",
    }
}
