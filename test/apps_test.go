//go:build apps

package test

import (
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

func TestApps(t *testing.T) {
	s := beginStage(t)
	const localhost = "appHost: localhost"
	// The apps work with the script that detects input.
	s.publishTied("shop", "sleepAfter: 1h",
		s.endpoint("editor", "code-server", ""), s.endpoint("lab", "jupyter", localhost), s.endpoint("preview", "vite", localhost),
		// These show that the apps need the attribute.
		s.endpoint("plainlab", "jupyter", ""), s.endpoint("plainpreview", "vite", ""))
	_, s.Ports["unlisted"] = freeAddress(t)
	sleepers := map[string]string{"editor": s.endpoint("app", "code-server", ""), "lab": s.endpoint("app", "jupyter", localhost)}
	s.play("apps.test.js", cues{
		// However long the apps take to load, nothing sleeps while the controller cannot reach the sidecars.
		"publish-sleepers": func() {
			s.callsFail.Store(true)
			for name, endpoint := range sleepers {
				s.publishTied(name, "sleepAfter: 40s", endpoint)
			}
		},
		"allow-sleep": func() {
			s.callsFail.Store(false)
			for name := range sleepers {
				// A new policy makes the controller call again at once.
				s.patch(s.routing(name), "spec: {sleepAfter: 30s}")
				s.until(name, "has reported a use", func(r *routing) bool { return r.Status.LastUsedAt != nil })
			}
		},
		"await-sleep": func() {
			for name := range sleepers {
				equal(t, "the replicas of "+name+" while it is used", s.world.replicas(statefulSet, name), 1)
			}
			for name := range sleepers {
				equal(t, "the last use of "+name, s.awaitStop(name, v1alpha1.ReasonIdle).Status.LastUsedBy, &v1alpha1.Use{Kind: "Input", User: "ana@example.com"})
				s.awaitReplicas(statefulSet, name, 0)
			}
		},
	})
}
