package config

import (
	"strings"
	"testing"
	"time"
)

func TestStartURLKeepsAnOwnersTextAsText(t *testing.T) {
	fields := HostFields{Namespace: "team", WorkspaceID: "id", Endpoint: "a b", Owner: `o+x@evil.example/?a=1&b#"<{{.}}>`}
	const owner = "o%2Bx%40evil.example%2F%3Fa%3D1%26b%23%22%3C%7B%7B.%7D%7D%3E"
	for template, want := range map[string]string{
		"": "",
		" https://d.example/{{.Namespace}}/{{.Name}}/{{.WorkspaceID}}/{{.Endpoint}}\n": "https://d.example/team/shop/id/a%20b",
		"https://d.example/{{.Owner}}?u={{.Owner}}#/{{.Owner}}":                        "https://d.example/" + owner + "?u=" + owner + "#/" + owner,
		"https://d.example/?u={{urlquery .Owner}}":                                     "https://d.example/?u=" + owner,
	} {
		c, err := ParseForLogin(data{keyStartURL: template})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.StartURL(fields, "shop"); got != want || err != nil {
			t.Errorf("%q: got %q, %v", template, got, err)
		}
	}
}

func TestStartURLRefusals(t *testing.T) {
	for _, template := range []string{"/start/{{.Name}}", "javascript:start('{{.Name}}')", "https://d.example/{{.Routing}}", "https://d.example/{{.Name", "{{.Owner}}", "https://d.example{{.Owner}}"} {
		if _, err := parse(kubernetes, data{keyStartURL: template}); err == nil || !strings.Contains(err.Error(), keyStartURL) || !strings.Contains(err.Error(), "such as https://") {
			t.Errorf("%q: got %v", template, err)
		}
	}
}

func TestTheCapsOnShares(t *testing.T) {
	for want, keys := range map[Shares]data{
		{MaxDuration: 168 * time.Hour, Ports: true}:  nil,
		{MaxDuration: 48 * time.Hour, Ports: true}:   {"shares.max_duration": "2d"},
		{MaxDuration: 90 * time.Minute, Links: true}: {"shares.max_duration": " 1H30m\n", "shares.links": "True", "shares.ports": "false"},
	} {
		if c, err := ParseForLogin(keys); err != nil || c.Shares != want {
			t.Errorf("%v: got %+v, %v", keys, c.Shares, err)
		}
	}
	for _, wrong := range [][2]string{{"shares.max_duration", "0s"}, {"shares.max_duration", "-1h"}, {"shares.max_duration", "never"}, {"shares.links", "maybe"}, {"shares.link", "true"}} {
		if _, err := parse(kubernetes, data{wrong[0]: wrong[1]}); err == nil || !strings.Contains(err.Error(), wrong[0]) {
			t.Errorf("%v: got %v", wrong, err)
		}
	}
}
