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
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

var (
	errGone  = errors.New("it has just been deleted or replaced")
	errStale = errors.New("the routing has changed")
)

// Set is the children of one routing, for one pass. An error on one is kept as its fault and stops nothing else.
type Set struct {
	// Seen has a record of each child. Only the set changes it.
	Seen child.Seen
	// Writes are the changes made so far.
	Writes []kube.Write
	// Stale means that the routing has changed under us, or that its namespace is being deleted. There is nothing to report then.
	Stale bool

	cache     *Cache
	rendering *render.Rendering
	history   *History
	confirmed bool
}

// Lookup asks the API server about a child, unless we know or have already failed to.
func (s *Set) Lookup(ctx context.Context, id child.ID) {
	if s.Seen[id] == (child.Child{}) {
		s.try("read", id, func() error { return s.read(ctx, id) })
	}
}

// LookupExpected is Lookup for a child that is probably there. Of a kind that keeps being refused, it probably is not.
func (s *Set) LookupExpected(ctx context.Context, id child.ID) {
	if id.Kind.Role == kinds.AsRoute || !s.history.refusals.GaveUp(child.Request{Verb: "create", Kind: id.Kind}) {
		s.Lookup(ctx, id)
	}
}

// Refresh asks the API server about a child, and reports whether it has answered.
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

// HasCertificate reads a TLS Secret, which is cert-manager's or the admin's and so not in the cache.
func (s *Set) HasCertificate(ctx context.Context, name string) bool {
	var secret corev1.Secret
	err := s.cache.client.Get(ctx, client.ObjectKey{Namespace: s.rendering.Routing.Namespace, Name: name}, &secret)
	return err == nil && len(secret.Data[corev1.TLSCertKey]) > 0
}

// try makes the requests for one child and records their fault, unless too many of that sort have failed.
func (s *Set) try(verb string, id child.ID, requests func() error) {
	if s.Stale {
		return
	}
	fault := s.history.refusals.Try(child.Request{Verb: verb, Kind: id.Kind}, func() (*child.Fault, bool) {
		err := requests()
		s.Stale = s.Stale || kube.IsNamespaceTerminating(err)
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
		c.Contention = s.history.fights.Describe(want.ID)
		s.Seen[want.ID] = c
	}
}

// confirm checks, before a pass first deletes or adopts, that the routing in the cache is the live one.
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
