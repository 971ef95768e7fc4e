//go:build browser

package test

import (
	"net/http"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func TestBrowser(t *testing.T) {
	s := beginStage(t)
	app := func(name string) string { return s.endpoint(name, "app", "") }
	s.publish("shop", app("editor"), app("preview"), app("api"), s.endpoint("late", "late", ""))
	s.publish("blog", app("editor"))
	s.publish("growing", app("editor"))
	s.apply("outside", "routingClass: basic", "routingSuffix: "+localcluster.OtherSuffix, endpoints(web))
	s.back("outside", s.Ports["app"])
	s.URLs["outside"] = urls(s.await("outside", ready))
	s.play("login.test.js", cues{
		"add-first": func() { s.publish("growing", app("editor"), app("first")) },
		"add-more-with-policy": func() {
			s.publish("growing", app("editor"), app("first"), app("second"), app("third"))
			second := s.URLs["growing"]["second"]
			eventually(t, "the sidecar takes its preflights", func() bool {
				s.playKubelet("growing", nil)
				return send(s.client(), http.MethodOptions, second, "Origin", second, "Access-Control-Request-Method", "PUT").code == http.StatusNoContent
			})
		},
	})
}
