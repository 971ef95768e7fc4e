--- # *v1.Service
metadata:
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: shop-serving-cert-kuzfkvvy
    workspacerouting.io/managed-annotations: service.beta.openshift.io/serving-cert-secret-name
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team-a
spec:
  ports:
  - name: tcp-3100
    port: 3100
    protocol: TCP
    targetPort: 3100
  - name: tcp-5432
    port: 5432
    protocol: TCP
    targetPort: 5432
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  annotations:
    workspacerouting.io/endpoint-name: db
    workspacerouting.io/managed-annotations: workspacerouting.io/endpoint-name
  labels:
    workspacerouting.io/workspace-id: shop
  name: db
  namespace: team-a
spec:
  ports:
  - name: tcp-5432
    port: 5432
    protocol: TCP
    targetPort: 5432
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # pod additions
volumeMounts:
- mountPath: /var/serving-cert
  name: workspace-routing-serving-cert
  readOnly: true
volumes:
- name: workspace-routing-serving-cert
  secret:
    defaultMode: 420
    secretName: shop-serving-cert-kuzfkvvy
