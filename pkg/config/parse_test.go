package config

import (
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type data = map[string]string

var kubernetes = Cluster{GatewayAPI: true, Classes: []Class{{Name: "basic"}, {Name: "cluster"}, {Name: "openshift-oauth", OpenShiftOnly: true}}}

func parse(cluster Cluster, keys data) (*Config, error) {
	all := data{keySuffix: "apps.example.com"}
	maps.Copy(all, keys)
	return Parse(all, cluster)
}

func TestAsPeopleTypeIt(t *testing.T) {
	for _, tc := range []struct{ key, typed, clean string }{
		{keySuffix, " .Apps.Example.com. ", "apps.example.com"},
		{keySuffix, "*.apps.example.com", "apps.example.com"},
		{keySuffix, "apps.example.com\n", "apps.example.com"},
		{keyPlatform, "Ingress", "ingress"},
		{keyPlatform, " ", "auto"},
		{keyAllowedClasses, " Basic ,cluster , ", "basic,cluster"},
		{"cluster.routing.allowed_suffixes", "a.example\r\n*.b.example\r\n", "a.example,b.example"},
		{"cluster.routing.protect_all", "True", "true"},
		{"cluster.routing.retire_after", "Never", "never"},
		{"cluster.routing.labels", "a: 1.10\r\nb: on # why\r\n", `{"a": "1.10", "b": "on"}`},
		{keyIssuer, "ClusterIssuer/acme", "acme"},
		{"oidc.identity", " Name\n", "name"},
		{keyMaxSession, "", "12H"},
		{"oidc.login_url", "https://Login.example.com:443/", "https://login.example.com"},
	} {
		typed, err := parse(kubernetes, data{tc.key: tc.typed})
		clean, _ := parse(kubernetes, data{tc.key: tc.clean})
		if diff := cmp.Diff(clean, typed, cmpopts.IgnoreUnexported(Config{})); err != nil || diff != "" {
			t.Errorf("%s: %q: %v\n%s", tc.key, tc.typed, err, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	const rightValue = keySuffix + ": .* such as apps.example.com"
	for _, tc := range []struct {
		keys data
		want string
	}{
		{data{keySuffix: ""}, rightValue},
		{data{keySuffix: "https://apps.example.com/"}, rightValue},
		{data{keySuffix: "apps.example.com:8443"}, rightValue},
		{data{keySuffix: "192.0.2.1"}, rightValue},
		{data{keySuffix: "2001:db8::1"}, rightValue},
		{data{keySuffix: "a_b.example"}, rightValue},
		{data{keySuffix: strings.Repeat("a", 64) + ".example"}, rightValue},
		{data{keySuffix: strings.Repeat("a.", 95) + "com"}, rightValue},
		{data{"cluster.routing_suffix": "a.example"}, "did you mean cluster.routing.suffix"},
		{data{"cluster.routing.sufix": "a.example"}, "did you mean cluster.routing.suffix"},
		{data{"ingress.global.domain": "a.example"}, "did you mean cluster.routing.suffix"},
		{data{"grace_period": "1m"}, "did you mean cluster.routing.grace_period"},
		{data{keyDefaultClass: "openshift-oauth"}, "needs OpenShift"},
		{data{keyDefaultClass: "basik"}, "use one of basic, cluster"},
		{data{keyAllowedClasses: "cluster"}, "basic is not in"},
		{data{keyPlatform: "route"}, "serves no Routes"},
		{data{keyPlatform: "gateway"}, "gateway.parent: missing"},
		{data{keyGatewayParent: "name"}, "namespace/name"},
		{data{keyTLS: "cert-manager"}, "cert_manager.issuer: missing"},
		{data{keyTLS: "cert-manager", keyPlatform: "gateway", keyGatewayParent: "a/b", keyIssuer: "acme"}, "platform ingress only"},
		{data{"cluster.routing.http_port": "70000"}, "not a port"},
		{data{"cluster.routing.grace_period": "120"}, "such as 30m, 8h or 2d"},
		{data{"cluster.routing.idle_timeout": "10ms"}, "less than 1s"},
		{data{"cluster.routing.host_template": "{{.Nope}}"}, "host_template: .*Nope"},
		{data{"cluster.routing.host_template": "{{.Owner"}, "host_template: .*unclosed"},
		{data{"cluster.routing.labels": "a=b"}, "not a YAML map"},
		{data{"cluster.routing.labels": "a: b c"}, "the value of a"},
		{data{"cluster.routing.annotations": "workspacerouting.io/endpoint-name: x"}, "belongs to the controller"},
		{data{"cluster.routing.allowed_endpoint_annotations": "workspacerouting.io/protected"}, "belongs to the controller"},
		{data{"cluster.routing.sidecar_resources": "{requests: {cpu: 2}, limits: {cpu: 1}}"}, "above its limit"},
		{data{"oidc.login_url": "http://login.example.com"}, "not an HTTPS URL"},
		{data{keyMaxSession: "1h"}, "less than oidc.session_lifetime"},
		{data{"oidc.identity": "upn"}, "email, name"},
		{data{"oidc.provider": "openshift"}, "oidc.identity: has to be name"},
		{data{"oidc.support_url": "javascript:alert(1)"}, "not a link"},
		{data{"oidc.support_url": "help.example.com"}, "not a link"},
		{data{"oidc.ca_bundle": "text"}, "PEM certificates"},
		{data{keySuffix: "a b", keyPlatform: "nginx", "ingress.wait_for_address": "maybe"}, keySuffix + ": .*\n" + keyPlatform + ": .*\ningress.wait_for_address: "},
	} {
		_, err := parse(kubernetes, tc.keys)
		if err == nil || !regexp.MustCompile(tc.want).MatchString(err.Error()) || strings.Count(err.Error(), "\n") != strings.Count(tc.want, "\n") {
			t.Errorf("%v: want %q, got: %v", tc.keys, tc.want, err)
		}
	}
}

func TestParseForLoginIgnoresTheOtherKeys(t *testing.T) {
	keys := data{keySessionLifetime: "1h", "oidc.support_url": "mailto:help@example.com"}
	whole, err := parse(kubernetes, keys)
	keys[keyPlatform] = "wrong"
	if part, partErr := ParseForLogin(keys); err != nil || partErr != nil || part.OIDC != whole.OIDC || part.Shares != whole.Shares {
		t.Errorf("got %+v, %v, %v", part, err, partErr)
	}
	if _, err := ParseForLogin(data{keyMaxSession: "1m"}); err == nil {
		t.Error("a wrong key of its own is accepted")
	}
}

func TestOpenShiftDefaults(t *testing.T) {
	openShift := Cluster{OpenShift: true, AppsDomain: "apps.cluster.example", Classes: kubernetes.Classes}
	c, err := Parse(nil, openShift)
	if err != nil || c.Suffix != openShift.AppsDomain || c.Platform != PlatformRoute || c.TLS != TLSRouter {
		t.Errorf("got %+v, %v", c, err)
	}
	c, err = parse(openShift, data{keyPlatform: "ingress"})
	if err != nil || c.Suffix != "apps.example.com" || c.TLS != TLSOff {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestTheManualHasEveryKeyAndDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/config.md")
	if err != nil {
		t.Fatal(err)
	}
	documented, actual := data{}, data{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| (?:`([^`]*)` \\|)?").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = row[2]
	}
	for _, k := range keys {
		actual[k.name] = k.defaultValue
	}
	if diff := cmp.Diff(actual, documented); diff != "" {
		t.Errorf("docs/config.md (-code +page):\n%s", diff)
	}
}

func TestSessionsThatAreInUseLastLongerWithOpenShiftsLogin(t *testing.T) {
	for maxSession, want := range map[string]time.Duration{"": 2 * time.Hour, "1h": time.Hour} {
		cfg, err := ParseForLogin(data{"oidc.provider": "openshift", "oidc.identity": "name", keySessionLifetime: "1h", keyMaxSession: maxSession})
		if err != nil || cfg.OIDC.MaxSession != want {
			t.Errorf("%s %q: got %v and %v, want %v", keyMaxSession, maxSession, cfg.OIDC.MaxSession, err, want)
		}
	}
}
