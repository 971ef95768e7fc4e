# Generated from config/injector/disruption-budget.yaml by make generate. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  # Unlike minAvailable, this never blocks a drain when there is one replica.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-injector
