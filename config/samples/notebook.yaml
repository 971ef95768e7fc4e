# The least that a workspace behind a login needs. make demo LOGIN=1 applies it, and then stops it.
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: notebook
spec:
  routingClass: oidc
  podSelector:
    app: notebook
  access:
    owner: owner@example.com
  endpoints:
    tools:
      - name: notes
        targetPort: 3500
        secure: true
