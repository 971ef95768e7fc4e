package kube

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Health tracks what keeps the program from seeing the cluster, for the log and /readyz.
type Health struct {
	mu      sync.Mutex
	failing map[string]error
	logged  map[string]bool
}

func newHealth() *Health {
	return &Health{failing: map[string]error{}, logged: map[string]bool{}}
}

// Report records the outcome of an activity that is retried until it works.
// Each cause is logged once in an outage.
func (h *Health) Report(log logr.Logger, activity string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.failing[activity] = err
		cause := causeOf(err)
		switch {
		case h.logged[cause]:
		case apierrors.IsTooManyRequests(err):
			// A healthy API server says so while it fills its cache of a kind.
			log.Info("Waiting for a busy API server", "cause", err.Error())
		default:
			log.Error(err, "Waiting, and will retry")
		}
		h.logged[cause] = true
		return
	}
	if h.failing[activity] == nil {
		return
	}
	delete(h.failing, activity)
	if len(h.failing) == 0 {
		clear(h.logged)
		log.Info("No longer waiting")
	}
}

// causeOf leaves out what differs between requests that fail for one reason.
func causeOf(err error) string {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return "unreachable"
	}
	if reason := apierrors.ReasonForError(err); reason != "" && !apierrors.IsForbidden(err) {
		return string(reason)
	}
	return err.Error()
}

// Err says what keeps us from seeing the cluster, or is nil.
func (h *Health) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.failing) == 0 {
		return nil
	}
	return h.failing[slices.Min(slices.Collect(maps.Keys(h.failing)))]
}

// Await tries something until it works or ctx ends, and reports how that goes.
func (c *Client) Await(ctx context.Context, activity string, try func(context.Context) error) error {
	return wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(context.Context) (bool, error) {
		err := try(ctx)
		if ctx.Err() == nil {
			c.Health.Report(logr.FromContextOrDiscard(ctx), activity, err)
		}
		return err == nil, nil
	})
}
