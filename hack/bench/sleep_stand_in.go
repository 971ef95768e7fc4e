package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// pattern is how a workspace is used.
type pattern int

const (
	neverUsed pattern = iota
	// usedEarlier means that the last use was ten minutes before the benchmark began to watch.
	usedEarlier
	// inUse means that there has always been input in the last 20 s.
	inUse
)

// sidecarStandIn answers the controller's calls, and does nothing else. Thousands of real sidecars would leave the controller no CPU time.
type sidecarStandIn struct {
	use     pattern
	key     []byte
	started time.Time
	calls   atomic.Int64

	mu           sync.Mutex
	policyDigest string
}

func (s *sidecarStandIn) usage() *access.Usage {
	typing := access.Use{Kind: access.UseInput, User: owner}
	switch s.use {
	case inUse:
		return &access.Usage{IdleFor: rand.N(20 * time.Second), LastUse: typing}
	case usedEarlier:
		return &access.Usage{IdleFor: time.Since(s.started) + 10*time.Minute, LastUse: typing}
	}
	return &access.Usage{IdleFor: time.Since(s.started)}
}

func (s *sidecarStandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	request, err := access.Unseal[access.SyncRequest](s.key, string(body))
	if err := errors.Join(readErr, err); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.Policy != nil {
		s.policyDigest = access.Digest(string(request.Policy))
	}
	sealed, err := access.Seal(s.key, access.SyncResponse{ID: request.ID, Nonce: s.policyDigest, PolicyDigest: s.policyDigest, Usage: s.usage()})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	s.calls.Add(1)
	_, _ = io.WriteString(w, sealed)
}

// startStandIns gives each stand-in its routing's Secret and a port, and leads the routing's Service there.
func (l *lab) startStandIns(ctx context.Context, sidecars map[string]*sidecarStandIn) error {
	return parallel(ctx, namespaces, func(i int) error {
		var secrets corev1.SecretList
		var services corev1.ServiceList
		ours := []client.ListOption{client.InNamespace(namespaceOf(i)), client.HasLabels{v1alpha1.LabelWorkspaceID}}
		if err := errors.Join(l.List(ctx, &secrets, ours...), l.List(ctx, &services, ours...)); err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			sidecar := sidecars[secret.Labels[v1alpha1.LabelWorkspaceID]]
			sidecar.key, sidecar.policyDigest, sidecar.started = secret.Data[access.SessionKeyFile], access.Digest(string(secret.Data[access.PolicyFile])), time.Now()
		}
		for _, service := range services.Items {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				return fmt.Errorf("each workspace needs a port and an open file: %w", err)
			}
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			go func() { _ = http.Serve(listener, sidecars[service.Labels[v1alpha1.LabelWorkspaceID]]) }()
			if err := l.Back(ctx, &service, func(corev1.ServicePort) int { return listener.Addr().(*net.TCPAddr).Port }); err != nil {
				return err
			}
		}
		return nil
	})
}
