package routing

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestWritesAreRepairsOnlyIfNothingHasChanged(t *testing.T) {
	type world struct {
		routing *v1alpha1.WorkspaceRouting
		config  *config.Config
		shares  []*v1alpha1.WorkspaceShare
		state   state
	}
	for _, tc := range []struct {
		name   string
		change func(*world)
		want   bool
	}{
		{"nothing", func(*world) {}, true},
		{"a share that is refused", func(w *world) { w.shares = append(w.shares, m.Share(t, "b", "endpoint: nosuch, users: [cy]")) }, true},
		{"the spec", func(w *world) { w.routing.Generation++ }, false},
		{"the config", func(w *world) { w.config = m.Config(t) }, false},
		{"a new share", func(w *world) { w.shares = append(w.shares, m.Share(t, "b", "port: 5173")) }, false},
		{"an edited share", func(w *world) { w.shares[0].Generation++ }, false},
		{"an expired share", func(w *world) { w.shares[0].Spec.ExpiresAt = &metav1.Time{Time: now} }, false},
		{"another routing of that name", func(w *world) { w.routing.UID = "other" }, false},
		{"the last pass failed", func(w *world) { w.state.retrying = true }, false},
	} {
		w := &world{
			routing: m.Routing(t, m.Login+m.Endpoints(m.Secure)), config: m.Config(t),
			shares: []*v1alpha1.WorkspaceShare{m.Share(t, "a", "endpoint: web, users: [bo]")},
		}
		begin := func() bool { return w.state.begin(inputsOf(m.Render(w.routing, w.config, w.shares...)), now) }
		if begin() {
			t.Fatal("the first pass counts its writes as repairs")
		}
		tc.change(w)
		if got := begin(); got != tc.want {
			t.Errorf("%s: repairing is %t", tc.name, got)
		}
	}
}

func TestAStopIsRememberedOnlyWhileItsStatusCannotBeStored(t *testing.T) {
	stop, refused := lifecycle.Stop{At: &metav1.MicroTime{Time: now}}, results{status: statusResult{err: errors.New("refused")}}
	for _, tc := range []struct {
		name       string
		next       func(*state)
		remembered bool
	}{
		{"the next pass begins", func(s *state) { s.belongTo("shop") }, true},
		{"the status is stored", func(s *state) { s.end(results{}, stop, now) }, false},
		{"the workspace is started", func(s *state) { s.end(refused, lifecycle.Stop{}, now) }, false},
		{"another routing gets the name", func(s *state) { s.belongTo("other") }, false},
	} {
		s := &state{inputs: inputs{uid: "shop"}}
		s.end(refused, stop, now)
		tc.next(s)
		if (s.stoppedAt != nil) != tc.remembered {
			t.Errorf("%s: stoppedAt is %v", tc.name, s.stoppedAt)
		}
	}
}
