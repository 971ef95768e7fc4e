package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"

	clientSecretFlag = "--client-secret-file"
	signingKeysFlag  = "--signing-keys"
	issuerCAFlag     = "--issuer-ca-file"
)

// dependency is a Secret or ConfigMap without which a pod does not start.
type dependency struct {
	kind, name string
	keys       []string
	// flag is the container's flag that names the object's volume or a file in it, if there is one.
	flag string
}

// dependenciesOf returns the objects that a pod's volumes and variables require, each once.
func dependenciesOf(pod *corev1.PodSpec) (all []dependency) {
	add := func(next dependency, optional *bool) {
		at := slices.IndexFunc(all, func(d dependency) bool { return d.kind == next.kind && d.name == next.name })
		switch {
		case ptr.Deref(optional, false):
		case at < 0:
			all = append(all, next)
		default:
			all[at].keys = append(all[at].keys, next.keys...)
		}
	}
	for _, volume := range pod.Volumes {
		if source := volume.Secret; source != nil {
			add(mounted(pod, volume.Name, dependency{kind: kindSecret, name: source.SecretName}, source.Items), source.Optional)
		} else if source := volume.ConfigMap; source != nil {
			add(mounted(pod, volume.Name, dependency{kind: kindConfigMap, name: source.Name}, source.Items), source.Optional)
		}
	}
	for i := range pod.Containers {
		for _, variable := range pod.Containers[i].Env {
			from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
			if ref := from.SecretKeyRef; ref != nil {
				add(dependency{kind: kindSecret, name: ref.Name, keys: []string{ref.Key}}, ref.Optional)
			} else if ref := from.ConfigMapKeyRef; ref != nil {
				add(dependency{kind: kindConfigMap, name: ref.Name, keys: []string{ref.Key}}, ref.Optional)
			}
		}
	}
	return all
}

// mounted adds the keys that a volume needs: its items or, if it has none, the files in it that a container's flags name.
func mounted(pod *corev1.PodSpec, volume string, d dependency, items []corev1.KeyToPath) dependency {
	for _, item := range items {
		d.keys = append(d.keys, item.Key)
	}
	for i := range pod.Containers {
		for _, mount := range pod.Containers[i].VolumeMounts {
			for _, arg := range pod.Containers[i].Args {
				flag, path, _ := strings.Cut(arg, "=")
				file, isInside := strings.CutPrefix(path, mount.MountPath+"/")
				if mount.Name == volume && (isInside || path == mount.MountPath) {
					d.flag = flag
					if isInside && file != "" && len(items) == 0 {
						d.keys = append(d.keys, file)
					}
				}
			}
		}
	}
	return d
}

func (d *Doctor) checkDependencies(ctx context.Context, namespace string, pod *corev1.PodSpec) (found []finding) {
	for _, needed := range dependenciesOf(pod) {
		var secret corev1.Secret
		var configMap corev1.ConfigMap
		object := map[string]client.Object{kindSecret: &secret, kindConfigMap: &configMap}[needed.kind]
		err := d.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: needed.name}, object)
		keys := slices.Concat(slices.Collect(maps.Keys(secret.Data)), slices.Collect(maps.Keys(configMap.Data)), slices.Collect(maps.Keys(configMap.BinaryData)))
		if f := diagnoseDependency(namespace, needed, keys, err); f.level != "" {
			found = append(found, f)
		}
	}
	return found
}

// diagnoseDependency takes the keys that the object has, and reports nothing if they suffice.
func diagnoseDependency(namespace string, d dependency, have []string, err error) finding {
	object, kubectl := d.kind+" "+namespace+"/"+d.name, "kubectl -n "+namespace
	missing := slices.DeleteFunc(slices.Clone(d.keys), func(key string) bool { return slices.Contains(have, key) })
	switch isMissing := apierrors.IsNotFound(err); {
	case isMissing && d.flag == signingKeysFlag:
		return brokenf("the controller creates it when it starts with a valid config that has oidc.login_url; if it is running with one, run: "+kubectl+" rollout restart deployment workspace-routing",
			"%s, with the signing keys, does not exist, so new pods cannot start", object)
	case isMissing:
		return brokenf("create it with: "+d.createCommand(kubectl, d.keys), "%s does not exist, so new pods cannot start", object)
	case err != nil:
		return diagnoseError(err)
	case len(missing) > 0:
		// kubectl apply would remove the object's other keys.
		patch := fmt.Sprintf(`%s patch %s %s -p "$(%s --dry-run=client -o yaml)"`, kubectl, strings.ToLower(d.kind), d.name, d.createCommand(kubectl, missing))
		return brokenf("add it with: "+patch, "%s lacks the key %s, so new pods cannot start", object, strings.Join(missing, " and "))
	case len(have) == 0 && d.flag == signingKeysFlag:
		return brokenf("add one, as docs/oidc.md shows under Signing keys", "%s holds no signing key, so new pods cannot start", object)
	}
	return finding{}
}

func (d dependency) createCommand(kubectl string, keys []string) string {
	command := kubectl + " create " + map[string]string{kindSecret: "secret generic ", kindConfigMap: "configmap "}[d.kind] + d.name
	for _, key := range keys {
		if d.flag == issuerCAFlag {
			command += " --from-file " + key + "=FILE"
		} else {
			command += " --from-literal " + key + "=..."
		}
	}
	return command
}
