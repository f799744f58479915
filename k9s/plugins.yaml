# Shortcuts for k9s that open kubectl why-pending on the selected object. Both only read.
#
# Copy this file to ~/.config/k9s/plugins/why-pending.yaml, or add its entries to your plugins.yaml.
#
# k9s fills in the variables of each argument. The object's name and the context reach the shell as
# arguments, and never as part of its script.
plugins:
  why-pending:
    shortCut: Shift-W
    description: Why pending
    scopes: [pods, deployments, statefulsets, daemonsets, replicasets, jobs, cronjobs]
    command: env
    background: false
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - kubectl why-pending --color always "$@" 2>&1 | less -R
      - sh
      - --context=$CONTEXT
      - --namespace=$NAMESPACE
      - $RESOURCE_NAME/$NAME
  why-pending-capacity:
    shortCut: Shift-H
    description: Headroom
    scopes: [deployments, statefulsets, replicasets]
    command: env
    background: false
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - kubectl why-pending --color always --capacity "$@" 2>&1 | less -R
      - sh
      - --context=$CONTEXT
      - --namespace=$NAMESPACE
      - $RESOURCE_NAME/$NAME
