package kube

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// wantOutage checks that the store and the readiness probe both report a lost connection.
func (f *fixture) wantOutage() {
	f.t.Helper()
	if connection, err := f.store.Connection(), f.client.Health.Err(); connection.Up || err == nil {
		f.t.Errorf("in an outage, the connection is %+v and the health is %v", connection, err)
	}
}

// awaitNewConnection waits until the store is healthy, on a connection that began after the given one.
func (f *fixture) awaitNewConnection(old lifecycle.Uptime) {
	f.t.Helper()
	eventually(f.t, "the store has a new connection", func() bool {
		connection := f.store.Connection()
		return connection.Up && connection.Since.After(old.Since) && f.client.Health.Err() == nil
	})
}

func TestAWatchThatEndsIsResumed(t *testing.T) {
	t.Parallel()
	// The cluster's version is compared as a number: "100" is later than "12".
	for _, clusterVersion := range []string{"12", "100"} {
		t.Run("at version "+clusterVersion, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			watch := f.fill("a@1:x")
			before := f.store.Connection()
			watch.event("BOOKMARK", `{"metadata":{"resourceVersion":"12"}}`).end()

			check := f.expectVersionCheck()
			if want := "/apis/workspacerouting.io/v1alpha1/namespaces/default/workspaceroutings"; check.URL.Path != want {
				t.Errorf("the version is read from %s, want %s", check.URL.Path, want)
			}
			check.list(clusterVersion, routingJSON("ignored@3:x"))
			f.expectWatch("12").event("MODIFIED", routingJSON("a@101:y"))
			f.wantChanges("a@1:x > a@101:y")
			if after := f.store.Connection(); !after.Up || after != before {
				t.Errorf("the connection went from %+v to %+v, though no event was missed", before, after)
			}
		})
	}
}

func TestStoreListsAgainWhenItMayHaveMissedEvents(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*fixture, *exchange){
		"the watch expires": func(_ *fixture, watch *exchange) {
			watch.event("ERROR", failure(http.StatusGone, "Expired"))
		},
		"the watch reports another error": func(_ *fixture, watch *exchange) {
			watch.event("ERROR", failure(http.StatusTooManyRequests, "TooManyRequests"))
		},
		"the watch sends something that is not JSON": func(_ *fixture, watch *exchange) {
			watch.write("<html>")
		},
		"the version is too old to resume from": func(f *fixture, watch *exchange) {
			watch.end()
			f.expectVersionCheck().list("20")
			f.expectWatch("11").fail(http.StatusGone, "Expired")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			watch := f.fill("same@1:x", "edited@2:x", "recreated@3:x").event("ADDED", routingJSON("deleted@11:x"))
			f.wantChanges("nil > deleted@11:x")
			before, same := f.store.Connection(), f.store.Get(keyOf("same"))

			interrupt(f, watch)
			list := f.expectList()
			if err := f.client.Health.Err(); err != nil {
				t.Errorf("the program is unready: %v", err)
			}
			recreated := `{"metadata":{"namespace":"team","name":"recreated","uid":"new","resourceVersion":"3"}}`
			list.list("20", append(routings("same@1:x", "edited@15:y", "added@16:x"), recreated)...)
			f.expectWatch("20").open()

			f.wantChanges("edited@2:x > edited@15:y", "nil > added@16:x", "recreated@3:x > recreated@3:", "deleted@11:x > nil")
			f.wantEntries(f.store.Find("x"), "added@16:x", "same@1:x")
			if f.store.Get(keyOf("same")) != same {
				t.Error("the entry of an unchanged object was built again")
			}
			f.awaitNewConnection(before)
		})
	}
}

func TestStoreFollowsARestoredEtcd(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("a@1:x").event("MODIFIED", routingJSON("a@11:y")).event("ADDED", routingJSON("b@12:x"))
	f.wantChanges("a@1:x > a@11:y", "nil > b@12:x")
	before := f.store.Connection()

	watch.end()
	f.expectVersionCheck().list("9")
	f.expectList().list("9", routingJSON("a@1:x"))
	watch = f.expectWatch("9")
	f.wantChanges("a@11:y > a@1:x", "b@12:x > nil")
	watch.event("MODIFIED", routingJSON("a@10:z"))
	f.wantChanges("a@1:x > a@10:z")
	f.awaitNewConnection(before)
}

func TestStoreKeepsItsEntriesThroughAnOutage(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*fixture){
		"the version check fails": func(f *fixture) {
			f.expectVersionCheck().fail(http.StatusServiceUnavailable, "ServiceUnavailable")
		},
		"the watch is forbidden": func(f *fixture) {
			f.expectVersionCheck().list("11")
			f.expectWatch("11").fail(http.StatusForbidden, "Forbidden")
		},
		"a list is cut short": func(f *fixture) {
			f.expectVersionCheck().list("20")
			f.expectWatch("11").fail(http.StatusGone, "Expired")
			f.expectList().write(`{"metadata":{"resourceVersion":"20"},"items":[` + routingJSON("b@12:y")).end()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			watch := f.fill("a@1:x")
			before := f.store.Connection()
			watch.event("ADDED", routingJSON("b@11:x")).end()

			fail(f)
			list := f.expectList()
			f.wantOutage()
			f.wantEntries(f.store.List(), "a@1:x", "b@11:x")

			list.list("20", routings("a@1:x", "b@11:x")...)
			f.expectWatch("20").open()
			f.awaitNewConnection(before)
			f.wantChanges("nil > b@11:x")
		})
	}
}

func TestAThrottledWatchIsRetriedWithoutAList(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill()
	before := f.store.Connection()
	watch.event("ADDED", routingJSON("a@11:x")).end()
	f.expectVersionCheck().list("11")
	f.expectWatch("11").fail(http.StatusTooManyRequests, "TooManyRequests")

	check := f.expectVersionCheck()
	f.wantOutage()
	check.list("11")
	f.expectWatch("11").open()
	f.awaitNewConnection(before)
}

func TestAMissingCRDIsNoOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	list := f.expectList()
	if f.store.Connection().Up {
		t.Error("the connection is up before the first response")
	}
	list.fail(http.StatusNotFound, "NotFound")
	f.expectList()
	if connection, err := f.store.Connection(), f.client.Health.Err(); !connection.Up || err != nil {
		t.Errorf("the connection is %+v and the health is %v", connection, err)
	}
}

func TestAPagedListIsAppliedAsAWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.fill("a@1:x", "b@2:x").event("ERROR", failure(http.StatusGone, "Expired"))
	f.expectList().page("20", "second", routingJSON("a@15:y"))

	second := f.expect("continue=second", "limit=500")
	f.wantChanges()
	if f.store.Connection().Up {
		t.Error("the connection is up between two pages")
	}
	second.list("20", routings("b@2:x", "c@16:x")...)
	f.expectWatch("20")
	f.wantChanges("a@1:x > a@15:y", "nil > c@16:x")
	if !f.store.Connection().Up {
		t.Error("the connection is down after the last page")
	}
}

func TestASourceNarrowsListsAndWatches(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		source                 Source
		path, selector, header string
	}{
		"a built-in kind by label": {
			Source{Kind: kinds.Service, Label: "ours"},
			"/api/v1/services", "labelSelector=ours", `"kind":"Service","apiVersion":"v1"`,
		},
		"a built-in kind by name": {
			Source{Kind: kinds.ConfigMap, Namespace: "team", Name: "a"},
			"/api/v1/namespaces/team/configmaps", "fieldSelector=metadata.name=a", `"kind":"ConfigMap","apiVersion":"v1"`,
		},
		"a custom resource by label": {
			Source{Kind: kinds.WorkspaceShare, Namespace: "team", Label: "ours"},
			"/apis/workspacerouting.io/v1alpha1/namespaces/team/workspaceshares", "labelSelector=ours", `"kind":"WorkspaceShare"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, changed := newScriptedServer(t), make(chan struct{}, 1)
			store := NewNotifier(tc.source, func() { changed <- struct{}{} })
			store.Start(t.Context(), s.client)
			list := s.expect("watch=", tc.selector)
			list.list("10")
			watch := s.expect("watch=true", "resourceVersion=10", tc.selector)
			if list.URL.Path != tc.path || watch.URL.Path != tc.path {
				t.Errorf("listed %s and watched %s, want %s", list.URL.Path, watch.URL.Path, tc.path)
			}
			watch.event("ADDED", `{`+tc.header+`,"metadata":{"namespace":"team","name":"a","resourceVersion":"11"}}`)
			receive(t, changed)
			if store.Get(keyOf("a")) == nil {
				t.Error("the store lacks the object")
			}
		})
	}
}

func TestStoreClosesItsWatchWhenItsContextEnds(t *testing.T) {
	t.Parallel()
	s := newScriptedServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	NewNotifier(Source{Kind: kinds.WorkspaceRouting}, func() {}).Start(ctx, s.client)
	s.expectList().list("10")
	watch := s.expectWatch("10").open()
	cancel()
	receive(t, watch.Context().Done())
}

func TestCombinedConnections(t *testing.T) {
	t.Parallel()
	early, late := lifecycle.Uptime{Up: true, Since: time.Unix(1, 0)}, lifecycle.Uptime{Up: true, Since: time.Unix(2, 0)}
	if early.And(late) != late || late.And(early) != late {
		t.Error("two connections are not up since the later one began")
	}
	if early.And(lifecycle.Uptime{}).Up || (lifecycle.Uptime{}).And(early).Up {
		t.Error("two connections are up while one is down")
	}
}
