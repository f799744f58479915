//! The finding codes. The manual's table and the JSON Schema are generated from this list.

unstuck_core::codes! {
    "The plan is refused" {
        NameTooLong = "name-too-long": "A Job's name would be over 63 characters",
        NameInvalid = "name-invalid": "A name is no DNS label",
        NameCollision = "name-collision": "A name is taken",
        StepDuplicate = "step-duplicate": "Two steps have one name",
        StepEmpty = "step-empty": "There is no step, or a step has neither a command nor a script",
        StepInvalid = "step-invalid": "Another fault in a step",
        StepUnknown = "step-unknown": "`--rerun` names no step",
        OverrideInvalid = "override-invalid": "A KubeFed override cannot be applied",
        TargetingPruned = "targeting-pruned": "The installed CRD would drop the targeting. A warning where no operator runs the build",
        SchemaMismatch = "schema-mismatch": "The installed CRD would reject the step",
        InstanceUnknown = "instance-unknown": "Neither a Robot nor a flag says which instance a cluster is",
        InstanceChanged = "instance-changed": "The cluster has run the build as another instance",
        ImageUnknown = "image-unknown": "Neither a Robot nor a flag gives the image",
        MemberDuplicate = "member-duplicate": "Two clusters are the same server",
        NamespaceMissing = "namespace-missing": "A cluster lacks the namespace",
        NamespaceNotFederated = "namespace-not-federated": "The host has no FederatedNamespace",
        RobotMissing = "robot-missing": "The operator needs a Robot, and there is none",
        OperatorFaulty = "operator-faulty": "The operator can start a step on the wrong instance. A warning under `--force`",
        OperatorUnknown = "operator-unknown": "What the operator would do cannot be told",
        OwnedByKubefed = "owned-by-kubefed": "KubeFed would revert the change",
        BuildSuperseded = "build-superseded": "The operator runs only a newer build of that Robot",
    }
    "Warnings about a plan" {
        StepRunsNowhere = "step-runs-nowhere": "A step runs on no cluster",
        StepUntargeted = "step-untargeted": "A step names no instance",
        InstanceUnmatched = "instance-unmatched": "A step names an instance that no cluster is",
        ScriptIgnored = "script-ignored": "A step has a command, so its script never runs",
        NoSharedVolume = "no-shared-volume": "The steps share no volume",
        ClusterUnknown = "cluster-unknown": "A cluster is no context, or no KubeFedCluster",
        ClusterLeftOut = "cluster-left-out": "Nothing goes to a cluster, or its BuildManager is left as it is",
        OverrideUnused = "override-unused": "An override is for a cluster that the build is not placed on",
        FlagIgnored = "flag-ignored": "`--member`, `--instance` or `--image` has no effect",
        SupersedesBuild = "supersedes-build": "The operator then stops, or takes up, another build",
        EditNotRun = "edit-not-run": "The operator does not rerun an edited step",
        StepMayStartEarly = "step-may-start-early": "The operator may start a new step before an earlier one has run again",
        OperatorStopped = "operator-stopped": "The operator is scaled to zero",
    }
    "While writing" {
        PlanOutdated = "plan-outdated": "The clusters have changed since the plan was made",
        WriteRefused = "write-refused": "The API server refused a write",
        NotConfirmed = "not-confirmed": "The plan was not confirmed",
        WriteUnconfirmed = "write-unconfirmed": "A write got no reply, so `writes` may lack it. `apply` goes on by what it then sees",
        StillRunning = "still-running": "`apply` ended while a step was running",
        MembersKept = "members-kept": "A `delete` missed a member",
    }
    "How a build stands" {
        StepFailed = "step-failed": "A step's Job has failed",
        BuildStopped = "build-stopped": "The build was stopped",
        BuildIdle = "build-idle": "A step is still to run, and nothing is running",
        PropagationFailed = "propagation-failed": "KubeFed has not brought the build to every cluster",
        StatusWrong = "status-wrong": "The BuildManager's status disagrees with its Jobs",
        StrayJob = "stray-job": "A Job is on a cluster where its step does not belong. `repair` deletes it",
        LeftoverJob = "leftover-job": "A Job is of a step that was removed. `repair` deletes it",
        ScriptsStale = "scripts-stale": "The operator's scripts are out of date. `repair` renews them",
    }
}
