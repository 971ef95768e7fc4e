package main

import (
	"fmt"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// routeTemplates are by platform. They take a name, a host and a priority, where 0 is Traefik's own choice.
var routeTemplates = map[string]string{
	"ingress": `---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %[1]s
  annotations:
    traefik.ingress.kubernetes.io/router.tls: "true"
    traefik.ingress.kubernetes.io/router.priority: "%[3]d"
spec:
  rules:
    - host: %[2]q
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: ` + loginName + `, port: {name: http}}}}]
`,
	"gateway": `---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: %[1]s
spec:
  hostnames: [%[2]q]
  parentRefs: [{namespace: default, name: traefik, sectionName: websecure}]
  rules:
    - backendRefs: [{name: ` + loginName + `, port: 8080}]
`,
}

// loginRoutes lead the login's host, and every host that has no route, to the login service, as the chart's do.
func loginRoutes() string {
	route := routeTemplates[*platform]
	return fmt.Sprintf(route, loginName, loginHost, 0) + fmt.Sprintf(route, localcluster.Name+"-catch-all", "*."+localcluster.Suffix, 1)
}
