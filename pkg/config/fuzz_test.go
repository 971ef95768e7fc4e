package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

// FuzzParse sets two keys, since some are checked against each other.
func FuzzParse(f *testing.F) {
	index := func(name string) uint8 {
		return uint8(slices.IndexFunc(keys, func(k key) bool { return k.name == name }))
	}
	for _, k := range keys {
		f.Add(index(k.name), k.defaultValue, index(keySuffix), "*.Apps.example.com.")
		f.Add(index(k.name), "a\nb: [", index(keyPlatform), "ingress")
	}
	for _, seed := range [][4]string{
		{keyPlatform, "gateway", keyGatewayParent, "a/b/c"},
		{keyTLS, "cert-manager", keyIssuer, "Issuer/acme"},
		{keyDefaultClass, "cluster", keyAllowedClasses, "basic, Cluster"},
		{"cluster.routing.labels", "a: 1.10\nb: on", "cluster.routing.annotations", "{example.com/a: &a b, c: *a}"},
		{"cluster.routing.host_template", "{{.Owner}}-{{.Endpoint}}", "cluster.routing.allowed_suffixes", "a.example,\nb.example"},
		{"cluster.routing.host_template", "{{.Owner `a\nb`}}", "cluster.routing.retire_after", "1h"},
		{"cluster.routing.labels", "a: b\na: c", "cluster.routing.annotations", "{~: a, [b]: c}"},
		{"oidc.login_url", "https://Login.example.com:443/", "oidc.keys_url", "http://login.svc/keys"},
	} {
		f.Add(index(seed[0]), seed[1], index(seed[2]), seed[3])
	}

	f.Fuzz(func(t *testing.T, first uint8, firstValue string, second uint8, secondValue string) {
		written := data{keys[int(first)%len(keys)].name: firstValue}
		written[keys[int(second)%len(keys)].name] = secondValue
		c, err := parse(kubernetes, written)
		if (c == nil) == (err == nil) {
			t.Fatalf("got config %v and error %v", c, err)
		}
		if err != nil {
			checkEachLineNamesAKey(t, err)
			return
		}
		checkUsable(t, c)

		for name, value := range written {
			written[name] = " " + value + "\r\n"
		}
		padded, err := parse(kubernetes, written)
		if diff := cmp.Diff(c, padded, cmpopts.IgnoreUnexported(Config{}), cmp.Comparer(resource.Quantity.Equal)); diff != "" {
			t.Errorf("space around the values gives error %v and (-plain +padded):\n%s", err, diff)
		}
	})
}

func checkEachLineNamesAKey(t *testing.T, err error) {
	t.Helper()
	seen := map[string]bool{}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		name, cause, _ := strings.Cut(line, ": ")
		if cause == "" || seen[name] || !slices.ContainsFunc(keys, func(k key) bool { return k.name == name }) {
			t.Errorf("want a new key and a cause in %q", line)
		}
		seen[name] = true
	}
}

// checkUsable checks what the rest of the program takes for granted.
func checkUsable(t *testing.T, c *Config) {
	t.Helper()
	require := func(holds bool, what string) {
		t.Helper()
		if !holds {
			t.Errorf("accepted with bad %s: %+v", what, c)
		}
	}
	for _, suffix := range append([]string{c.Suffix}, c.AllowedSuffixes...) {
		require(len(validation.IsDNS1123Subdomain(strings.Repeat("a", 63)+"."+suffix)) == 0, "suffix")
		again, err := parseSuffix(suffix)
		require(err == nil && again == suffix, "form of a suffix")
	}
	require(c.Platform == PlatformIngress || c.Platform == PlatformGateway && c.GatewayParent.Name != "", "platform")
	require(c.TLS != "" && (c.TLS != TLSCertManager || c.CertManagerIssuer.Name != ""), "TLS")
	require(len(validation.IsValidPortNum(c.HTTPPort))+len(validation.IsValidPortNum(c.HTTPSPort)) == 0, "ports")
	require(c.GracePeriod >= 0 && c.SettleTime >= 0 && c.IdleTimeout > 0 && c.OIDC.SessionLifetime > 0, "durations")
	require(slices.ContainsFunc(kubernetes.Classes, func(class Class) bool { return class.Name == c.DefaultClass }), "default class")
	require(len(c.AllowedClasses) == 0 || slices.Contains(c.AllowedClasses, c.DefaultClass), "allowed classes")
	require(len(metavalidation.ValidateLabels(c.Labels, nil)) == 0, "labels")
	for name := range c.Annotations {
		require(len(validation.IsQualifiedName(name)) == 0, "annotations")
	}
	for name, limit := range c.SidecarResources.Limits {
		require(limit.Cmp(c.SidecarResources.Requests[name]) >= 0, "resources")
	}
}
