//! The kubelets, the volume controller and the provisioner of a scene.

use std::cell::{Cell, RefCell};

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{Edit, HOST, item, location, name};
use crate::oracle::staging::terminating;
use crate::{Api, ApiError, kubelet};

const PODS: &str = "/api/v1/pods";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// Long ago, so that a Job's back-off after a failure is over.
const FINISHED: &str = "2026-09-02T00:00:00Z";
/// For how many rounds no pod has to change before one that is slow to stop is gone.
const QUIET_ROUNDS: usize = 3;

pub(super) struct StandIns<'p> {
    api: &'p Api,
    /// The uids of pods that were staged as terminating. Their going could free the subject with no
    /// remedy at all, so each stays until a preemptor waits for its node.
    lingering: Vec<Value>,
    /// Off until the remedy is in place, or claims that were staged half bound would cure themselves.
    pub(super) binds_claims: bool,
    /// Whether a terminating pod keeps its room until the scheduler has dealt with all else.
    pub(super) stops_slowly: bool,
    /// The pods as they were last, and for how many rounds they have been so.
    last: RefCell<(Vec<Value>, usize)>,
    /// In how many rounds pods were started. Those of one round tie in their start time.
    starts: Cell<usize>,
}

impl<'p> StandIns<'p> {
    pub(super) fn new(api: &'p Api) -> Result<Self> {
        let leaving = api.list(PODS)?.into_iter().filter(terminating);
        Ok(Self {
            api,
            binds_claims: false,
            stops_slowly: false,
            last: RefCell::default(),
            starts: Cell::default(),
            lingering: leaving.map(|pod| pod["metadata"]["uid"].clone()).collect(),
        })
    }

    /// Does whatever is due. A write that loses a race is due again next time.
    pub(super) fn tend(&self) -> Result<()> {
        let is_race = |error: &ApiError| matches!(error.status, 404 | 409);
        match self.tend_pods() {
            Err(error) if error.downcast_ref().is_some_and(is_race) => Ok(()),
            outcome => outcome,
        }
    }

    fn tend_pods(&self) -> Result<()> {
        let pods = self.api.list(PODS)?;
        let is_awaited = |pod: &Value| {
            pods.iter().any(|other| {
                other["status"]["nominatedNodeName"] == pod["spec"]["nodeName"]
                    && other["spec"]["preemptionPolicy"] != "Never"
                    && other["spec"]["schedulerName"] == "default-scheduler"
            })
        };
        let mut last = self.last.borrow_mut();
        *last = (pods.clone(), if last.0 == pods { last.1 + 1 } else { 0 });
        let may_stop = !self.stops_slowly || last.1 >= QUIET_ROUNDS;
        let round = self.starts.get();
        let started = format!("2026-09-01T00:{:02}:{:02}Z", round / 60 % 60, round % 60);
        for pod in &pods {
            let uid = &pod["metadata"]["uid"];
            if pod["spec"]["nodeName"].is_null() {
                self.bind_claims(pod)?;
            } else if terminating(pod) {
                if may_stop && (!self.lingering.contains(uid) || is_awaited(pod)) {
                    self.remove(pod)?;
                }
            } else if pod["status"]["phase"] == "Pending"
                && pod["metadata"]["generateName"].is_string()
            {
                self.starts.set(round + 1);
                kubelet::run(self.api, pod, &started, "10.0.0.1")?;
            }
        }
        Ok(())
    }

    /// A Job keeps a finalizer on its pod until it has seen how that ended.
    fn remove(&self, pod: &Value) -> Result<()> {
        if pod["metadata"]["finalizers"].is_array() && pod["status"]["phase"] != "Failed" {
            kubelet::stop(self.api, pod, FINISHED)?;
        }
        let preconditions = json!({"uid": pod["metadata"]["uid"]});
        let options = json!({"gracePeriodSeconds": 0, "preconditions": preconditions});
        self.api.call("DELETE", &location(pod), Some(&options)).map(drop)
    }

    /// Completes the bindings that the scheduler has begun, and provisions where it has asked.
    fn bind_claims(&self, pod: &Value) -> Result<()> {
        if !self.binds_claims || pod["spec"]["volumes"].is_null() {
            return Ok(());
        }
        let volumes = self.api.list("/api/v1/persistentvolumes")?;
        for claim in self.api.list("/api/v1/persistentvolumeclaims")? {
            let metadata = &claim["metadata"];
            let mounts = |volume: &Value| {
                volume["persistentVolumeClaim"]["claimName"] == name(&claim)
                    || metadata["ownerReferences"][0]["uid"] == pod["metadata"]["uid"]
            };
            let is_mounted = pod["spec"]["volumes"].as_array().into_iter().flatten().any(mounts);
            if !is_mounted || claim["spec"]["volumeName"].is_string() {
                continue;
            }
            let reserved = volumes.iter().find(|volume| {
                let (reference, own) = (&volume["spec"]["claimRef"], &volume["spec"]);
                let is_named = reference["uid"].is_null()
                    && ["namespace", "name"]
                        .iter()
                        .all(|field| reference[field] == metadata[field]);
                // A volume that only names its claim must suit it as well.
                let suits = ["volumeMode", "volumeAttributesClassName"]
                    .iter()
                    .all(|field| own[field] == claim["spec"][field])
                    && bytes(&own["capacity"]) >= bytes(&claim["spec"]["resources"]["requests"]);
                reference["uid"] == metadata["uid"] || (is_named && suits && !terminating(volume))
            });
            let volume = match reserved {
                Some(volume) => Some(volume.clone()),
                None => self.provision(&claim)?,
            };
            if let Some(volume) = volume {
                let bound = json!({
                    "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                    "spec": {"volumeName": name(&volume)},
                });
                self.api.patch(&location(&claim), &bound)?;
            }
        }
        Ok(())
    }

    fn provision(&self, claim: &Value) -> Result<Option<Value>> {
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        let class = spec["storageClassName"].as_str();
        let Some(class) = class.filter(|_| metadata["annotations"][SELECTED_NODE].is_string())
        else {
            return Ok(None);
        };
        let class = self.api.get(&format!("/apis/storage.k8s.io/v1/storageclasses/{class}"))?;
        if class["provisioner"] == "kubernetes.io/no-provisioner" {
            return Ok(None);
        }
        let made = format!("made-{}", name(claim));
        let here = json!({"key": HOST, "operator": "In", "values": [metadata["annotations"][SELECTED_NODE]]});
        let volume = item("v1", "PersistentVolume", "", &made).with(json!({"spec": {
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
            "storageClassName": name(&class),
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": {"namespace": metadata["namespace"], "name": name(claim), "uid": metadata["uid"]},
            "csi": {"driver": "made.csi.example.com", "volumeHandle": made},
        }}));
        self.api.create(&volume).map(Some)
    }
}

/// The `storage` of a resource list, in the units that the families use.
fn bytes(list: &Value) -> Option<u64> {
    let size = list["storage"].as_str()?;
    let units = [("Gi", 1 << 30), ("Mi", 1 << 20), ("G", 1_000_000_000)];
    units.iter().find_map(|(unit, each)| Some(size.strip_suffix(unit)?.parse::<u64>().ok()? * each))
}
