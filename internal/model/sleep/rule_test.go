package sleep

import (
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestRuleFor(t *testing.T) {
	const ssh = `{name: ssh, targetPort: 22, protocol: tcp, secure: true}`
	capped, never := config.Sleep{After: time.Hour, MaxAfter: 30 * time.Minute}, config.Sleep{After: -1}
	for _, tc := range []struct {
		name, sleepAfter string
		endpoints        []string
		sleep            config.Sleep
		protectAll       bool
		sibling          string
		after            time.Duration
		message          string
	}{
		{name: "the default", endpoints: []string{secure}, after: time.Hour},
		{name: "its own", sleepAfter: "1D12h", endpoints: []string{secure}, after: 36 * time.Hour},
		{name: "a tunnel", endpoints: []string{ssh}, after: time.Hour},
		{name: "an endpoint that is not exposed", endpoints: []string{secure, "{name: x, targetPort: 1, exposure: none}"}, after: time.Hour},
		{name: "never", sleepAfter: "Never", endpoints: []string{secure}, message: "spec.sleepAfter is never"},
		{name: "never by default", sleep: never, endpoints: []string{secure}, message: "sleep.after is never"},
		{name: "its own in spite of that", sleepAfter: "10s", sleep: never, endpoints: []string{secure}, after: 10 * time.Second},
		{name: "the cap on the default", sleep: capped, endpoints: []string{secure}, after: 30 * time.Minute},
		{name: "the cap on never", sleepAfter: "never", sleep: capped, endpoints: []string{secure}, after: 30 * time.Minute},
		{name: "the cap does not accept unseen use", sleepAfter: "never", sleep: capped, endpoints: []string{secure, open}, message: `open endpoint "api"`},
		{name: "an open endpoint", endpoints: []string{secure, open}, message: `open endpoint "api"`},
		{name: "which the admin protects", endpoints: []string{open}, protectAll: true, after: time.Hour},
		{name: "an internal endpoint", endpoints: []string{secure, internal}, protectAll: true, message: `internal endpoint "db"`},
		{name: "a TCP port with no tunnel", endpoints: []string{secure, strings.Replace(ssh, "true", "false", 1)}, message: `internal endpoint "ssh"`},
		{name: "another routing", endpoints: []string{secure}, sibling: "preview", message: "WorkspaceRouting preview"},
		{name: "all of those accepted", sleepAfter: "2h", endpoints: []string{secure, open, internal}, sibling: "preview", after: 2 * time.Hour},
		{name: "no sidecar", sleepAfter: "2h", endpoints: []string{open}, message: "no sidecar"},
	} {
		routing, cfg := newRouting(t, tc.endpoints...), defaultConfig()
		if routing.Spec.SleepAfter, cfg.ProtectAll = tc.sleepAfter, tc.protectAll; tc.sleep != (config.Sleep{}) {
			cfg.Sleep = tc.sleep
		}
		if got := RuleFor(routing, cfg, tc.sibling); got.After != tc.after || !strings.Contains(got.Message, tc.message) || (got.Reason == "") != (tc.message == "") {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}

func TestParseAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{"10s": 10 * time.Second, "1.5H": 90 * time.Minute, "2d": 48 * time.Hour, "1h30m": 90 * time.Minute, "NEVER": -1} {
		if got, err := ParseAfter(text); got != want || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "9s", "0d10s", "3600", "-1h", "1 h", "20000ms", "99999d", "1w"} {
		if got, err := ParseAfter(text); got >= 0 || err == nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
