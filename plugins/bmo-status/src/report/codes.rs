//! The finding codes. The manual's table and the JSON Schema are generated from this list.

unstuck_core::codes! {
    "The operator" {
        OperatorDown = "operator-down": "There is none, it does not run, or it does no work",
        OperatorStarting = "operator-starting": "Information: it is still starting",
        NamespaceNotWatched = "namespace-not-watched": "It does not watch the host's namespace",
        CrdsOutdated = "crds-outdated": "The CRDs are older than the operator",
        OperatorLoginOutdated = "operator-login-outdated": "Information: its login changed after it started",
        ClusterOperatorDegraded = "cluster-operator-degraded": "On OpenShift, the `baremetal` ClusterOperator is degraded, disabled or not available",
        NoCapacity = "no-capacity": "All its provisioning slots are taken",
    }
    "Ironic" {
        IronicUnreachable = "ironic-unreachable": "It is down, or the operator cannot reach it",
        IronicStarting = "ironic-starting": "Information: it is still starting",
        IronicDegraded = "ironic-degraded": "A warning: its API is up, and its workload is not Ready",
        IronicTlsFailed = "ironic-tls-failed": "The TLS handshake fails",
        IronicTooOld = "ironic-too-old": "Its API is older than the operator accepts",
        IronicUnauthorized = "ironic-unauthorized": "It rejects the operator's login",
        IronicCredentialsMismatch = "ironic-credentials-mismatch": "A warning: it may reject the login after its next restart",
        IronicServerError = "ironic-server-error": "It answers with a server error",
        IronicNoDrivers = "ironic-no-drivers": "No conductor is running",
        ProvisionerNotReady = "provisioner-not-ready": "The operator finds it not ready, and the reason could not be checked",
        IronicNodeError = "ironic-node-error": "Its last operation on the host's node failed, with or without a reason",
        IronicNodeLocked = "ironic-node-locked": "A conductor has held the lock of the node for too long",
        IronicNodeFault = "ironic-node-fault": "It has taken the node out of service",
        IronicNodeMaintenance = "ironic-node-maintenance": "A warning: somebody put the node into maintenance",
        IronicNodeOrphaned = "ironic-node-orphaned": "A node whose host is gone has the MAC address",
    }
    "The BMC" {
        BmcDetailsMissing = "bmc-details-missing": "The host lacks the BMC's address or Secret name",
        BmcSecretMissing = "bmc-secret-missing": "The Secret does not exist",
        BmcSecretIncomplete = "bmc-secret-incomplete": "The Secret lacks a username or a password",
        BmcSecretShared = "bmc-secret-shared": "Another host controls the Secret",
        BmcAddressInvalid = "bmc-address-invalid": "The address cannot be used",
        BmcUnreachable = "bmc-unreachable": "Ironic cannot reach it",
        BmcUnauthorized = "bmc-unauthorized": "It rejects the login",
        BmcCertificateUntrusted = "bmc-certificate-untrusted": "Ironic does not trust its certificate",
    }
    "Booting and firmware" {
        BootMacMissing = "boot-mac-missing": "The BMC driver needs `spec.bootMACAddress`",
        BootModeUnsupported = "boot-mode-unsupported": "The BMC driver cannot do secure boot",
        MacConflict = "mac-conflict": "Another host has the MAC address",
        MacConflictFalse = "mac-conflict-false": "An old operator takes an empty MAC address for a conflict",
        RamdiskSilent = "ramdisk-silent": "The ramdisk does not call back",
        PreprovisioningImageNotReady = "preprovisioning-image-not-ready": "The ramdisk's image cannot be booted",
        FirmwareInvalid = "firmware-invalid": "A firmware change is not valid",
        FirmwareNotObserved = "firmware-not-observed": "The operator has not taken in a firmware change",
        FirmwareChangeWaiting = "firmware-change-waiting": "Information: a firmware change waits for a reboot",
    }
    "Installing" {
        HostOffline = "host-offline": "`spec.online` is false",
        DataSecretMissing = "data-secret-missing": "A Secret with user data, network data or metadata does not exist",
        DataSecretUnusable = "data-secret-unusable": "Such a Secret lacks its key, or is in another namespace",
        ImageChecksumMissing = "image-checksum-missing": "The image has no checksum",
        ImageUnusable = "image-unusable": "The image cannot be fetched or verified",
        RootDeviceNotFound = "root-device-not-found": "No disk matches the root device hints",
        ProvisioningRetriesExhausted = "provisioning-retries-exhausted": "The operator has given up",
        CleaningFailed = "cleaning-failed": "The cleaning of the disks keeps failing",
        DataImageFailed = "data-image-failed": "A DataImage cannot be attached",
    }
    "Holds and deletion" {
        HostPaused = "host-paused": "It has the paused annotation",
        StatusLost = "status-lost": "It looks provisioned, and has no status",
        HostHeldOff = "host-held-off": "A reboot annotation holds it powered off",
        DetachWaiting = "detach-waiting": "A warning: its detached annotation does not act in this state",
        HostMarkedUnhealthy = "host-marked-unhealthy": "Information: Cluster API gives it to no Machine",
        DeletionDelayed = "deletion-delayed": "Its detached annotation delays its deletion",
        DeletionBlocked = "deletion-blocked": "Another cause, or a finalizer, holds up its deletion",
        FinalizerLeft = "finalizer-left": "A Secret keeps the operator's finalizer after its hosts have gone",
    }
    "Waiting" {
        RetryBackoff = "retry-backoff": "A warning: the next try waits for a backoff",
        FailureLoop = "failure-loop": "It is trying again after a failure",
        StatusOutdated = "status-outdated": "Information: the cause of the error in its status is gone",
        PowerStateDiffers = "power-state-differs": "Its power stays other than `spec.online` asks",
        HostStalled = "host-stalled": "It is not where its spec wants it, is not getting there, and no cause was found",
        ReconcileFailing = "reconcile-failing": "The operator fails on it, and only the log says so",
    }
    "An error whose text is not recognised" {
        RegistrationFailed = "registration-failed": "While registering",
        InspectionFailed = "inspection-failed": "While inspecting",
        PreparationFailed = "preparation-failed": "While applying RAID or firmware settings",
        ProvisioningFailed = "provisioning-failed": "While provisioning or deprovisioning",
        ServicingFailed = "servicing-failed": "While changing the firmware of a host in use",
        PowerFailed = "power-failed": "While switching the power",
        DetachFailed = "detach-failed": "While detaching",
        HostFailed = "host-failed": "Of any other type",
    }
    "Machines" {
        MachinePaused = "machine-paused": "It, its Metal3Machine or its Cluster is paused",
        ClusterNotReady = "cluster-not-ready": "Its Cluster is missing, or has no infrastructure yet",
        BootstrapDataWaiting = "bootstrap-data-waiting": "It has no bootstrap data yet",
        NoAvailableHost = "no-available-host": "No host passes the provider's tests",
        MachineHostMissing = "machine-host-missing": "The host that it was given does not exist, or is no longer its own",
        Metal3DataWaiting = "metal3-data-waiting": "Its Metal3Data is not rendered",
        NodeMissing = "node-missing": "Its host is provisioned, and no Node has joined or its Node is gone",
        CertificateRequestPending = "certificate-request-pending": "On OpenShift, its kubelet waits for the approval of a certificate",
        MachineFailed = "machine-failed": "Its provider has recorded a failure",
        MachineStalled = "machine-stalled": "It gets no Node, or its deletion does not finish, for a cause that has no code of its own",
    }
    "Subscriptions" {
        SubscriptionHostMissing = "subscription-host-missing": "Its host does not exist",
        SubscriptionSecretMissing = "subscription-secret-missing": "The Secret with its HTTP headers does not exist",
        SubscriptionFailed = "subscription-failed": "The operator cannot create or delete it on the BMC",
        SubscriptionStalled = "subscription-stalled": "It has waited for 15 minutes, and no cause was found",
    }
}

impl Code {
    /// Whether it passes by itself, and holds up every host until then.
    pub fn is_starting(self) -> bool {
        matches!(self, Self::OperatorStarting | Self::IronicStarting)
    }

    /// Whether Ironic's node shows it only between one attempt and the next.
    pub fn is_failed_attempt(self) -> bool {
        matches!(self, Self::CleaningFailed | Self::IronicNodeError | Self::RamdiskSilent)
    }

    /// Whether Ironic gives no answer at all.
    pub fn is_ironic_outage(self) -> bool {
        matches!(self, Self::IronicUnreachable | Self::IronicStarting)
    }

    /// Whether it can be seen only while Ironic answers.
    pub fn is_ironic_refusal(self) -> bool {
        use Code::*;
        matches!(
            self,
            IronicUnauthorized
                | IronicNoDrivers
                | IronicServerError
                | IronicTooOld
                | IronicTlsFailed
        )
    }

    /// Whether it is about Ironic as a whole, whichever object it names.
    pub fn is_about_ironic(self) -> bool {
        self.is_ironic_outage()
            || self.is_ironic_refusal()
            || matches!(self, Self::IronicDegraded | Self::IronicCredentialsMismatch)
    }
}
