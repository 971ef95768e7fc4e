package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// apps are what runs in the samples. They know nothing of the login but the header that names the person.
type apps struct {
	cluster client.Reader
	// proxyURI is what an injected pod finds in VSCODE_PROXY_URI.
	proxyURI string
	devPort  int
}

// run serves the app of an endpoint.
func (a apps) run(ctx context.Context, endpoint string, listener net.Listener) {
	switch endpoint {
	case "echo":
		go echo(listener)
	case "editor":
		serve(ctx, listener, http.HandlerFunc(a.editor))
	case "api":
		serve(ctx, listener, http.HandlerFunc(a.api))
	default:
		serve(ctx, listener, plainApp(endpoint))
	}
}

func echo(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer connection.Close()
			_, _ = io.Copy(connection, connection)
		}()
	}
}

func plainApp(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		show(w, "app.html", struct{ Name, User, Host, SignOut string }{name, userOf(r), r.Host, access.SignOutPath})
	}
}

// origins asks each time, since a change of config moves them. If it cannot, it answers the request.
func (a apps) origins(w http.ResponseWriter, r *http.Request) (_ origins, ok bool) {
	var routing v1alpha1.WorkspaceRouting
	err := a.cluster.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: "studio"}, &routing)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return originsOf(&routing), err == nil
}

func userOf(r *http.Request) string { return r.Header.Get("X-Forwarded-User") }

func (a apps) editor(w http.ResponseWriter, r *http.Request) {
	if urls, ok := a.origins(w, r); ok {
		port := strconv.Itoa(a.devPort)
		show(w, "editor.html", struct {
			origins
			User, SignOut, Port, PortURL string
		}{urls, userOf(r), access.SignOutPath, port, strings.ReplaceAll(a.proxyURI, "{{port}}", port)})
	}
}

// note is what the API takes, and gives back with its author.
type note struct {
	Text string `json:"text,omitempty"`
	User string `json:"user"`
}

// api lets the editor's page read its answers. The sidecar answers the preflight, and leaves that to the app.
func (a apps) api(w http.ResponseWriter, r *http.Request) {
	urls, ok := a.origins(w, r)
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
