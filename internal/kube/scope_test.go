package kube

import (
	"net/http"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func newScopeFixture(t *testing.T) (*fixture, *Scope[string], chan string) {
	f, refusals := &fixture{scriptedServer: newScriptedServer(t), changes: make(chan string, 100)}, make(chan string, 100)
	scope := NewScope(f.client, Source{Kind: kinds.WorkspaceRouting}, func(source Source) *Store[string] {
		f.store = NewStore(source, func(routing *v1alpha1.WorkspaceRouting, _ error) string { return routing.Spec.RoutingClass }, nil)
		f.store.OnChange(func(old, current *Entry[string]) { f.changes <- describe(old) + " > " + describe(current) })
		return f.store
	})
	scope.Refused = func(namespace string) { refusals <- namespace }
	return f, scope, refusals
}

func TestAScopeHandsOverFromTheClusterToANamespace(t *testing.T) {
	t.Parallel()
	f, scope, _ := newScopeFixture(t)
	scope.Start(t.Context(), "")
	if scope.In("team") != nil {
		t.Error("a store is offered before it is filled")
	}
	f.fill("a@1:x")
	whole := f.store

	scope.Start(t.Context(), "team")
	f.fill("a@1:x")
	if scope.In("team") != whole || scope.In("other") != whole {
		t.Error("the cluster's store does not serve every namespace")
	}
	scope.Stop("")
	f.wantChanges("a@1:x > nil")
	if scope.In("team") != f.store || scope.In("other") != nil {
		t.Error("a namespace's store has to serve that namespace, and no other")
	}
	// A pass may still be reading the store that has stopped.
	f.wantEntries(whole.List(), "a@1:x")
}

func TestOnlyARefusalForTheWholeClusterMakesTheProgramUnready(t *testing.T) {
	t.Parallel()
	for namespace, wantUnready := range map[string]bool{"team": false, "": true} {
		f, scope, refusals := newScopeFixture(t)
		scope.Start(t.Context(), namespace)
		list := f.expectList()
		if strings.Contains(list.URL.Path, "/namespaces/team/") == wantUnready {
			t.Errorf("namespace %q is listed at %s", namespace, list.URL.Path)
		}
		list.fail(http.StatusForbidden, "Forbidden")
		if got := receive(t, refusals); got != namespace {
			t.Errorf("got a refusal for %q, want %q", got, namespace)
		}
		f.expectList()
		if err := f.client.Health.Err(); (err != nil) != wantUnready {
			t.Errorf("after a refusal for %q, the health is %v", namespace, err)
		}
		scope.Stop(namespace)
		eventually(t, "a stopped store no longer counts", func() bool { return f.client.Health.Err() == nil })
	}
}
