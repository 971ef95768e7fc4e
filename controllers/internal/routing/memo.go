package routing

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// memo is what one pass over a routing tells the next. It saves requests and log lines.
// Every routing has one, so what only a troubled one needs is behind a pointer.
type memo struct {
	inputs inputs
	// retrying means that the pass left something undone.
	retrying bool
	trouble  *trouble
}

type inputs struct {
	uid        types.UID
	generation int64
	config     *config.Config
	shares     string
}

type trouble struct {
	history children.History
	logged  string
	// stoppedAt stands in for that of a status that could not be stored, so that the routes close all the same.
	stoppedAt *metav1.MicroTime
}

func (t *trouble) isOver() bool { return t.history.IsEmpty() && t.logged == "" && t.stoppedAt == nil }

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
