//! The fields of pods and nodes that we use, by their numbers in the API. A number never changes.

use Shape::{Bool, Inline, Integer, List, Map, Message, Quantity, Text, Time};

/// A field's number, its name in JSON, and what it holds.
pub(crate) type Field = (u64, &'static str, Shape);

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Integer,
    Bool,
    Time,
    Quantity,
    Message(&'static [Field]),
    /// A message whose fields JSON shows among those of its parent.
    Inline(&'static [Field]),
    List(&'static Shape),
    /// From strings to this.
    Map(&'static Shape),
}

/// What shared types read only of other kinds, or of some disks. Any other field that they read
/// must be in the schema, and a debug build checks that.
pub(crate) const OPTIONAL: &str =
    "finalizers lastHeartbeatTime volumeID pdName iqn image diskURI pool monitors";

/// Its spec, which is field 2, is decoded on its own, since replicas share it.
pub(crate) const POD: &[Field] = &[(1, "metadata", META), (3, "status", POD_STATUS)];

pub(crate) const NODE: &[Field] =
    &[(1, "metadata", META), (2, "spec", NODE_SPEC), (3, "status", NODE_STATUS)];

const TEXTS: Shape = List(&Text);
const LABELS: Shape = Map(&Text);
const RESOURCES: Shape = Map(&Quantity);

const META: Shape = Message(&[
    (1, "name", Text),
    (3, "namespace", Text),
    (5, "uid", Text),
    (6, "resourceVersion", Text),
    (7, "generation", Integer),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", LABELS),
    (12, "annotations", LABELS),
    (13, "ownerReferences", List(&OWNER)),
]);

const OWNER: Shape = Message(&[
    (1, "kind", Text),
    (3, "name", Text),
    (4, "uid", Text),
    (5, "apiVersion", Text),
    (6, "controller", Bool),
]);

pub(crate) const POD_SPEC: &[Field] = &[
    (1, "volumes", List(&VOLUME)),
    (2, "containers", List(&Message(CONTAINER))),
    (3, "restartPolicy", Text),
    (5, "activeDeadlineSeconds", Integer),
    (7, "nodeSelector", LABELS),
    (10, "nodeName", Text),
    (11, "hostNetwork", Bool),
    (18, "affinity", AFFINITY),
    (19, "schedulerName", Text),
    (20, "initContainers", List(&Message(CONTAINER))),
    (22, "tolerations", List(&TOLERATION)),
    (24, "priorityClassName", Text),
    (25, "priority", Integer),
    (29, "runtimeClassName", Text),
    (31, "preemptionPolicy", Text),
    (32, "overhead", RESOURCES),
    (33, "topologySpreadConstraints", List(&SPREAD)),
    (37, "hostUsers", Bool),
    (38, "schedulingGates", List(&Message(&[(1, "name", Text)]))),
    (39, "resourceClaims", List(&CLAIM_REFERENCE)),
    (40, "resources", REQUIREMENTS),
];

pub(crate) const CONTAINER: &[Field] = &[
    (1, "name", Text),
    (2, "image", Text),
    (3, "command", TEXTS),
    (4, "args", TEXTS),
    (6, "ports", List(&PORT)),
    (7, "env", List(&ENV)),
    (8, "resources", REQUIREMENTS),
    (9, "volumeMounts", List(&MOUNT)),
    (19, "envFrom", List(&Message(&[(1, "prefix", Text), (2, "configMapRef", Message(&[NAMED]))]))),
    (24, "restartPolicy", Text),
    (25, "restartPolicyRules", List(&Message(&[(1, "action", Text)]))),
];

const MOUNT: Shape =
    Message(&[(1, "name", Text), (2, "readOnly", Bool), (8, "bindMountOptions", TEXTS)]);

const NAMED: Field = (1, "", Inline(&[(1, "name", Text)]));

const ENV: Shape = Message(&[
    (1, "name", Text),
    (2, "value", Text),
    (3, "valueFrom", Message(&[(3, "configMapKeyRef", Message(&[NAMED, (2, "key", Text)]))])),
]);

const PORT: Shape =
    Message(&[(2, "hostPort", Integer), (4, "protocol", Text), (5, "hostIP", Text)]);

const REQUIREMENTS: Shape = Message(&[(1, "limits", RESOURCES), (2, "requests", RESOURCES)]);

const CLAIM_REFERENCE: Shape = Message(&[
    (1, "name", Text),
    (3, "resourceClaimName", Text),
    (4, "resourceClaimTemplateName", Text),
]);

const TOLERATION: Shape =
    Message(&[(1, "key", Text), (2, "operator", Text), (3, "value", Text), (4, "effect", Text)]);

const VOLUME: Shape = Message(&[(1, "name", Text), (2, "", Inline(VOLUME_SOURCE))]);

/// Each driver has its own name for a disk's `id`.
pub(crate) const VOLUME_SOURCE: &[Field] = &[
    (2, "emptyDir", Message(&[(1, "medium", Text)])),
    (3, "gcePersistentDisk", Message(&[(1, "id", Text), (4, "readOnly", Bool)])),
    (4, "awsElasticBlockStore", Message(&[(1, "id", Text), (4, "readOnly", Bool)])),
    (8, "iscsi", Message(&[(2, "id", Text), (6, "readOnly", Bool)])),
    (10, "persistentVolumeClaim", Message(&[(1, "claimName", Text)])),
    (11, "rbd", CEPH_IMAGE),
    (13, "cinder", Message(&[(1, "id", Text), (3, "readOnly", Bool)])),
    (22, "azureDisk", Message(&[(2, "id", Text), (5, "readOnly", Bool)])),
    (24, "portworxVolume", Message(&[(1, "id", Text), (3, "readOnly", Bool)])),
    (29, "ephemeral", Message(&[])),
    (30, "image", Message(&[(1, "reference", Text)])),
];

const CEPH_IMAGE: Shape =
    Message(&[(1, "monitors", TEXTS), (2, "id", Text), (4, "pool", Text), (8, "readOnly", Bool)]);

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const AFFINITY: Shape = Message(&[
    (1, "nodeAffinity", NODE_RULES),
    (2, "podAffinity", POD_RULES),
    (3, "podAntiAffinity", POD_RULES),
]);

const NODE_RULES: Shape = Message(&[
    (1, REQUIRED, NODE_SELECTOR),
    (2, PREFERRED, List(&Message(&[(1, "weight", Integer), (2, "preference", NODE_TERM)]))),
]);

const POD_RULES: Shape = Message(&[
    (1, REQUIRED, List(&POD_TERM)),
    (2, PREFERRED, List(&Message(&[(1, "weight", Integer), (2, "podAffinityTerm", POD_TERM)]))),
]);

const NODE_SELECTOR: Shape = Message(&[(1, "nodeSelectorTerms", List(&NODE_TERM))]);

const NODE_TERM: Shape = Message(&[(1, "matchExpressions", RULES), (2, "matchFields", RULES)]);

const RULES: Shape =
    List(&Message(&[(1, "key", Text), (2, "operator", Text), (3, "values", TEXTS)]));

const SELECTOR: Shape = Message(&[(1, "matchLabels", LABELS), (2, "matchExpressions", RULES)]);

const POD_TERM: Shape = Message(&[
    (1, "labelSelector", SELECTOR),
    (2, "namespaces", TEXTS),
    (3, "topologyKey", Text),
    (4, "namespaceSelector", SELECTOR),
]);

const SPREAD: Shape = Message(&[
    (1, "maxSkew", Integer),
    (2, "topologyKey", Text),
    (3, "whenUnsatisfiable", Text),
    (4, "labelSelector", SELECTOR),
    (5, "minDomains", Integer),
    (6, "nodeAffinityPolicy", Text),
    (7, "nodeTaintsPolicy", Text),
    (8, "matchLabelKeys", TEXTS),
]);

const POD_STATUS: Shape = Message(&[
    (1, "phase", Text),
    (2, "conditions", List(&POD_CONDITION)),
    (3, "message", Text),
    (4, "reason", Text),
    (7, "startTime", Time),
    (8, "containerStatuses", List(&CONTAINER_STATUS)),
    (10, "initContainerStatuses", List(&CONTAINER_STATUS)),
    (11, "nominatedNodeName", Text),
    (15, "resourceClaimStatuses", List(&CLAIM_STATUS)),
    (19, "allocatedResources", RESOURCES),
    (20, "resources", REQUIREMENTS),
]);

const CLAIM_STATUS: Shape = Message(&[(1, "name", Text), (2, "resourceClaimName", Text)]);

const POD_CONDITION: Shape = Message(&[
    (1, "type", Text),
    (2, "status", Text),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
]);

const CONTAINER_STATUS: Shape = Message(&[
    (1, "name", Text),
    (2, "state", CONTAINER_STATE),
    (10, "allocatedResources", RESOURCES),
    (11, "resources", REQUIREMENTS),
]);

const CONTAINER_STATE: Shape = Message(&[
    (1, "waiting", Message(&[(1, "reason", Text)])),
    (3, "terminated", Message(&[(1, "exitCode", Integer)])),
]);

const NODE_SPEC: Shape =
    Message(&[(1, "podCIDR", Text), (4, "unschedulable", Bool), (5, "taints", List(&TAINT))]);

const TAINT: Shape = Message(&[(1, "key", Text), (2, "value", Text), (3, "effect", Text)]);

const NODE_STATUS: Shape = Message(&[
    (1, "capacity", RESOURCES),
    (2, "allocatable", RESOURCES),
    (4, "conditions", List(&NODE_CONDITION)),
    (7, "nodeInfo", Message(&[(7, "kubeletVersion", Text)])),
    (8, "images", List(&Message(&[(1, "names", TEXTS), (2, "sizeBytes", Integer)]))),
    (14, "declaredFeatures", TEXTS),
]);

const NODE_CONDITION: Shape = Message(&[
    (1, "type", Text),
    (2, "status", Text),
    (3, "lastHeartbeatTime", Time),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
]);
