package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

const studioSample = "config/samples/studio.yaml"

// studio is the apps of that sample. They know nothing of the login but the header that names the person.
type studio struct {
	cluster client.Reader
	key     client.ObjectKey
}

// origins are those of the sample's endpoints.
type origins struct{ Editor, Preview, API string }

func originsOf(routing *v1alpha1.WorkspaceRouting) origins {
	byName := map[string]string{}
	for _, endpoints := range routing.Status.ExposedEndpoints {
		for _, e := range endpoints {
			byName[e.Name] = strings.TrimSuffix(e.URL, "/")
		}
	}
	return origins{byName["editor"], byName["preview"], byName["api"]}
}

// startStudio runs the apps, applies the sample, and waits until the sidecar stands in front of them.
func (d demo) startStudio(ctx context.Context) (origins, error) {
	manifest, err := os.ReadFile(studioSample)
	if err != nil {
		return origins{}, err
	}
	routing := &v1alpha1.WorkspaceRouting{}
	if err := yaml.UnmarshalStrict(manifest, routing); err != nil {
		return origins{}, fmt.Errorf("%s: %w", studioSample, err)
	}
	s := studio{d.cluster, client.ObjectKey{Namespace: "default", Name: routing.Name}}
	if err := s.listen(ctx, routing.Spec.Endpoints["tools"]); err != nil {
		return origins{}, err
	}
	if manifest, err = yaml.Marshal(routing); err != nil {
		return origins{}, err
	}
	if routing, err = d.apply(ctx, studioSample, manifest); err != nil {
		return origins{}, err
	}
	urls := originsOf(routing)
	for _, origin := range []string{urls.Editor, urls.Preview, urls.API} {
		if _, err := d.awaitStatus(ctx, origin, http.StatusUnauthorized); err != nil {
			return origins{}, err
		}
	}
	return urls, nil
}

// listen moves an endpoint whose port is taken on this machine, or the sidecar would lead to whatever has it.
func (s studio) listen(ctx context.Context, endpoints []v1alpha1.Endpoint) error {
	apps := map[string]http.HandlerFunc{"editor": s.editor, "preview": s.preview, "api": s.api}
	for i := range endpoints {
		e := &endpoints[i]
		if apps[e.Name] == nil {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(int(e.TargetPort)))
		if err != nil {
			if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
				return err
			}
			fmt.Printf("Port %d is taken, so endpoint %s gets port %d\n", e.TargetPort, e.Name, portOf(listener))
			e.TargetPort = int32(portOf(listener))
		}
		serve(ctx, listener, apps[e.Name])
	}
	return nil
}

// origins asks each time, since a change of config moves them. If it cannot, it answers the request.
func (s studio) origins(w http.ResponseWriter, r *http.Request) (_ origins, ok bool) {
	var routing v1alpha1.WorkspaceRouting
	err := s.cluster.Get(r.Context(), s.key, &routing)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return originsOf(&routing), err == nil
}

func userOf(r *http.Request) string { return r.Header.Get("X-Forwarded-User") }

func (s studio) editor(w http.ResponseWriter, r *http.Request) {
	if urls, ok := s.origins(w, r); ok {
		show(w, "editor.html", struct {
			origins
			User, SignOut string
		}{urls, userOf(r), access.SignOutPath})
	}
}

func (studio) preview(w http.ResponseWriter, r *http.Request) {
	show(w, "preview.html", struct{ User, SignOut string }{userOf(r), access.SignOutPath})
}

// note is what the API takes, and gives back with its author.
type note struct {
	Text string `json:"text,omitempty"`
	User string `json:"user"`
}

// api lets the editor's page read its answers. The sidecar answers the preflight, and leaves that to the app.
func (s studio) api(w http.ResponseWriter, r *http.Request) {
	urls, ok := s.origins(w, r)
	if !ok {
		return
	}
	w.Header().Set("Access-Control-Allow-Origin", urls.Editor)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	var n note
	if r.Method == http.MethodPost {
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&n); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	n.User = userOf(r)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(n)
}
