# What the Unstuck plugins need in order to write. It builds on read.yaml, and nothing is bound.
#
# `unstuck-repair` has all of `unstuck-read` too. A plugin's own role goes with its reading role.
# To keep writes to one namespace, bind the reading role with a ClusterRoleBinding, and this one
# with a RoleBinding.
#
# Whoever can create a pod or a Job, or patch a workload, can use every Secret and service account
# of its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-repair
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.unstuck.dev/aggregate-to: read}
    - matchLabels: {rbac.unstuck.dev/aggregate-to: repair}
---
# For --fix. Each remedy needs only its own rule, and is refused before any write without it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-why-pending-repair
  labels: {rbac.unstuck.dev/aggregate-to: repair}
rules:
  # All that `--fix --yes` needs with no --remedy.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # To add a toleration, and to create a pod that has no controller again with a change.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, get, patch]
  # To uncordon a node, and to release a claim from one.
  - apiGroups: [""]
    resources: [nodes, persistentvolumeclaims]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-buildmgr-repair
  labels: {rbac.unstuck.dev/aggregate-to: repair}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, delete, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, patch]
  - apiGroups: [robot.roboscale.io]
    resources: [buildmanagers]
    verbs: [create, delete, patch]
  - apiGroups: [types.kubefed.io]
    resources: [federatedbuildmanagers]
    verbs: [create, delete, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-rebalance-repair
  labels: {rbac.unstuck.dev/aggregate-to: repair}
rules:
  # A rebalancer has no namespace, and can name any workload.
  - apiGroups: [apps.karmada.io]
    resources: [workloadrebalancers]
    verbs: [create, delete, get, patch]
  # For --direct and cancel.
  - apiGroups: [work.karmada.io]
    resources: [clusterresourcebindings, resourcebindings]
    verbs: [patch]
  # For --failback.
  - apiGroups: [work.karmada.io]
    resources: [clusterresourcebindings/status, resourcebindings/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-bmo-status-repair
  labels: {rbac.unstuck.dev/aggregate-to: repair}
rules:
  # Whoever can patch a host can power its server off, or wipe it.
  - apiGroups: [metal3.io]
    resources: [baremetalhosts, bmceventsubscriptions]
    verbs: [patch]
---
# For bmo-status to take its finalizer off a Secret that no host uses. A patch also shows the
# Secret, so `unstuck-repair` leaves this out. Bind it beside `unstuck-secrets`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-secrets-repair
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [patch]
