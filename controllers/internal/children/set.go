// Package children is the only code that reads or writes the children of routings.
package children

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

var (
	errGone  = errors.New("it has just been deleted or replaced")
	errStale = errors.New("the routing has changed")
)

// Set reads and writes the children of one routing during one pass. An error on one child is recorded as that child's fault, and
// the pass goes on with the others.
type Set struct {
	// Seen is the observed state of each child. Only the Set changes it.
	Seen child.Seen
	// Writes are the changes made so far.
	Writes []kube.Write
	// Stale means that the routing has changed during the pass, that its namespace is being deleted, or that the controller has lost
	// its rights there. The Set then makes no more requests, and no status is reported.
	Stale bool
	// WasForbidden means that the API server has forbidden a request.
	WasForbidden bool

	// hasLostRights is asked after the first such request.
	hasLostRights func() bool
	cache         *Cache
	rendering     *render.Rendering
	history       *History
	confirmed     bool
	// certificateFaults has the results of CertificateFault.
	certificateFaults map[string]string
}

// Lookup reads a child from the API server, unless it is already known or reading it has already failed.
func (s *Set) Lookup(ctx context.Context, id child.ID) {
	if s.Seen[id] == (child.Child{}) {
		s.try("read", id, func() error { return s.read(ctx, id) })
	}
}

// LookupExpected is Lookup for a child that should exist. It skips a child that the last pass probably failed to create, except
// for a route, whose URL must not be withdrawn on a guess.
func (s *Set) LookupExpected(ctx context.Context, id child.ID) {
	if id.Kind.Role == kinds.AsRoute || !s.history.breaker.WasOpen(child.Request{Verb: "create", Kind: id.Kind}) {
		s.Lookup(ctx, id)
	}
}

// Refresh reads a child from the API server even if it is cached, and reports whether the read succeeded.
func (s *Set) Refresh(ctx context.Context, id child.ID) bool {
	s.try("read", id, func() error { return s.read(ctx, id) })
	return s.Seen[id].Fault == nil || s.Seen[id].Presence == child.Foreign
}

func (s *Set) read(ctx context.Context, id child.ID) error {
	object, routing := id.Kind.New(), s.rendering.Routing
	switch err := s.cache.client.Get(ctx, client.ObjectKey{Namespace: routing.Namespace, Name: id.Name}, object); {
	case apierrors.IsNotFound(err):
		s.Seen[id] = child.Child{Presence: child.Absent}
	case err != nil:
		return err
	case metav1.IsControlledBy(object, routing) || s.rendering.Recognises(object):
		object.SetManagedFields(nil)
		s.Seen[id] = child.Child{Presence: child.Ours, Object: object}
	default:
		s.Seen[id] = child.Child{Presence: child.Foreign, Fault: nameTaken(id, object, s.cache.isBeingFreed(ctx, object))}
	}
	return nil
}

// CertificateFault says what is wrong with a TLS Secret, or returns empty. Such a Secret is not ours, so it is read from the API
// server, once in a pass.
func (s *Set) CertificateFault(ctx context.Context, name string) string {
	fault, isKnown := s.certificateFaults[name]
	if !isKnown {
		var secret corev1.Secret
		err := s.cache.client.Get(ctx, client.ObjectKey{Namespace: s.rendering.Routing.Namespace, Name: name}, &secret)
		fault = lifecycle.CertificateFault(&secret, err)
		if s.certificateFaults == nil {
			s.certificateFaults = map[string]string{}
		}
		s.certificateFaults[name] = fault
	}
	return fault
}

// try makes the requests for one child through the circuit breaker, and records any error as its fault.
func (s *Set) try(verb string, id child.ID, requests func() error) {
	if s.Stale {
		return
	}
	fault := s.history.breaker.Try(child.Request{Verb: verb, Kind: id.Kind}, func() (*child.Fault, bool) {
		err := requests()
		s.Stale = s.Stale || kube.IsNamespaceTerminating(err)
		if apierrors.IsForbidden(err) && !s.WasForbidden {
			s.WasForbidden, s.Stale = true, s.Stale || s.hasLostRights()
		}
		if err == nil || s.Stale {
			return nil, false
		}
		return requestFailed(id, verb, err), kube.IsTimeout(err)
	})
	if fault != nil {
		s.fail(id, fault)
	}
}

func (s *Set) fail(id child.ID, fault *child.Fault) {
	fault.Persistent = s.history.hasLasted(id, time.Now()) || fault.Persistent
	c := s.Seen[id]
	c.Fault = fault
	s.Seen[id] = c
}

// Apply carries out a decision. It never touches an object that is not this routing's.
func (s *Set) Apply(ctx context.Context, want render.Want) {
	if want.Action == render.Delete {
		s.remove(ctx, want.ID)
		return
	}
	if c := s.Seen[want.ID]; c.Fault == nil && c.Presence != child.Ours && want.Action == render.Ensure {
		s.create(ctx, want)
	} else if c.Fault == nil && c.Presence == child.Ours {
		s.update(ctx, want)
	}
	if c := s.Seen[want.ID]; c.Presence == child.Ours {
		c.Contention = s.history.contention.Describe(want.ID)
		s.Seen[want.ID] = c
	}
}

// confirm checks that the cached routing is still current. It runs once in a pass, before the first deletion or adoption.
func (s *Set) confirm(ctx context.Context) error {
	if !s.confirmed {
		current, err := s.cache.client.IsCurrent(ctx, s.rendering.Routing)
		if err != nil {
			return err
		}
		s.confirmed, s.Stale = true, !current
	}
	if s.Stale {
		return errStale
	}
	return nil
}
