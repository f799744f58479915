# A made-up build for a cloud instance and eight rovers.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedBuildManager
metadata:
  name: firmware
  namespace: fleet
spec:
  placement:
    clusters:
      - name: cloud-1
      - name: rover-1
      - name: rover-2
      - name: rover-3
      - name: rover-4
      - name: rover-5
      - name: rover-6
      - name: rover-7
      - name: rover-8
  template:
    metadata:
      labels:
        robolaunch.io/target-robot: rover
    spec:
      steps:
        - name: simulate
          workspace: firmware
          command: make simulate
          instances: [cloud-1]
        - name: compile
          workspace: firmware
          command: make compile
          instances: [rover-1, rover-2, rover-3, rover-4, rover-5, rover-6, rover-7, rover-8]
        - name: flash
          workspace: firmware
          command: make flash
          instances: [rover-1, rover-2, rover-3, rover-4, rover-5, rover-6, rover-7, rover-8]
