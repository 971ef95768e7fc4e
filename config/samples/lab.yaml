# A workspace that sleeps when it is idle. It needs deploy/sleep.yaml; make demo LOGIN=1 applies both, and stands in for the pod.
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: lab
spec:
  routingClass: oidc
  podSelector:
    app: lab
  sleepAfter: 30s
  access:
    owner: owner@example.com
  endpoints:
    tools:
      - name: bench
        targetPort: 3600
        secure: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lab
  labels:
    # This lets the routing lab stop and start the Deployment.
    workspacerouting.io/sleeps-with: lab
spec:
  selector:
    matchLabels:
      app: lab
  template:
    metadata:
      labels:
        app: lab
    spec:
      containers:
        - name: tools
          image: example.com/lab
