package routing

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// memo is what one pass over a routing tells the next. It saves requests and log lines;
// nothing that matters is lost with it.
type memo struct {
	writes    []kube.Write
	writtenAt time.Time
	retrying  bool
	logged    string
	// converged holds the inputs of the last pass that left nothing to write.
	converged inputs
}

type inputs struct {
	uid        types.UID
	generation int64
	config     *config.Config
}

type memos struct {
	mu    sync.RWMutex
	byKey map[client.ObjectKey]memo
}

func (m *memos) get(key client.ObjectKey) memo {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.byKey[key]
}

func (m *memos) set(key client.ObjectKey, value memo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey == nil {
		m.byKey = map[client.ObjectKey]memo{}
	}
	m.byKey[key] = value
}

func (m *memos) forget(key client.ObjectKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byKey, key)
}

// cacheLags reports whether a pass would now repeat the last one's writes.
func (r *Controller) cacheLags(m memo) bool {
	return time.Since(m.writtenAt) < kube.CacheLagLimit && slices.ContainsFunc(m.writes, func(w kube.Write) bool {
		if w.Kind == kinds.WorkspaceRouting {
			return !r.routings.Shows(w)
		}
		return !r.children.Shows(w)
	})
}
