package inject

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// wanted is what all of a pod's routings have for it.
type wanted struct {
	sidecars  []corev1.Container
	volumes   []corev1.Volume
	mounts    []corev1.VolumeMount
	variables []corev1.EnvVar
	warnings  []string
}

// combine lets a routing that names its main endpoint lead, and else the first by name.
func combine(sources []Source) (w wanted, err error) {
	// Those that name a main endpoint sort first.
	rank := map[bool]int{false: 1}
	sources = slices.SortedFunc(slices.Values(sources), func(a, b Source) int {
		return cmp.Or(rank[a.namesMain]-rank[b.namesMain], strings.Compare(a.Routing, b.Routing))
	})
	var withSidecar string
	volumeOf := map[string]string{}
	for _, s := range sources {
		if len(s.Additions.Containers) > 0 {
			if withSidecar != "" {
				return w, fmt.Errorf("WorkspaceRoutings %s and %s both select the pod and add a sidecar; put the protected endpoints into one of them", withSidecar, s.Routing)
			}
			withSidecar, w.sidecars = s.Routing, s.Additions.Containers
		}
		for _, volume := range s.Additions.Volumes {
			switch first := volumeOf[volume.Name]; {
			case first == "":
				volumeOf[volume.Name], w.volumes = s.Routing, append(w.volumes, volume)
			case volume.Name == render.URLVolume:
				w.warnings = append(w.warnings, fmt.Sprintf("the file of URLs has those of WorkspaceRouting %s, and not of %s", first, s.Routing))
			default:
				return w, fmt.Errorf("WorkspaceRoutings %s and %s both select the pod and add a volume %s", first, s.Routing, volume.Name)
			}
		}
		for _, mount := range s.Additions.VolumeMounts {
			if !slices.ContainsFunc(w.mounts, sameMount(mount)) {
				w.mounts = append(w.mounts, mount)
			}
		}
	}
	w.addVariables(sources)
	return w, nil
}

func sameMount(want corev1.VolumeMount) func(corev1.VolumeMount) bool {
	return func(have corev1.VolumeMount) bool { return have.Name == want.Name && have.MountPath == want.MountPath }
}

func (w *wanted) addVariables(sources []Source) {
	var main, portURL string
	var hosts []string
	urls := map[string][]string{}
	for _, s := range sources {
		main, portURL, hosts = cmp.Or(main, s.URLs.Main), cmp.Or(portURL, s.portURL), append(hosts, s.URLs.Hosts...)
		for endpoint, url := range s.URLs.ByName {
			name := variableOf(endpoint)
			urls[name] = append(urls[name], url)
		}
	}
	slices.Sort(hosts)
	w.addVariable("WORKSPACE_URL", main)
	w.addVariable("WORKSPACE_HOSTS", strings.Join(slices.Compact(hosts), ","))
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if len(urls[name]) > 1 {
			w.warnings = append(w.warnings, name+" is not set, because the names of several endpoints give that variable; rename one")
		} else {
			w.addVariable(name, urls[name][0])
		}
	}
	w.addVariable("VSCODE_PROXY_URI", portURL)
}

func (w *wanted) addVariable(name, value string) {
	if value != "" {
		// The kubelet expands $(NAME), and makes one $ of two.
		w.variables = append(w.variables, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(value, "$", "$$")})
	}
}

func variableOf(endpoint string) string {
	return "WORKSPACE_URL_" + strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return r - 'a' + 'A'
		case 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
			return r
		}
		return '_'
	}, endpoint)
}
