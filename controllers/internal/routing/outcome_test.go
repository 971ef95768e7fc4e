package routing

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

var now = m.SharedAt

func in(seconds int) time.Time { return now.Add(time.Duration(seconds) * time.Second) }

func services(children ...child.Child) child.Seen {
	seen := child.Seen{}
	for i, c := range children {
		seen[child.Service(string(rune('a'+i)))] = c
	}
	return seen
}

func TestOutcome(t *testing.T) {
	var (
		conflict    = apierrors.NewConflict(schema.GroupResource{}, "shop", errors.New("changed"))
		stored      = statusResult{stored: true}
		present     = child.Child{Presence: child.Ours}
		benignFault = child.Child{Fault: &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Message: "conflict", Benign: true}}
	)
	for _, tc := range []struct {
		name        string
		results     results
		wasRetrying bool
		retry       bool
		wake        time.Time
		logged      string
	}{
		{name: "nothing is left to do", results: results{status: stored, children: services(present)}},
		{name: "the routing has changed", results: results{aborted: true}, retry: true},
		{name: "the routing cannot be read", results: results{aborted: true, routingErr: errors.New("read")}, retry: true, logged: "read"},
		{name: "recording the class conflicts", results: results{status: stored, routingErr: conflict}, retry: true},
		{name: "the status conflicts", results: results{status: statusResult{err: conflict}}, retry: true},
		{name: "the status is refused", results: results{status: statusResult{err: errors.New("status")}}, retry: true, logged: "status"},
		{name: "a share is refused", results: results{status: stored, shares: sharesResult{err: errors.New("share")}}, retry: true, logged: "share"},

		{name: "a child cannot be created", results: results{children: services(m.Uncreated)}, retry: true, logged: "uncreated"},
		{name: "equal faults are logged once", results: results{children: services(m.Uncreated, m.Uncreated, m.Unread)}, retry: true, logged: "uncreated\nunread"},
		{name: "the user's faults are not logged", results: results{children: services(m.Invalid, m.Taken)}, retry: true},
		{name: "a benign fault is not logged", results: results{children: services(benignFault)}, retry: true},

		{name: "the status error is logged first", retry: true, logged: "status",
			results: results{status: statusResult{err: errors.New("status")}, routingErr: errors.New("class"), children: services(m.Uncreated)}},
		{name: "a conflict hides no other error", retry: true, logged: "uncreated",
			results: results{status: statusResult{err: conflict}, children: services(m.Uncreated), shares: sharesResult{err: errors.New("share")}}},

		{name: "a route's timer", results: results{status: stored, routesWake: in(5)}, wake: in(5)},
		{name: "a route's timer waits for a postponed status", results: results{status: statusResult{heldUntil: in(2)}, routesWake: in(-1)}, wake: in(2)},
		{name: "a route's timer does not spin on a status that is too large", results: results{routesWake: in(-1)}},
		{name: "a stop has something to close", results: results{status: stored, children: services(present), stopWake: in(30)}, wake: in(30)},
		{name: "a stop has only a Secret left", results: results{status: stored, children: child.Seen{{Kind: kinds.Secret}: present}, stopWake: in(30)}},
		{name: "a share ends first", results: results{status: stored, routesWake: in(5), shares: sharesResult{wake: in(3)}, childrenWake: in(4)}, wake: in(3)},
		{name: "a back-off ends first", results: results{status: stored, routesWake: in(5), shares: sharesResult{wake: in(3)}, childrenWake: in(1)}, wake: in(1)},
		{name: "timers run during retries", results: results{aborted: true, childrenWake: in(4)}, wasRetrying: true, retry: true, wake: in(4)},
		{name: "the first success gets a follow-up", results: results{status: stored, routesWake: in(5)}, wasRetrying: true, wake: now},
	} {
		got, logged := tc.results.outcome(tc.wasRetrying, now), ""
		if got.Err != nil {
			logged = got.Err.Error()
		}
		if got.Retry != tc.retry || !got.Wake.Equal(tc.wake) || logged != tc.logged {
			t.Errorf("%s: got %+v, want retry %t, wake %v and error %q", tc.name, got, tc.retry, tc.wake, tc.logged)
		}
	}
}

func TestRequeue(t *testing.T) {
	r := &Controller{backoff: kube.Backoff()}
	// The rows are consecutive passes over one routing.
	for _, tc := range []struct {
		name    string
		outcome Outcome
		want    time.Duration
	}{
		{"done", Outcome{}, 0},
		{"a timer", Outcome{Wake: in(5)}, 5 * time.Second},
		{"a timer that has run out", Outcome{Wake: in(-5)}, time.Millisecond},
		{"the first retry", Outcome{Retry: true}, 50 * time.Millisecond},
		{"the second retry, before a timer", Outcome{Retry: true, Wake: in(5)}, 100 * time.Millisecond},
		{"a timer before the third retry", Outcome{Retry: true, Wake: now.Add(10 * time.Millisecond)}, 10 * time.Millisecond},
		{"a success", Outcome{}, 0},
		{"the back-off starts again", Outcome{Retry: true}, 50 * time.Millisecond},
	} {
		got := r.requeue(reconcile.Request{}, tc.outcome, now)
		if got.RequeueAfter != tc.want || tc.want != 0 && *got.Priority != int(kube.Background) {
			t.Errorf("%s: got %+v, want %v in the background", tc.name, got, tc.want)
		}
	}
}

func TestAnErrorIsLoggedOnceWhileItRepeats(t *testing.T) {
	var lines int
	ctx, cancel := context.WithCancel(logr.NewContext(t.Context(), funcr.New(func(_, _ string) { lines++ }, funcr.Options{})))
	var last string
	var counts []int
	a, b := errors.New("a"), errors.New("b")
	for _, err := range []error{a, a, b, nil, b} {
		last = logIfNew(ctx, err, last)
		counts = append(counts, lines)
	}
	cancel()
	logIfNew(ctx, a, last)
	if diff := cmp.Diff([]int{1, 1, 2, 2, 3, 3}, append(counts, lines)); diff != "" {
		t.Errorf("lines logged after each pass (-want +got):\n%s", diff)
	}
}
