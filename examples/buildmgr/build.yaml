# One build for a cloud instance and a rover. Each step names where it belongs.
apiVersion: types.kubefed.io/v1beta1
kind: FederatedBuildManager
metadata:
  name: nav
  namespace: fleet
spec:
  placement:
    clusters:
    - name: cloud-1
    - name: rover-7
  template:
    metadata:
      labels:
        robolaunch.io/target-robot: rover
    spec:
      steps:
      - name: dependencies
        workspace: nav-ws
        instances: [cloud-1, rover-7]
        command: rosdep install --from-paths src --ignore-src -y
      - name: simulator
        workspace: nav-ws
        instances: [cloud-1]
        command: colcon build --packages-up-to rover_sim
      - name: drivers
        workspace: nav-ws
        instances: [rover7] # A typo, which the plan points out.
        command: colcon build --packages-up-to rover_drivers
