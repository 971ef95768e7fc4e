# The injector keeps its certificates here, and may not create a Secret.
# With no data here and no caBundle below, applying a newer version resets neither.
apiVersion: v1
kind: Secret
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  name: workspace-routing-injector
  namespace: workspace-routing
spec:
  selector:
    app.kubernetes.io/name: workspace-routing-injector
  ports:
    - {name: https, port: 443, targetPort: https, appProtocol: https}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: workspace-routing-injector
webhooks:
  - name: inject.workspacerouting.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: workspace-routing-injector
        namespace: workspace-routing
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    objectSelector:
      matchLabels:
        workspacerouting.io/inject: "true"
    # Our own pods never wait for the injector. This is no namespaceSelector, because AKS rewrites that field and becomes
    # its manager, after which a server-side apply, such as Helm's, fails with a conflict.
    matchConditions:
      - name: not-our-namespace
        expression: request.namespace != 'workspace-routing'
    # A labelled pod must not start without its sidecar.
    failurePolicy: Fail
    sideEffects: None
    reinvocationPolicy: Never
    timeoutSeconds: 10
