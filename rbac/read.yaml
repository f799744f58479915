# What the Unstuck plugins need in order to read. Only `unstuck-dry-run` can write, and nothing is bound.
#
# Bind `unstuck-read` for all plugins, or one plugin's own role. A ClusterRoleBinding gives complete
# answers. A RoleBinding gives one namespace, and reports then say what they could not check.
#
# The roles at the end are stronger, and `unstuck-read` leaves them out. Bind each with a
# RoleBinding, only in the namespaces that need it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-read
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.unstuck.dev/aggregate-to: read}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-why-pending-read
  labels: {rbac.unstuck.dev/aggregate-to: read}
rules:
  # `watch` serves --watch and --fix.
  - apiGroups: [""]
    resources:
      - configmaps # for a waiting pod's addresses, a worker's pod template, and the autoscaler's status
      - events
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - resourcequotas
      - services
    verbs: [list, watch]
  # For -f, to name the webhooks and policies that no dry run has run.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingadmissionpolicies, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  # To see whether a scheduler or Karpenter is running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, priorityclasses, workloads]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  # Keep these where they are not installed: a refusal looks the same as hidden objects.
  - apiGroups: [argoproj.io]
    resources: [applications, rollouts]
    verbs: [list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [provisioningrequests]
    verbs: [list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims, nodepools]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, resourceflavors, workloads]
    verbs: [list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  # Each cloud has its own kind of NodeClass for Karpenter. Add yours if it is missing, and any
  # custom kind that you want to name as TYPE/NAME.
  - apiGroups: [eks.amazonaws.com]
    resources: [nodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.alibabacloud.com]
    resources: [ecsnodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.azure.com]
    resources: [aksnodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.cluster.x-k8s.io]
    resources: [clusterapinodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.k8s.gcp]
    resources: [gcenodeclasses]
    verbs: [list, watch]
---
# On every member cluster, and on KubeFed's host.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-buildmgr-read
  labels: {rbac.unstuck.dev/aggregate-to: read}
rules:
  - apiGroups: [""]
    resources: [configmaps, events, namespaces, nodes, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [robot.roboscale.io]
    resources: [buildmanagers, launchmanagers, robotdevsuites, robots]
    verbs: [list]
  # To find the operator and KubeFed, and their releases.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [buildmanagers.robot.roboscale.io]
    verbs: [list]
  - apiGroups: [core.kubefed.io]
    resources: [kubefedclusters, kubefedconfigs]
    verbs: [list]
  - apiGroups: [types.kubefed.io]
    resources: [federatedbuildmanagers, federatednamespaces, federatedrobots]
    verbs: [list]
---
# On Karmada's API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-rebalance-read
  labels: {rbac.unstuck.dev/aggregate-to: read}
rules:
  - apiGroups: [work.karmada.io]
    resources: [clusterresourcebindings, resourcebindings]
    verbs: [list, watch]
  - apiGroups: [apps.karmada.io]
    resources: [workloadrebalancers]
    verbs: [list, watch]
  - apiGroups: [cluster.karmada.io]
    resources: [clusters]
    verbs: [list, watch]
  # For Karmada's release, and the short names of custom workloads.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  # -l reads the labels of each kind that has a binding. Add the other kinds that you propagate.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-bmo-status-read
  labels: {rbac.unstuck.dev/aggregate-to: read}
rules:
  - apiGroups: [metal3.io]
    resources:
      - baremetalhosts
      - bmceventsubscriptions
      - dataimages
      - hardwaredata
      - hostfirmwarecomponents
      - hostfirmwaresettings
      - hostupdatepolicies
      - preprovisioningimages
      - provisionings
    verbs: [list, watch]
  - apiGroups: [ironic.metal3.io]
    resources: [ironics]
    verbs: [list, watch]
  # To follow a Machine to its host.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [metal3dataclaims, metal3datas, metal3datatemplates, metal3machines]
    verbs: [list, watch]
  # On OpenShift.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusteroperators]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  # To find the operator and Ironic, and their settings.
  - apiGroups: [""]
    resources: [events, namespaces, pods, services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
---
# This reads every Secret of a namespace, and so the BMCs' passwords. For bmo-status to check them
# and to log in to Ironic, bind it in the hosts' namespaces and in the operator's. For buildmgr to
# notice that a step's Secret is missing, bind it in the builds' namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
# This reaches every port of a namespace's pods. For bmo-status to ask Ironic, bind it in Ironic's
# namespace. `--ironic-url` does without.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-port-forward
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create, get]
---
# Logs can hold credentials. Bind this in the builds' namespace for buildmgr, and in those of the
# operator and Ironic for bmo-status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
# For the dry run of `why-pending -f`, which runs admission webhooks and policies on a pod. RBAC
# cannot tell a dry run from a real create, so this role can use every Secret of its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstuck-dry-run
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
