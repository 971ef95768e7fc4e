package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// startDashboard stands in for a platform's dashboard, and returns its URL. Like the provider, it asks for no password.
func (d demo) startDashboard(ctx context.Context) (string, error) {
	listener, err := listen(ctx, 0)
	if err != nil {
		return "", err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", d.showDashboard)
	for verb, stopped := range map[string]bool{"start": false, "stop": true} {
		mux.HandleFunc("GET /"+verb+"/{namespace}/{name}", func(w http.ResponseWriter, r *http.Request) {
			if err := d.setStopped(r.Context(), r.PathValue("namespace"), r.PathValue("name"), stopped); err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			http.Redirect(w, r, "/", http.StatusSeeOther)
		})
	}
	return "http://" + serve(ctx, listener, mux).Addr, nil
}

func (d demo) setStopped(ctx context.Context, namespace, name string, stopped bool) error {
	routing := &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	return d.cluster.Patch(ctx, routing, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"stopped":%t}}`, stopped)))
}

func (d demo) showDashboard(w http.ResponseWriter, r *http.Request) {
	var routings v1alpha1.WorkspaceRoutingList
	if err := d.cluster.List(r.Context(), &routings); err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	origins := []string{d.loginURL()}
	for i := range routings.Items {
		for _, address := range slices.Sorted(maps.Values(urlsOf(&routings.Items[i]))) {
			if origin, err := access.OriginOf(address); err == nil && origin == address {
				origins = append(origins, origin)
			}
		}
	}
	show(w, "dashboard.html", struct {
		Login, HealthPath string
		Routings          []v1alpha1.WorkspaceRouting
		Origins           []string
	}{d.loginURL(), access.HealthPath, routings.Items, origins})
}
