package sidecars

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// pollInterval is how often a pod is called while nothing changes, which finds a sidecar that has restarted with an older policy.
const pollInterval = time.Minute

var errSecretChanged = errors.New("the Secret does not have the wanted policy")

func (d *Deliverer) callAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for routing, w := range d.workspaces {
		d.callPods(routing, w)
	}
}

func (d *Deliverer) callPods(routing client.ObjectKey, w *workspace) {
	for id := range w.pods {
		d.callNow(routing, id)
	}
}

func (d *Deliverer) callNow(routing client.ObjectKey, podID string) {
	request := reconcile.Request{NamespacedName: client.ObjectKey{Namespace: routing.Namespace, Name: routing.Name + "/" + podID}}
	d.backoff.Forget(request)
	d.queue.Add(request.NamespacedName, kube.Urgent)
}

func splitRequest(request client.ObjectKey) (routing client.ObjectKey, podID string) {
	request.Name, podID, _ = strings.Cut(request.Name, "/")
	return request, podID
}

func (d *Deliverer) isLarge(request client.ObjectKey) bool {
	routing, _ := splitRequest(request)
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.workspaces[routing] != nil && d.workspaces[routing].IsLarge
}

// Reconcile calls one pod, and schedules its next call.
func (d *Deliverer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	routing, podID := splitRequest(request.NamespacedName)
	began := time.Now()
	w, p, found := d.snapshot(routing, podID, began)
	if !found {
		d.backoff.Forget(request)
		return reconcile.Result{}, nil
	}
	next := reconcile.Result{RequeueAfter: wait.Jitter(pollInterval, 0.1), Priority: new(int(kube.Background))}
	if !p.leftAt.IsZero() && p.HasConfirmed(w.Digest) {
		return next, nil
	}
	answer, err := d.caller.deliver(ctx, p.address, []byte(w.Key), w.Digest, func(podsVersion int64) ([]byte, error) { return d.policyOf(ctx, routing, w, podsVersion) })
	// The only usual error is a cache that lags behind the write of the Secret, which says nothing about the pod.
	if err == nil {
		d.record(routing, podID, w.Digest, answer, began)
	}
	if answer.Digest == w.Digest || answer.IsOutdated {
		d.backoff.Forget(request)
	} else {
		next.RequeueAfter = d.backoff.When(request)
	}
	return next, nil
}

// snapshot returns copies of a routing's state and of one pod. It forgets a pod that needs no more calls.
func (d *Deliverer) snapshot(routing client.ObjectKey, podID string, now time.Time) (_ workspace, _ pod, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.workspaces[routing]
	if w == nil || w.pods[podID] == nil {
		return workspace{}, pod{}, false
	} else if w.isDoneWith(w.pods[podID], now) {
		delete(w.pods, podID)
		d.forgetIfDone(routing, w)
		return workspace{}, pod{}, false
	}
	return workspace{Target: w.Target, closedAt: w.closedAt}, *w.pods[podID], true
}

// policyOf loads a policy only when a pod needs it, so that memory does not grow with the size of all policies.
func (d *Deliverer) policyOf(ctx context.Context, routing client.ObjectKey, w workspace, podsVersion int64) ([]byte, error) {
	if !w.closedAt.IsZero() {
		return render.ClosedPolicy(w.Version), nil
	}
	key, secret := client.ObjectKey{Namespace: routing.Namespace, Name: w.Secret}, &corev1.Secret{}
	var err error
	if podsVersion > w.Version {
		// Either the Secret has been restored from a backup, or the cache is behind, and must not undo the newer policy.
		err = d.client.Get(ctx, key, secret)
	} else {
		secret, err = d.loadSecret(ctx, key)
	}
	if err != nil {
		return nil, err
	} else if access.Digest(string(secret.Data[access.PolicyFile])) != w.Digest {
		return nil, errSecretChanged
	}
	return secret.Data[access.PolicyFile], nil
}

func (d *Deliverer) record(routing client.ObjectKey, podID, wanted string, answer delivery.Answer, began time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.workspaces[routing]; w != nil && w.pods[podID] != nil {
		before, usage := w.result(), w.usage()
		w.pods[podID].Record(wanted, answer, began, time.Now())
		if !w.closedAt.IsZero() {
			return
		}
		d.announceUsage(routing, w, usage)
		if w.result() != before {
			d.changed(routing)
		}
	}
}
