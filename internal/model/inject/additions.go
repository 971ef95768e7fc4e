package inject

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// additions are the combined contributions of all routings that select a pod.
type additions struct {
	sidecars    []corev1.Container
	pullSecrets []corev1.LocalObjectReference
	volumes     []corev1.Volume
	mounts      []corev1.VolumeMount
	variables   []corev1.EnvVar
	warnings    []string
}

// combine gives precedence to routings that have a main endpoint, and then goes by the routings' names.
func combine(sources []Source) (a additions, err error) {
	rank := map[bool]int{true: 0, false: 1}
	sources = slices.SortedFunc(slices.Values(sources), func(x, y Source) int {
		return cmp.Or(rank[x.hasMainEndpoint]-rank[y.hasMainEndpoint], strings.Compare(x.Routing, y.Routing))
	})
	var withSidecar string
	routingByVolume := map[string]string{}
	for _, s := range sources {
		if len(s.Additions.Containers) > 0 {
			if withSidecar != "" {
				return a, fmt.Errorf("WorkspaceRoutings %s and %s both select the pod and add a sidecar; put the protected endpoints into one of them", withSidecar, s.Routing)
			}
			withSidecar, a.sidecars = s.Routing, s.Additions.DeepCopy().Containers
		}
		a.pullSecrets = append(a.pullSecrets, s.Additions.PullSecrets...)
		for _, volume := range s.Additions.Volumes {
			switch first := routingByVolume[volume.Name]; {
			case first == "":
				routingByVolume[volume.Name], a.volumes = s.Routing, append(a.volumes, volume)
			case volume.Name == render.URLVolume:
				a.warnings = append(a.warnings, fmt.Sprintf("the file of URLs has those of WorkspaceRouting %s, and not of %s", first, s.Routing))
			default:
				return a, fmt.Errorf("WorkspaceRoutings %s and %s both select the pod and add a volume %s", first, s.Routing, volume.Name)
			}
		}
		for _, mount := range s.Additions.VolumeMounts {
			same := func(other corev1.VolumeMount) bool {
				return other.Name == mount.Name && other.MountPath == mount.MountPath
			}
			if !slices.ContainsFunc(a.mounts, same) {
				a.mounts = append(a.mounts, mount)
			}
		}
	}
	a.addVariables(sources)
	return a, nil
}

var notInVariableName = regexp.MustCompile(`[^a-zA-Z0-9]`)

func (a *additions) addVariables(sources []Source) {
	var main, portURL string
	var hosts []string
	urls := map[string][]string{}
	for _, s := range sources {
		main, portURL, hosts = cmp.Or(main, s.URLs.Main), cmp.Or(portURL, s.portURL), append(hosts, s.URLs.Hosts...)
		for endpoint, url := range s.URLs.ByName {
			name := "WORKSPACE_URL_" + strings.ToUpper(notInVariableName.ReplaceAllString(endpoint, "_"))
			urls[name] = append(urls[name], url)
		}
	}
	slices.Sort(hosts)
	a.addVariable("WORKSPACE_URL", main)
	a.addVariable("WORKSPACE_HOSTS", strings.Join(slices.Compact(hosts), ","))
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if len(urls[name]) > 1 {
			a.warnings = append(a.warnings, name+" is not set, because the names of several endpoints give that variable; rename one")
		} else {
			a.addVariable(name, urls[name][0])
		}
	}
	a.addVariable("VSCODE_PROXY_URI", portURL)
}

func (a *additions) addVariable(name, value string) {
	if value != "" {
		// The kubelet would expand $(NAME) in the value. It reads $$ as a literal $.
		a.variables = append(a.variables, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")})
	}
}
