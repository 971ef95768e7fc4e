# A workspace behind a login. It needs the login service; make demo LOGIN=1 runs both.
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: studio
spec:
  routingClass: oidc
  podSelector:
    app: studio
  access:
    owner: owner@example.com
  endpoints:
    tools:
      - name: editor
        targetPort: 3100
        secure: true
        attributes:
          type: main
      - name: preview
        targetPort: 3200
        secure: true
        access:
          users: [guest@example.com]
      - name: api
        targetPort: 3300
        secure: true
      - name: echo
        targetPort: 3400
        protocol: tcp
        secure: true
