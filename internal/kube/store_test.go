package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// undecodableClass makes routingJSON return a routing that does not decode.
const undecodableClass = "!"

// routingJSON takes "name@resourceVersion:class". The UID is the name.
func routingJSON(short string) string {
	name, rest, _ := strings.Cut(short, "@")
	version, class, _ := strings.Cut(rest, ":")
	content := fmt.Sprintf(`"spec":{"routingClass":%q}`, class)
	if class == undecodableClass {
		// Decoding stops at this field, before it has reached the metadata.
		content = `"status":{"stoppedAt":"noon"}`
	}
	return fmt.Sprintf(`{%s,"metadata":{"namespace":"team","name":%q,"uid":%[2]q,"resourceVersion":%q}}`, content, name, version)
}

func routings(short ...string) (objects []string) {
	for _, s := range short {
		objects = append(objects, routingJSON(s))
	}
	return objects
}

func keyOf(name string) client.ObjectKey { return client.ObjectKey{Namespace: "team", Name: name} }

// describe is the inverse of routingJSON.
func describe(e *Entry[string]) string {
	if e == nil {
		return "nil"
	}
	return e.Key.Name + "@" + e.ResourceVersion + ":" + e.Value
}

// fixture is a started store that keeps each routing's class, and indexes it by each letter of that class.
type fixture struct {
	*scriptedServer
	store   *Store[string]
	changes chan string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	keep := func(routing *v1alpha1.WorkspaceRouting, err error) string {
		if err != nil {
			return undecodableClass
		}
		return routing.Spec.RoutingClass
	}
	index := func(e *Entry[string]) []string { return strings.Split(e.Value, "") }
	f := &fixture{newScriptedServer(t), NewStore(Source{Kind: kinds.WorkspaceRouting}, keep, index), make(chan string, 1000)}
	f.store.OnChange(func(old, current *Entry[string]) { f.changes <- describe(old) + " > " + describe(current) })
	f.store.Start(t.Context(), f.client)
	return f
}

// fill serves the first list at version 10, discards its notifications, and returns the open watch.
func (f *fixture) fill(short ...string) *exchange {
	f.t.Helper()
	f.expectList().list("10", routings(short...)...)
	watch := f.expectWatch("10").open()
	if err := f.store.Wait(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
	for range short {
		receive(f.t, f.changes)
	}
	return watch
}

// wantChanges checks the next notifications, and that no other is waiting.
func (f *fixture) wantChanges(want ...string) {
	f.t.Helper()
	var got []string
	for len(got) < len(want) || len(f.changes) > 0 {
		got = append(got, receive(f.t, f.changes))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("notifications (-want +got):\n%s", diff)
	}
}

func (f *fixture) wantEntries(entries []*Entry[string], want ...string) {
	f.t.Helper()
	var got []string
	for _, e := range entries {
		got = append(got, describe(e))
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Errorf("entries (-want +got):\n%s", diff)
	}
}

func TestStoreFollowsAWatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.expectList().list("10", routings("a@1:x", "b@2:x")...)
	watch := f.expectWatch("10")
	f.wantChanges("nil > a@1:x", "nil > b@2:x")

	watch.event("ADDED", routingJSON("c@11:y")).event("MODIFIED", routingJSON("a@12:y"))
	// Neither a repeated event, nor a bookmark, nor the deletion of an unknown object is a change.
	watch.event("MODIFIED", routingJSON("a@12:y")).event("BOOKMARK", `{"metadata":{"resourceVersion":"13"}}`)
	watch.event("DELETED", routingJSON("unknown@14:x")).event("DELETED", routingJSON("b@15:x"))
	f.wantChanges("nil > c@11:y", "a@1:x > a@12:y", "b@2:x > nil")
	f.wantEntries(f.store.List(), "a@12:y", "c@11:y")
	f.wantEntries([]*Entry[string]{f.store.Get(keyOf("a")), f.store.Get(keyOf("b"))}, "a@12:y", "nil")
}

func TestStoreIndexes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("a@1:xy", "b@2:x", "c@3:")
	before := f.store.Find("x")
	f.wantEntries(before, "a@1:xy", "b@2:x")
	f.wantEntries(f.store.Find("y"), "a@1:xy")
	f.wantEntries(f.store.Find("z"))

	watch.event("MODIFIED", routingJSON("a@11:yz"))
	f.wantChanges("a@1:xy > a@11:yz")
	f.wantEntries(f.store.Find("x"), "b@2:x")
	f.wantEntries(f.store.Find("y"), "a@11:yz")
	f.wantEntries(f.store.Find("z"), "a@11:yz")
	// A result that the caller holds does not change.
	f.wantEntries(before, "a@1:xy", "b@2:x")

	watch.event("DELETED", routingJSON("a@12:yz")).event("DELETED", routingJSON("b@13:x"))
	f.wantChanges("a@11:yz > nil", "b@2:x > nil")
	if len(f.store.indexed) > 0 {
		t.Errorf("index keys with no entries are kept: %v", f.store.indexed)
	}
}

func TestListenersSeeTheChangedStore(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("a@1:x")
	seen := make(chan []*Entry[string], 1)
	f.store.OnChange(func(_, current *Entry[string]) { seen <- append(f.store.Find("y"), f.store.Get(current.Key)) })
	watch.event("MODIFIED", routingJSON("a@11:y"))
	f.wantEntries(receive(t, seen), "a@11:y", "a@11:y")
	f.wantChanges("a@1:x > a@11:y")
}

func TestStoreCanBeReadWhileItChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("a@1:x")
	const last = "200"
	var readers sync.WaitGroup
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	for range 2 {
		readers.Go(func() {
			for f.store.Get(keyOf("a")).ResourceVersion != last && ctx.Err() == nil {
				// An update replaces an entry in one step.
				if len(f.store.Find("x")) != 1 || len(f.store.List()) != 1 || !f.store.Connection().Up {
					t.Error("a reader saw half of an update")
					return
				}
			}
		})
	}
	for version := 11; version <= 200; version++ {
		watch.event("MODIFIED", routingJSON(fmt.Sprintf("a@%d:x", version)))
	}
	readers.Wait()
	f.wantEntries(f.store.List(), "a@"+last+":x")
}

func TestStoreKeepsMetadataButNoManagedFields(t *testing.T) {
	t.Parallel()
	s := newScriptedServer(t)
	store := NewStore(Source{Kind: kinds.WorkspaceRouting}, func(r *v1alpha1.WorkspaceRouting, _ error) int { return len(r.ManagedFields) }, nil)
	store.Start(t.Context(), s.client)
	s.expectList().list("10", `{"metadata":{"namespace":"team","name":"a","uid":"u","resourceVersion":"7",`+
		`"deletionTimestamp":"2030-01-01T00:00:00Z","managedFields":[{"manager":"kubectl"}]}}`)
	s.expectWatch("10")
	want := &Entry[int]{Meta{Key: keyOf("a"), UID: "u", ResourceVersion: "7", Deleting: true}, 0}
	if diff := cmp.Diff(want, store.Get(keyOf("a"))); diff != "" {
		t.Errorf("entry (-want +got):\n%s", diff)
	}
}

func TestAnUndecodableObjectAffectsOnlyItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("a@1:x", "b@2:!", "c@3:x")
	f.wantEntries(f.store.List(), "a@1:x", "b@2:!", "c@3:x")

	watch.event("MODIFIED", routingJSON("a@11:!")).event("MODIFIED", routingJSON("b@12:y")).event("DELETED", routingJSON("a@13:!"))
	watch.event("ADDED", routingJSON("d@14:!")).end()
	// The next watch resumes after the last event, with no new list.
	f.expectVersionCheck().list("14")
	f.expectWatch("14")
	f.wantChanges("a@1:x > a@11:!", "b@2:! > b@12:y", "a@11:! > nil", "nil > d@14:!")
}

func TestWaitNeedsAListAndAnOpenWatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantWaiting := func(when string) {
		t.Helper()
		// If the store were ready too, Wait would choose between the two at random.
		for range 50 {
			if err := f.store.Wait(cancelled); !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, Wait returned %v", when, err)
			}
		}
	}
	list := f.expectList()
	wantWaiting("before the list")
	list.list("10", routingJSON("a@1:x"))
	f.expectWatch("10").fail(http.StatusForbidden, "Forbidden")
	list = f.expectList()
	wantWaiting("after a forbidden watch")

	list.list("10", routingJSON("a@1:x"))
	f.expectWatch("10").open()
	ctx, stop := context.WithTimeout(t.Context(), testTimeout)
	defer stop()
	if err := f.store.Wait(ctx); err != nil {
		t.Errorf("with an open watch, Wait returned %v", err)
	}
}

func TestStoreReflectsAWriteOnceItsEventHasArrived(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	watch := f.fill("updated@9:x", "deleted@2:x")
	at := func(name, version string) client.Object {
		return &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: "deleted", ResourceVersion: version}}
	}
	for _, step := range []struct {
		write            Write
		eventType, event string
	}{
		{Wrote(at("created", "11")), "ADDED", "created@11:x"},
		{Wrote(at("updated", "12")), "MODIFIED", "updated@12:x"},
		{WroteOver(at("updated", "12")), "MODIFIED", "updated@13:x"},
		{Deleted(at("deleted", "2")), "DELETED", "deleted@14:x"},
	} {
		before := f.store.Reflects(step.write)
		watch.event(step.eventType, routingJSON(step.event))
		receive(t, f.changes)
		if after := f.store.Reflects(step.write); before || !after {
			t.Errorf("%s: Reflects is %t before the event and %t after it", step.event, before, after)
		}
	}
}
