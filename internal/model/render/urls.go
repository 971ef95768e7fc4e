package render

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/pod"
)

// The file of a workspace's URLs.
const (
	URLVolume    = "workspace-routing-urls"
	urlDirectory = "/var/run/workspace-urls"
	urlFileName  = "urls.json"
)

// URLs lists a workspace's own URLs for its apps. It is also the format of the file of URLs.
type URLs struct {
	// Main is never a tunnel's URL, although status.mainUrl can be, because apps take it for the address of a page.
	Main   string            `json:"mainUrl"`
	ByName map[string]string `json:"endpoints"`
	// Hosts is the sorted list of all hosts that lead to the workspace or are about to.
	Hosts []string `json:"hosts"`
}

func (u *URLs) addHosts(routes ...v1alpha1.RouteStatus) {
	for _, route := range routes {
		u.Hosts = append(u.Hosts, HostOf(route.Origin))
	}
}

func (u *URLs) sortHosts() { u.Hosts = slices.Compact(slices.Sorted(slices.Values(u.Hosts))) }

// URLs returns the URLs without waiting for the router. An endpoint that is moving to a new host keeps the URL that works.
func (r *Rendering) URLs() URLs {
	urls := URLs{ByName: map[string]string{}}
	for _, e := range r.Endpoints {
		active := slices.IndexFunc(e.Was.Routes, func(route v1alpha1.RouteStatus) bool { return route.State.CarriesURL() })
		switch {
		case e.Duplicate || e.Publish == solver.PublishNothing:
			continue
		case e.Publish == solver.PublishInCluster:
			urls.ByName[e.Name] = e.InternalURL(r.Routing.Namespace, e.Service(true))
		case active >= 0:
			urls.ByName[e.Name] = e.URL(e.Was.Routes[active].Origin)
		case e.Route != nil:
			urls.ByName[e.Name] = e.URL(e.Origin)
		}
		urls.addHosts(e.Was.Routes...)
		if e.Route != nil {
			urls.Hosts = append(urls.Hosts, e.host)
		}
	}
	if main := r.Main(); main != nil {
		urls.Main = urls.ByName[main.Name]
	}
	urls.sortHosts()
	return urls
}

// URLsIn returns the URLs that a routing's status lists.
func URLsIn(routing *v1alpha1.WorkspaceRouting) URLs {
	urls := URLs{Main: routing.Status.MainURL, ByName: map[string]string{}}
	for component, endpoints := range routing.Status.ExposedEndpoints {
		for i := range endpoints {
			e := &endpoints[i]
			urls.addHosts(e.Routes...)
			if e.URL != "" {
				urls.ByName[e.Name] = e.URL
			}
			if e.URL == urls.Main && isTunnel(e, routing.Spec.Endpoints[component]) {
				urls.Main = ""
			}
		}
	}
	urls.sortHosts()
	return urls
}

// isTunnel reports whether a status entry is a tcp endpoint's with a WebSocket URL. Another controller's class may give a tcp
// endpoint a URL of any other kind.
func isTunnel(exposed *v1alpha1.ExposedEndpoint, specs []v1alpha1.Endpoint) bool {
	at := slices.IndexFunc(specs, func(e v1alpha1.Endpoint) bool { return e.Name == exposed.Name })
	return at >= 0 && specs[at].Protocol == v1alpha1.ProtocolTCP && strings.HasPrefix(exposed.URL, "ws")
}

// addURLFile adds the file of URLs. A new pod mounts it if the config says so, and a running pod keeps what it has. The file is a
// Secret because the controller may already write Secrets; a ConfigMap would need more rights in every namespace.
func (r *renderer) addURLFile() {
	mounted := r.Config.URLFile
	if isRunning := r.Routing.Status.Phase != "" && !r.isStarting(); isRunning && !r.forNewPod {
		mounted = slices.ContainsFunc(ptr.Deref(r.running(), v1alpha1.PodAdditions{}).Volumes, func(v corev1.Volume) bool { return v.Name == URLVolume })
	}
	// While the config enables the file, the injector mounts it in every new pod, so it has to exist whatever the status says.
	if !mounted && !r.Config.URLFile {
		return
	}
	urls := r.URLs()
	urls.Hosts = append([]string{}, urls.Hosts...)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(urls) // Strings always encode.
	r.urlFile = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: (&solver.Input{WorkspaceID: r.WorkspaceID}).ObjectName("urls")},
		Data:       map[string][]byte{urlFileName: text.Bytes()},
	}
	r.setMetadata(r.urlFile, nil)
	if mounted {
		volume, mount := pod.SecretVolume(URLVolume, r.urlFile.Name, urlDirectory)
		// The volume is optional, so that no pod waits for the Secret or fails to start after the admin has disabled it.
		volume.Secret.Optional = new(true)
		additions := ptr.Deref(r.PodAdditions, v1alpha1.PodAdditions{})
		additions.Volumes, additions.VolumeMounts = append(slices.Clip(additions.Volumes), volume), append(slices.Clip(additions.VolumeMounts), mount)
		r.PodAdditions = &additions
	}
}

// AbandonURLFile leaves the Secret with the file of URLs as it is, and keeps a running pod's mount of it. That is for an admin who has
// switched the file off, and has taken the rights to Secrets away with it.
func (r *Rendering) AbandonURLFile() { r.urlFile = nil }

// IsURLFile reports whether a child is the Secret with the file of URLs. No endpoint depends on it.
func (r *Rendering) IsURLFile(id child.ID) bool {
	return r.urlFile != nil && id == child.IDOf(r.urlFile)
}

// keptWhileStopped returns the objects that stay while the workspace is stopped: the access-control objects and the file of URLs.
func (r *Rendering) keptWhileStopped() []solver.Object {
	if r.urlFile == nil {
		return r.Objects
	}
	return append(slices.Clip(r.Objects), r.urlFile)
}
