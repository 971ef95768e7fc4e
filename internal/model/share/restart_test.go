package share_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestAPortClosesIfTheWorkspaceMayHaveRestarted(t *testing.T) {
	// The steps follow a pass over the routing. With a "?", the controller's watch misses a change.
	for _, tc := range []struct{ name, steps, want string }{
		{"nothing happens", "click pass pass", "open, 0 patches"},
		{"one edit", "click pass edit? pass", "open, 1 patches"},
		{"edits with passes between", "click edit? pass edit? pass edit? pass", "open, 3 patches"},
		{"quick edits", "click pass edit edit edit pass pass", "open, 1 patches"},
		{"a missed edit, and then a seen one", "click pass edit? edit pass", "closed, 0 patches"},
		{"a quick stop and start", "click pass stop start pass", "closed, 0 patches"},
		{"a missed stop and start", "click pass stop? start? pass", "closed, 0 patches"},
		{"it stays closed", "click pass stop? start? pass edit pass edit edit pass", "closed, 0 patches"},
		{"opened and restarted during an outage", "click stop? start? pass", "closed, 0 patches"},
		{"restarted and then opened during an outage", "stop? start? click pass", "open, 0 patches"},
		{"quick edits after a start", "stop pass apply pass start edit edit pass", "open, 2 patches"},

		{"applied", "apply pass pass", "open, 1 patches"},
		{"applied and restarted during an outage", "apply stop? start? pass pass", "closed, 1 patches"},
		{"applied while stopped", "stop pass apply pass start? pass", "open, 2 patches"},

		{"from the second release", "released pass pass", "open, 0 patches"},
		{"the same, after an edit", "released edit? pass pass", "open, 1 patches"},
		{"the same, after quick edits", "released pass edit edit pass pass", "open, 1 patches"},
		{"the same, after a restart", "released stop? start? pass pass", "closed, 1 patches"},

		{"restored", "edit pass edit pass click restore pass", "open, 1 patches"},
		{"restored, and edited before the first pass", "click restore edit? edit? edit? pass pass", "open, 1 patches"},
		{"restored and restarted", "edit pass edit pass click restore pass stop? start? pass", "closed, 1 patches"},
		{"the cached routing is behind", "edit? edit? click lag pass edit edit pass", "open, 0 patches"},
	} {
		w, patches := workspace(t), 0
		routing, seen := w.Routing, share.Uninterrupted{}.Next(w.Routing)
		routing.Status.ObservedGeneration = routing.Generation
		var shares []*v1alpha1.WorkspaceShare
		var last share.Evaluation
		for step := range strings.FieldsSeq(tc.steps) {
			switch action := strings.TrimSuffix(step, "?"); action {
			case "click", "apply", "released":
				s := m.Share(t, "port", "port: 5173")
				if shares = append(shares, s); action != "apply" {
					s.CreationTimestamp = metav1.Time{}
					share.Bind(s, routing)
					s.CreationTimestamp.Time = made
				}
				if action == "released" {
					delete(s.Annotations, share.AnnotationGeneration)
					s.Status.Phase = v1alpha1.ShareReady
				}
			case "edit", "stop", "start":
				routing.Generation++
				routing.Spec.Stopped, routing.Status.StoppedAt = action == "stop", &metav1.MicroTime{Time: made.Add(-week)}
				if step == action {
					seen = seen.Next(routing)
				}
			case "lag":
				routing.Generation -= 2
			case "restore":
				routing.UID, routing.Generation, routing.Status, seen = "restored", 1, v1alpha1.WorkspaceRoutingStatus{}, share.Uninterrupted{}
				shares[0].Status = v1alpha1.WorkspaceShareStatus{}
			case "pass":
				seen = seen.Next(routing)
				for i, v := range w.Evaluate(seen.Apply(shares, routing), made) {
					if s := v.DeepCopy(); share.Bind(s, routing) {
						shares[i], patches = s, patches+1
					}
					last, shares[i].Status.Phase = v, v1alpha1.SharePreparing
				}
				routing.Status.ObservedGeneration = routing.Generation
			}
		}
		state := "open"
		if !last.IsInForce() {
			state = "closed"
			m.Matches(t, tc.name, string(last.Phase)+": "+last.Message, "^Failed: .*may have been stopped and started.*open the port again$")
		}
		m.Matches(t, tc.name, fmt.Sprint(state, ", ", patches, " patches"), "^"+tc.want+"$")
	}
}

func TestAShareOfAnEndpointOutlastsARestart(t *testing.T) {
	w, s := workspace(t), m.Share(t, "review", withBo)
	w.Routing.Generation, w.Routing.Status.ObservedGeneration = 3, 1
	share.Bind(s, w.Routing)
	if v := w.Evaluate([]*v1alpha1.WorkspaceShare{s}, made)[0]; !v.IsInForce() || s.Annotations[share.AnnotationGeneration] != "" {
		t.Errorf("got %+v, with %v", v, s.Annotations)
	}
}
