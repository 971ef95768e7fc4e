package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Cluster has the facts about the cluster and the program that Parse validates a ConfigMap against.
type Cluster struct {
	OpenShift  bool
	GatewayAPI bool
	// AppsDomain is OpenShift's apps domain. It is the suffix if the ConfigMap sets none.
	AppsDomain string
	// Router is the detected router, which the value auto selects on platforms ingress and gateway. Empty means generic.
	Router string
	// Classes are the routing classes that the program knows.
	Classes []Class
	// ClassSettings are the keys that those classes declare, by class name.
	ClassSettings map[string][]Setting
}

// Class describes a routing class.
type Class struct {
	// Name is the value of spec.routingClass.
	Name string
	// OpenShiftOnly makes routings of this class Failed on any other cluster.
	OpenShiftOnly bool
	// Login declares that the class either protects or refuses every endpoint that asks for a login.
	Login bool
	// Tunnels declares that the class's sidecar can tunnel TCP, as in class oidc. A secure public tcp endpoint then gets a route.
	Tunnels bool
}

// Parse validates the data of a ConfigMap and fills in the defaults. The error lists every problem, one per line.
func Parse(data map[string]string, cluster Cluster) (*Config, error) {
	p := parser{
		config:  &Config{OpenShift: cluster.OpenShift, classSettings: map[string]map[string]string{}},
		cluster: cluster, keys: slices.Clone(keys), failed: map[string]bool{},
	}
	for _, class := range cluster.Classes {
		p.keys = append(p.keys, p.classKeys(class.Name)...)
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		switch {
		case slices.ContainsFunc(p.keys, func(k key) bool { return k.name == name }):
		case strings.HasPrefix(name, classPrefix):
			p.failClassKey(name)
		default:
			p.fail(name, "unknown key; did you mean %s?", nearestKey(name, p.keys))
		}
	}
	p.read(data)
	p.resolveSuffix()
	p.resolvePlatform()
	p.resolveRouter()
	p.resolveLogin()
	p.checkClasses()
	if len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	return p.config, nil
}

// ParseForLogin parses only the keys that the login service reads, which do not depend on the cluster. Other fields stay empty.
func ParseForLogin(data map[string]string) (*Config, error) {
	p := parser{config: &Config{}, failed: map[string]bool{}}
	routingKeys := []string{keySuffix, keyAllowedSuffixes, keyProtectAll, keyStartURL}
	for _, k := range keys {
		if section, _, _ := strings.Cut(k.name, "."); slices.Contains([]string{"oidc", "shares", "sleep"}, section) || slices.Contains(routingKeys, k.name) {
			p.keys = append(p.keys, k)
		}
	}
	p.read(data)
	p.resolveLogin()
	return p.config, errors.Join(p.problems...)
}

type parser struct {
	config  *Config
	cluster Cluster
	// keys has the controller's own keys and the settings of the classes.
	keys     []key
	problems []error
	failed   map[string]bool
}

// fail records a problem with a key. Only a key's first problem is kept, since later ones are consequences of it.
func (p *parser) fail(key, format string, args ...any) {
	if !p.failed[key] {
		p.failed[key] = true
		p.problems = append(p.problems, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
	}
}

func (p *parser) read(data map[string]string) {
	for _, k := range p.keys {
		value := cmp.Or(strings.TrimSpace(data[k.name]), k.defaultValue)
		if value == "" {
			continue
		}
		if err := k.set(p.config, value); err != nil {
			p.fail(k.name, "%v", err)
		}
	}
}

func (p *parser) resolveLogin() {
	oidc := &p.config.OIDC
	if oidc.Provider == ProviderOpenShift {
		// OpenShift's login cannot renew a session unnoticed, so one that is in use lasts longer instead.
		oidc.MaxSession = cmp.Or(oidc.MaxSession, 2*oidc.SessionLifetime)
		if oidc.Identity != IdentityName {
			p.fail(keyIdentity, "has to be name, because oidc.provider is openshift and OpenShift knows people by their user names")
		}
	}
	oidc.MaxSession = cmp.Or(oidc.MaxSession, oidc.SessionLifetime)
	if oidc.MaxSession < oidc.SessionLifetime {
		p.fail(keyMaxSession, "%s is less than %s, which is %s", oidc.MaxSession, keySessionLifetime, oidc.SessionLifetime)
	}
}

func (p *parser) resolveSuffix() {
	if p.config.Suffix != "" {
		return
	}
	if p.cluster.AppsDomain == "" {
		p.fail(keySuffix, "missing, and the cluster names no apps domain; set it to a domain with a wildcard DNS record, such as %s", exampleSuffix)
		return
	}
	var err error
	if p.config.Suffix, err = parseSuffix(p.cluster.AppsDomain); err != nil {
		p.fail(keySuffix, "missing, and the cluster's apps domain will not do: %v", err)
	}
}

func (p *parser) resolvePlatform() {
	c := p.config
	if c.Platform == platformAuto {
		c.Platform = PlatformIngress
		if c.OpenShift {
			c.Platform = PlatformRoute
		}
	}
	if c.TLS == "" {
		c.TLS = TLSOff
		if c.Platform == PlatformRoute || (c.Platform == PlatformIngress && c.IngressTLSSecret != "") {
			c.TLS = TLSRouter
		}
	}
	if c.Platform == PlatformRoute && !c.OpenShift {
		p.fail(keyPlatform, "route needs OpenShift, and this cluster serves no Routes; use ingress or gateway")
	}
	if c.Platform == PlatformGateway && !p.cluster.GatewayAPI {
		p.fail(keyPlatform, "gateway needs the Gateway API CRDs, and this cluster serves no HTTPRoutes")
	}
	if c.Platform == PlatformGateway && c.GatewayParent.Name == "" {
		p.fail(keyGatewayParent, "missing; platform gateway needs namespace/name or namespace/name/listener")
	}
	if c.TLS != TLSCertManager {
		return
	}
	if c.Platform == PlatformRoute || c.Platform == PlatformGateway {
		p.fail(keyTLS, "cert-manager works on platform ingress only; on %s give the router a wildcard certificate and use router", c.Platform)
	} else if c.CertManagerIssuer.Name == "" {
		p.fail(keyIssuer, "missing; %s cert-manager needs the name of a ClusterIssuer", keyTLS)
	}
}

func (p *parser) checkClasses() {
	c := p.config
	for _, class := range p.cluster.Classes {
		if class.Name == c.DefaultClass && class.OpenShiftOnly && !c.OpenShift {
			p.fail(keyDefaultClass, "%s needs OpenShift, and this cluster is not OpenShift", class.Name)
		}
	}
	p.checkClass(keyDefaultClass, c.DefaultClass)
	for _, class := range c.AllowedClasses {
		p.checkClass(keyAllowedClasses, class)
	}
	if len(c.AllowedClasses) > 0 && !slices.Contains(c.AllowedClasses, c.DefaultClass) {
		p.fail(keyDefaultClass, "%s is not in %s", c.DefaultClass, keyAllowedClasses)
	}
}

func (p *parser) checkClass(key, class string) {
	if names := p.classNames(); !slices.Contains(names, class) {
		p.fail(key, "%q is not a routing class; use one of %s", class, strings.Join(names, ", "))
	}
}

func (p *parser) classNames() (names []string) {
	for _, class := range p.cluster.Classes {
		names = append(names, class.Name)
	}
	return names
}

func nearestKey(name string, among []key) string {
	name = strings.ToLower(name)
	if meant, ok := foreignKeys[name]; ok {
		return meant
	}
	distance := func(k key) int {
		// People also leave out a key's prefix, so the last part of the key is compared on its own too.
		short := k.name[strings.LastIndexByte(k.name, '.')+1:]
		return min(levenshtein.ComputeDistance(name, k.name), levenshtein.ComputeDistance(name, short)*2)
	}
	return slices.MinFunc(among, func(a, b key) int { return distance(a) - distance(b) }).name
}
