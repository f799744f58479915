# A made-up fleet of two clusters, just after member1 came back from an outage.
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: member1, labels: {tier: standard}}
spec: {syncMode: Push}
status:
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-12-01T08:00:00Z"}]
  apiEnablements: [{groupVersion: apps/v1, resources: [{name: deployments, kind: Deployment}]}]
  resourceSummary:
    allocatable: {cpu: "32", pods: "440"}
    allocated: {cpu: "2", pods: "2"}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: member2, labels: {tier: standard}}
spec: {syncMode: Push}
status:
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-12-01T08:00:00Z"}]
  apiEnablements: [{groupVersion: apps/v1, resources: [{name: deployments, kind: Deployment}]}]
  resourceSummary:
    allocatable: {cpu: "32", pods: "440"}
    allocated: {cpu: "14", pods: "14"}
---
# It failed over to member2, and a rebalance moves a third of it back.
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  name: web-deployment
  namespace: shop
  generation: 2
  labels: {propagationpolicy.karmada.io/permanent-id: web}
spec:
  resource: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web}
  replicas: 6
  replicaRequirements: {resourceRequest: {cpu: "1"}}
  clusters: [{name: member2, replicas: 6}]
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
        - {targetCluster: {clusterNames: [member1]}, weight: 1}
        - {targetCluster: {clusterNames: [member2]}, weight: 2}
status:
  conditions: [{type: Scheduled, status: "True", reason: Success}]
  lastScheduledTime: "2026-12-01T07:30:00Z"
  schedulerObservedGeneration: 2
---
# No cluster has its label any more, so a rebalance would remove it everywhere.
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  name: checkout-deployment
  namespace: shop
  generation: 2
  labels: {propagationpolicy.karmada.io/permanent-id: checkout}
spec:
  resource: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: checkout}
  replicas: 4
  replicaRequirements: {resourceRequest: {cpu: "1"}}
  clusters: [{name: member2, replicas: 4}]
  placement:
    clusterAffinity: {labelSelector: {matchLabels: {tier: pci}}}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
status:
  conditions: [{type: Scheduled, status: "True", reason: Success}]
  lastScheduledTime: "2026-12-01T07:30:00Z"
  schedulerObservedGeneration: 2
---
# It is where it belongs.
apiVersion: work.karmada.io/v1alpha2
kind: ResourceBinding
metadata:
  name: search-deployment
  namespace: shop
  generation: 2
  labels: {propagationpolicy.karmada.io/permanent-id: search}
spec:
  resource: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: search}
  replicas: 2
  replicaRequirements: {resourceRequest: {cpu: "1"}}
  clusters: [{name: member1, replicas: 2}, {name: member2, replicas: 2}]
  placement:
    replicaScheduling: {replicaSchedulingType: Duplicated}
status:
  conditions: [{type: Scheduled, status: "True", reason: Success}]
  lastScheduledTime: "2026-12-01T07:30:00Z"
  schedulerObservedGeneration: 2
