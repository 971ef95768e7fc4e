package routing

import (
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
)

// routerMonitor detects a router outage by counting the routes in the cluster on which a router has reported status.
type routerMonitor struct {
	mu       sync.Mutex
	reported int
	since    time.Time
}

// update counts a change of a child, and reports whether the router has stopped or resumed reporting status.
func (m *routerMonitor) update(old, current *children.Entry) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasUp := m.reported > 0
	m.reported += oneIf(current != nil && current.Value.HasRouterStatus) - oneIf(old != nil && old.Value.HasRouterStatus)
	if changed = wasUp != (m.reported > 0); changed {
		m.since = time.Now()
	}
	return changed
}

func (m *routerMonitor) uptime() lifecycle.Uptime {
	m.mu.Lock()
	defer m.mu.Unlock()
	return lifecycle.Uptime{Up: m.reported > 0, Since: m.since}
}
