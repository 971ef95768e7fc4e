package kube

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestTheQueueIsFair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := map[string]bool{"c1": true, "c2": true, "c3": true}
		q := newFairQueue(priorityqueue.New[reconcile.Request](""), Limits{MaxQuick: 2, SlowAfter: time.Second, MaxTotal: 8, MaxLarge: 1, IsLarge: func(key client.ObjectKey) bool { return large[key.Name] }})
		defer q.ShutDown()
		started := make(chan string, 100)
		release := map[string]chan struct{}{}
		add := func(priority Priority, names ...string) {
			for _, name := range names {
				q.AddWithOpts(priorityqueue.AddOpts{Priority: new(int(priority))}, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: name[:1], Name: name}})
			}
		}
		for _, name := range strings.Fields("a1 a2 a3 a4 a5 b1 c1 c2 c3 c4") {
			release[name] = make(chan struct{})
		}
		expect := func(want ...string) {
			t.Helper()
			synctest.Wait()
			var got []string
			for len(started) > 0 {
				got = append(got, <-started)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("started %v, want %v", got, want)
			}
		}
		add(Background, "a1", "a2", "a3", "a4", "a5", "b1")
		for range q.limits.MaxTotal {
			// Passes that turned slow at the same instant would free two workers, which could park a3 and a4 in either order.
			time.Sleep(time.Millisecond)
			go func() {
				for request, _, done := q.GetWithPriority(); !done; request, _, done = q.GetWithPriority() {
					started <- request.Name
					<-release[request.Name]
					q.Done(request)
				}
			}()
		}
		expect("a1", "a2")

		// The slow passes make way, but not for their own namespace.
		time.Sleep(time.Second)
		expect("b1")
		add(Urgent, "a5")
		expect()
		for _, step := range [][]string{{"b1"}, {"a1", "a5"}, {"a2", "a3"}, {"a5", "a4"}, {"a3"}, {"a4"}} {
			close(release[step[0]])
			expect(step[1:]...)
		}

		// Large ones go one by one, beside the small. One that shrinks while it waits holds up none.
		add(Background, "c1")
		expect("c1")
		add(Background, "c2")
		expect()
		add(Background, "c3", "c4")
		expect("c4")
		close(release["c4"])
		expect()
		large["c2"] = false
		close(release["c1"])
		expect("c2", "c3")
		close(release["c2"])
		close(release["c3"])
		expect()
		if len(q.quotas)+len(q.running) > 0 {
			t.Errorf("left over: %v, %v", q.quotas, q.running)
		}
	})
}
