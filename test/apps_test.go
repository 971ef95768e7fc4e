//go:build apps

package test

import "testing"

func TestApps(t *testing.T) {
	s := beginStage(t)
	const localhost = "appHost: localhost"
	s.publish("shop",
		s.endpoint("editor", "code-server", ""), s.endpoint("lab", "jupyter", localhost), s.endpoint("preview", "vite", localhost),
		// These show that the apps need the attribute.
		s.endpoint("plainlab", "jupyter", ""), s.endpoint("plainpreview", "vite", ""))
	_, s.Ports["unlisted"] = freeAddress(t)
	s.play("apps.test.js", nil)
}
