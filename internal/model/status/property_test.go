package status_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// shape is a sort of legal routing, which can be made in any size.
type shape struct {
	class string
	// names is how many endpoints there are to each name.
	names, seed                int
	secure, discoverable, fail bool
	keys                       []string
}

func (s shape) routing(t *testing.T, size int) *v1alpha1.WorkspaceRouting {
	random := rand.New(rand.NewPCG(uint64(s.seed), 1))
	routing := m.Routing(t, "routingClass: "+s.class+", access: {owner: ana@example.com}, endpoints: {}")
	for i := range 256 {
		routing.Spec.Access.Users = append(routing.Spec.Access.Users, fmt.Sprint("user", i))
	}
	for i := range size {
		e := v1alpha1.Endpoint{
			Name: fmt.Sprintf("%060d-é", i/s.names), TargetPort: 1 + random.Int32N(65535), Secure: s.secure,
			Exposure:   []v1alpha1.Exposure{"public", "public", "internal", "none"}[random.IntN(4)],
			Protocol:   []v1alpha1.Protocol{"http", "http", "wss", "udp"}[random.IntN(4)],
			Attributes: v1alpha1.Attributes{"discoverable": {Raw: fmt.Append(nil, s.discoverable)}},
		}
		component := fmt.Sprintf("%063d", i/128)
		routing.Spec.Endpoints[component] = append(routing.Spec.Endpoints[component], e)
	}
	return routing
}

// cost serves a routing, changes the config or breaks its children, and returns the bytes allocated for that pass.
func (s shape) cost(t *testing.T, size int) uint64 {
	routing, cfg := s.routing(t, size), m.Config(t, s.keys...)
	first := m.Render(routing, m.Config(t))
	seen := m.Healthy(first)
	routing.Status = compute(first, seen, now, false)
	for id, c := range seen {
		if s.fail {
			c.Fault = &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Message: id.String(), Persistent: true}
			seen[id] = c
		}
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	next := compute(m.Render(routing, cfg), seen, now, false)
	encoded, err := json.Marshal(next)
	runtime.ReadMemStats(&after)

	listed, urls := 0, sets.New[string]()
	for _, endpoints := range next.ExposedEndpoints {
		for _, e := range endpoints {
			listed++
			routed := len(e.Routes) > 0 && e.URL != ""
			if routed && urls.Has(e.URL) {
				t.Errorf("%+v: two endpoints have %s", s, e.URL)
			}
			urls.Insert(e.URL)
		}
	}
	if err != nil || next.Phase == "" || len(next.Message) > 2048 || listed != len(first.Endpoints) || len(encoded) > 4096*size {
		t.Errorf("%+v: %v, phase %q, %d of %d endpoints in %d bytes", s, err, next.Phase, listed, len(first.Endpoints), len(encoded))
	}
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostFollowsInput(t *testing.T) {
	const largest = 2560
	random := rand.New(rand.NewPCG(1, 2))
	configs := [][]string{nil, {"suffix=new.example"}, {"default_class=cluster-tls", "allowed_classes=cluster-tls"}}
	for seed := range 20 {
		s := shape{
			class: m.Solvers.Names()[seed%len(m.Solvers)], seed: seed, names: []int{1, 1, 2, largest}[random.IntN(4)],
			secure: random.IntN(3) > 0, discoverable: random.IntN(2) == 0, fail: random.IntN(2) == 0, keys: configs[random.IntN(len(configs))],
		}
		// An eighth of the size should cost an eighth, and a square would show as a 64th.
		if small, large := s.cost(t, largest/8), s.cost(t, largest); large > 16*small || large > 64<<20 {
			t.Errorf("%+v: %d KiB for %d endpoints, and %d KiB for %d", s, small>>10, largest/8, large>>10, largest)
		}
	}
}
