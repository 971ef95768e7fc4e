apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workspacerouting.io_workspaceroutings.yaml
  - workspacerouting.io_workspaceshares.yaml
  - workspacerouting.io_workspaceblocks.yaml
  - workspacerouting.io_workspacesignouts.yaml
  - workspacerouting.io_workspacerequests.yaml
