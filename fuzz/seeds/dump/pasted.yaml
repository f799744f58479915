me@host:~$ kubectl get pods -o yaml
Warning: old
apiVersion: v1
items:
- &a
  kind: Pod
  metadata: &m {name: a, resourceVersion: "1"}
  spec:
    x: [yes, 0x1f, 1.5, !!binary aGk=, 'q', "\u00e9"]
    y: |
      text
- <<: [*a]
  metadata: *m
kind: List
---
kind: Node
metadata:
  name: n1
