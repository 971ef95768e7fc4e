package platform

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// An Ingress that the router has refused gets no address either, and would count as accepted with the key switched off.
func TestTheAdviceForAnIngressPutsTheRoutersEventsFirst(t *testing.T) {
	before, _, _ := strings.Cut(Advice(&config.Config{Platform: config.PlatformIngress}), "ingress.wait_for_address")
	if !strings.Contains(before, "Events") || !strings.Contains(before, "only if") {
		t.Errorf("the advice starts with %q", before)
	}
}
