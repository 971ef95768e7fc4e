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

// Health tracks the errors that keep the program from reading the cluster, for the log and for /readyz.
type Health struct {
	mu      sync.Mutex
	failing map[string]error
	logged  map[string]bool
}

func newHealth() *Health {
	return &Health{failing: map[string]error{}, logged: map[string]bool{}}
}

// Report records the latest result of an activity that is retried until it succeeds. Each cause is logged once per outage.
func (h *Health) Report(log logr.Logger, activity string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.failing[activity] = err
		cause := causeOf(err)
		switch {
		case h.logged[cause]:
		case apierrors.IsTooManyRequests(err):
			// A healthy API server responds with 429 while it fills its watch cache for a kind.
			log.Info("Waiting for a busy API server", "cause", err.Error())
		default:
			log.Error(err, "Waiting, and will retry")
		}
		h.logged[cause] = true
		return
	}
	delete(h.failing, activity)
	if len(h.failing) == 0 && len(h.logged) > 0 {
		clear(h.logged)
		log.Info("No longer waiting")
	}
}

// causeOf reduces an error to text that is the same for all requests that fail for the same reason.
func causeOf(err error) string {
	if _, ok := errors.AsType[*url.Error](err); ok {
		return "unreachable"
	}
	if reason := apierrors.ReasonForError(err); reason != "" && !apierrors.IsForbidden(err) {
		return string(reason)
	}
	return err.Error()
}

// Err returns the error of one failing activity, or nil if none is failing.
func (h *Health) Err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.failing) == 0 {
		return nil
	}
	return h.failing[slices.Min(slices.Collect(maps.Keys(h.failing)))]
}

// Await calls try until it succeeds or ctx ends, and reports each result to Health.
func (c *Client) Await(ctx context.Context, activity string, try func(context.Context) error) error {
	return wait.PollUntilContextCancel(ctx, 2*time.Second, true, func(context.Context) (bool, error) {
		err := try(ctx)
		if ctx.Err() == nil {
			c.Health.Report(logr.FromContextOrDiscard(ctx), activity, err)
		}
		return err == nil, nil
	})
}
