{{- $login := .Values.login }}
{{- if $login.enabled }}
{{- include "workspace-routing.checkProvider" . }}
{{- $usesOpenShift := include "workspace-routing.openshiftLogin" . }}
{{- $hasClient := not (include "workspace-routing.accountIsClient" .) }}
{{ include "workspace-routing.generated" (list . "login-service") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workspace-routing-login
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: workspace-routing-login
spec:
  replicas: {{ $login.replicas }}
  # An old pod goes only after routers have had time to pick up its successor.
  minReadySeconds: 10
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: workspace-routing-login
  template:
    metadata:
      {{- include "workspace-routing.podMetadata" (list . "login") | nindent 6 }}
    spec:
      {{- include "workspace-routing.pod" (list . "login") | nindent 6 }}
      # This covers --shutdown-delay, and 5 seconds for the requests that are still running.
      terminationGracePeriodSeconds: 30
      containers:
        - name: login
          args:
            - login
            - {{ print "--url=" (required "set login.url, such as https://login.example.com" (include "workspace-routing.loginURL" .)) | include "workspace-routing.argument" }}
            {{- if $usesOpenShift }}
            - --provider=openshift
            {{- else }}
            - {{ print "--issuer=" (required "set login.issuer to the identity provider's URL" $login.issuer) | include "workspace-routing.argument" }}
            {{- end }}
            {{- if $hasClient }}
            - {{ print "--client-id=" (required "set login.clientID" $login.clientID) | include "workspace-routing.argument" }}
            - --client-secret-file=/etc/login/client/client-secret
            {{- end }}
            - --signing-keys=/etc/login/keys
            - --listen=:8080
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8082
            {{- if not $usesOpenShift }}
            - {{ print "--scopes=" (join "," $login.scopes) | include "workspace-routing.argument" }}
            {{- end }}
            {{- if $login.allowVirtualGroups }}
            - --allow-virtual-groups
            {{- end }}
            {{- with $login.groupsClaim }}
            - {{ print "--groups-claim=" . | include "workspace-routing.argument" }}
            {{- end }}
            {{- with $login.userClaim }}
            - {{ print "--user-claim=" . | include "workspace-routing.argument" }}
            {{- end }}
            {{- if $login.trustEmail }}
            - --trust-email
            {{- end }}
            {{- if $login.issuerCAConfigMap }}
            - --issuer-ca-file=/etc/login/issuer-ca/ca.crt
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8082}
          resources: {{ toJson $login.resources }}
          {{- include "workspace-routing.container" (list . "login") | nindent 10 }}
          volumeMounts:
            {{- if $hasClient }}
            - {name: client, mountPath: /etc/login/client, readOnly: true}
            {{- end }}
            - {name: keys, mountPath: /etc/login/keys, readOnly: true}
            {{- if $login.issuerCAConfigMap }}
            - {name: issuer-ca, mountPath: /etc/login/issuer-ca, readOnly: true}
            {{- end }}
      volumes:
        {{- if $hasClient }}
        - name: client
          secret: {secretName: workspace-routing-oidc-client}
        {{- end }}
        - name: keys
          secret: {secretName: workspace-routing-signing-keys}
        {{- with $login.issuerCAConfigMap }}
        - name: issuer-ca
          configMap: {name: {{ quote . }}}
        {{- end }}
{{- end }}
