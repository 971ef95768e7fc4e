{{- /* Not in crds/, which Helm never upgrades. Kept, because deleting one deletes every object of its kind. */ -}}
{{- range list "generated/crd.yaml" "generated/crd-shares.yaml" "generated/crd-blocks.yaml" "generated/crd-signouts.yaml" "generated/crd-requests.yaml" }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
