# endpoint "grpc": this router passes on gRPC only, and only if the admin has set http2 in its ConfigMap
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-axelg4zr
  namespace: team
spec:
  ports:
  - name: login-proxy
    port: 14180
    protocol: TCP
    targetPort: login-proxy
  - appProtocol: kubernetes.io/h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  - name: tcp-8080
    port: 8080
    protocol: TCP
    targetPort: 8080
  - appProtocol: https
    name: tcp-8443
    port: 8443
    protocol: TCP
    targetPort: 8443
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-h2c-ur74qui3
  namespace: team
spec:
  ports:
  - appProtocol: kubernetes.io/h2c
    name: tcp-50051
    port: 50051
    protocol: TCP
    targetPort: 50051
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Service
metadata:
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-https-ltgipufd
  namespace: team
spec:
  ports:
  - appProtocol: https
    name: tcp-8443
    port: 8443
    protocol: TCP
    targetPort: 8443
  selector:
    app: shop
  type: ClusterIP
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    nginx.org/client-max-body-size: "0"
    nginx.org/proxy-buffer-size: 32k
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-buffers: 4 32k
    nginx.org/proxy-busy-buffers-size: 64k
    nginx.org/proxy-read-timeout: 7200s
    nginx.org/proxy-send-timeout: 7200s
    nginx.org/websocket-services: shop-axelg4zr
    workspacerouting.io/endpoint-name: ide
    workspacerouting.io/managed-annotations: nginx.org/client-max-body-size,nginx.org/proxy-buffer-size,nginx.org/proxy-buffering,nginx.org/proxy-buffers,nginx.org/proxy-busy-buffers-size,nginx.org/proxy-read-timeout,nginx.org/proxy-send-timeout,nginx.org/websocket-services
    workspacerouting.io/protected: "true"
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-ide-w5xoe36t
  namespace: team
spec:
  rules:
  - host: shop-ide-tbfyyok3dw6st.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 14180
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-ide-tbfyyok3dw6st.apps.example.com
    secretName: wildcard
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    nginx.org/client-max-body-size: "0"
    nginx.org/proxy-buffer-size: 32k
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-buffers: 4 32k
    nginx.org/proxy-busy-buffers-size: 64k
    nginx.org/proxy-read-timeout: 7200s
    nginx.org/proxy-send-timeout: 7200s
    nginx.org/websocket-services: shop-axelg4zr
    workspacerouting.io/endpoint-name: web
    workspacerouting.io/managed-annotations: nginx.org/client-max-body-size,nginx.org/proxy-buffer-size,nginx.org/proxy-buffering,nginx.org/proxy-buffers,nginx.org/proxy-busy-buffers-size,nginx.org/proxy-read-timeout,nginx.org/proxy-send-timeout,nginx.org/websocket-services
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-web-luf5oiky
  namespace: team
spec:
  rules:
  - host: shop-web-ig37sqbq47t3g.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-axelg4zr
            port:
              number: 8080
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-web-ig37sqbq47t3g.apps.example.com
    secretName: wildcard
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    nginx.org/client-max-body-size: "0"
    nginx.org/grpc-services: shop-h2c-ur74qui3
    nginx.org/proxy-buffer-size: 32k
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-buffers: 4 32k
    nginx.org/proxy-busy-buffers-size: 64k
    nginx.org/proxy-read-timeout: 7200s
    nginx.org/proxy-send-timeout: 7200s
    nginx.org/websocket-services: shop-h2c-ur74qui3
    workspacerouting.io/endpoint-name: grpc
    workspacerouting.io/managed-annotations: nginx.org/client-max-body-size,nginx.org/grpc-services,nginx.org/proxy-buffer-size,nginx.org/proxy-buffering,nginx.org/proxy-buffers,nginx.org/proxy-busy-buffers-size,nginx.org/proxy-read-timeout,nginx.org/proxy-send-timeout,nginx.org/websocket-services
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-grpc-fexitm5s
  namespace: team
spec:
  rules:
  - host: shop-grpc-ea5cvyecx4ofv.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-h2c-ur74qui3
            port:
              number: 50051
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-grpc-ea5cvyecx4ofv.apps.example.com
    secretName: wildcard
status:
  loadBalancer: {}
--- # *v1.Ingress
metadata:
  annotations:
    nginx.org/client-max-body-size: "0"
    nginx.org/proxy-buffer-size: 32k
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-buffers: 4 32k
    nginx.org/proxy-busy-buffers-size: 64k
    nginx.org/proxy-read-timeout: 7200s
    nginx.org/proxy-send-timeout: 7200s
    nginx.org/ssl-services: shop-https-ltgipufd
    nginx.org/websocket-services: shop-https-ltgipufd
    workspacerouting.io/endpoint-name: tls
    workspacerouting.io/managed-annotations: nginx.org/client-max-body-size,nginx.org/proxy-buffer-size,nginx.org/proxy-buffering,nginx.org/proxy-buffers,nginx.org/proxy-busy-buffers-size,nginx.org/proxy-read-timeout,nginx.org/proxy-send-timeout,nginx.org/ssl-services,nginx.org/websocket-services
  labels:
    workspacerouting.io/workspace-id: shop
  name: shop-tls-52flopjy
  namespace: team
spec:
  rules:
  - host: shop-tls-in6s3hzouidsu.apps.example.com
    http:
      paths:
      - backend:
          service:
            name: shop-https-ltgipufd
            port:
              number: 8443
        path: /
        pathType: Prefix
  tls:
  - hosts:
    - shop-tls-in6s3hzouidsu.apps.example.com
    secretName: wildcard
status:
  loadBalancer: {}
