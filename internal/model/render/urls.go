package render

import (
	"bytes"
	"encoding/json"
	"slices"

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

// URLs is what a workspace is told about itself, and the format of that file.
type URLs struct {
	Main   string            `json:"mainUrl"`
	ByName map[string]string `json:"endpoints"`
	// Hosts are all that lead to the workspace or are about to, sorted.
	Hosts []string `json:"hosts"`
}

func (u *URLs) addHosts(routes ...v1alpha1.RouteStatus) {
	for _, route := range routes {
		u.Hosts = append(u.Hosts, HostOf(route.Origin))
	}
}

func (u *URLs) sortHosts() { u.Hosts = slices.Compact(slices.Sorted(slices.Values(u.Hosts))) }

// URLs does not wait for the router. But while a move is under way, it has the URL that works.
func (r *Rendering) URLs() URLs {
	urls := URLs{ByName: map[string]string{}}
	for _, e := range r.Endpoints {
		carrier := slices.IndexFunc(e.Was.Routes, func(route v1alpha1.RouteStatus) bool { return route.State.CarriesURL() })
		switch {
		case e.Duplicate || e.Publish == solver.PublishNothing:
			continue
		case e.Publish == solver.PublishInCluster:
			urls.ByName[e.Name] = e.InternalURL(r.Routing.Namespace, e.Service(true))
		case carrier >= 0:
			urls.ByName[e.Name] = e.URL(e.Was.Routes[carrier].Origin)
		case e.Route != nil:
			urls.ByName[e.Name] = e.URL(e.Origin)
		}
		if urls.addHosts(e.Was.Routes...); e.Route != nil {
			urls.Hosts = append(urls.Hosts, e.host)
		}
	}
	if main := r.Main(); main != nil {
		urls.Main = urls.ByName[main.Name]
	}
	urls.sortHosts()
	return urls
}

// URLsIn returns those that a status has.
func URLsIn(status *v1alpha1.WorkspaceRoutingStatus) URLs {
	urls := URLs{Main: status.MainURL, ByName: map[string]string{}}
	for _, endpoints := range status.ExposedEndpoints {
		for i := range endpoints {
			e := &endpoints[i]
			if urls.addHosts(e.Routes...); e.URL != "" {
				urls.ByName[e.Name] = e.URL
			}
		}
	}
	urls.sortHosts()
	return urls
}

// addURLFile mounts the file as the config says, or as it did when the pod was made. It is a Secret
// only because we write those already: a ConfigMap would need rights in every namespace.
func (r *renderer) addURLFile() {
	mounted := r.Config.URLFile
	if isRunning := r.Routing.Status.Phase != "" && !r.isStarting(); isRunning && !r.forNewPod {
		mounted = slices.ContainsFunc(ptr.Deref(r.running(), v1alpha1.PodAdditions{}).Volumes, func(v corev1.Volume) bool { return v.Name == URLVolume })
	}
	// The injector gives it to any new pod, whatever the status says.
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
	r.stamp(r.urlFile, nil)
	if mounted {
		volume, mount := pod.SecretVolume(URLVolume, r.urlFile.Name, urlDirectory)
		// No pod waits for it, and none hangs once the admin has switched it off.
		volume.Secret.Optional = new(true)
		additions := ptr.Deref(r.PodAdditions, v1alpha1.PodAdditions{})
		additions.Volumes, additions.VolumeMounts = append(slices.Clip(additions.Volumes), volume), append(slices.Clip(additions.VolumeMounts), mount)
		r.PodAdditions = &additions
	}
}

// IsURLFile reports whether a child is that file, which no endpoint needs.
func (r *Rendering) IsURLFile(id child.ID) bool {
	return r.urlFile != nil && id == child.IDOf(r.urlFile)
}

// lasting returns the objects that stay while the workspace is stopped. Unlike the guards, the file of URLs holds up no route.
func (r *Rendering) lasting() []solver.Object {
	if r.urlFile == nil {
		return r.Objects
	}
	return append(slices.Clip(r.Objects), r.urlFile)
}
