package config

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

const (
	exampleSuffix = "apps.example.com"
	// The suffix has to leave room for a DNS label of full length and a dot.
	maxSuffix = validation.DNS1123SubdomainMaxLength - validation.DNS1123LabelMaxLength - 1
	// HAProxy stores a time-out as a 31-bit number of milliseconds, which is a little over 24 days.
	maxIdleTimeout = 24 * 24 * time.Hour
)

func parseSuffix(value string) (string, error) {
	suffix := naming.Suffix(value)
	labels := strings.Split(suffix, ".")
	_, addressErr := netip.ParseAddr(strings.Trim(suffix, "[]"))
	_, numberErr := strconv.Atoi(labels[len(labels)-1])
	var problem string
	switch {
	case addressErr == nil:
		problem = "is an IP address, under which no host can be made"
	case strings.Contains(suffix, "/"):
		problem = "is a URL"
	case strings.Contains(suffix, ":"):
		problem = "has a port, which belongs in cluster.routing.http_port or cluster.routing.https_port"
	case len(suffix) > maxSuffix:
		problem = fmt.Sprintf("is longer than %d characters, which leaves no room for a host under it", maxSuffix)
	case numberErr == nil || slices.ContainsFunc(labels, func(l string) bool { return len(validation.IsDNS1123Label(l)) > 0 }):
		problem = "is not a domain"
	default:
		return suffix, nil
	}
	return "", fmt.Errorf("%q %s; write a domain such as %s", value, problem, exampleSuffix)
}

func listOf(parse func(string) (string, error)) func(string) ([]string, error) {
	return func(value string) ([]string, error) {
		var items, problems []string
		for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			if parsed, err := parse(item); err != nil {
				problems = append(problems, err.Error())
			} else {
				items = append(items, parsed)
			}
		}
		return items, oneLine(problems)
	}
}

func oneLine(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(value string) (T, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if strings.EqualFold(value, string(choice)) {
				return choice, nil
			}
			names[i] = string(choice)
		}
		return "", fmt.Errorf("%q is not one of %s", value, strings.Join(names, ", "))
	}
}

func parseClass(value string) (string, error) { return strings.ToLower(value), nil }

func parseBool(value string) (bool, error) {
	word, err := oneOf("true", "false")(value)
	return word == "true", err
}

func parsePort(value string) (int, error) {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", value)
	}
	return int(port), nil
}

func duration(minimum time.Duration) func(string) (time.Duration, error) {
	return func(value string) (time.Duration, error) {
		d, err := access.ParseDuration(value)
		if err != nil {
			return 0, err
		}
		if d < minimum {
			return 0, fmt.Errorf("%q is less than %s", value, minimum)
		}
		return d, nil
	}
}

// durationOrNever gives a negative duration for never.
func durationOrNever(minimum time.Duration) func(string) (time.Duration, error) {
	return func(value string) (time.Duration, error) {
		if strings.EqualFold(value, "never") {
			return -1, nil
		}
		return duration(minimum)(value)
	}
}

func parseIdleTimeout(value string) (time.Duration, error) {
	d, err := duration(time.Second)(value)
	if d > maxIdleTimeout {
		return 0, fmt.Errorf("%q is more than %s", value, maxIdleTimeout)
	}
	return d, err
}

func parseObjectName(value string) (string, error) {
	name := strings.ToLower(value)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%q is not the name of a Kubernetes object", value)
	}
	return name, nil
}

func parseGatewayParent(value string) (GatewayParent, error) {
	var parts [3]string
	written := strings.Split(value, "/")
	valid := len(written) == 2 || len(written) == 3
	for i := 0; valid && i < len(written); i++ {
		var err error
		parts[i], err = parseObjectName(strings.TrimSpace(written[i]))
		valid = err == nil
	}
	if !valid || len(validation.IsDNS1123Label(parts[0])) > 0 {
		return GatewayParent{}, fmt.Errorf("%q is not namespace/name or namespace/name/listener", value)
	}
	return GatewayParent{Namespace: parts[0], Name: parts[1], Listener: parts[2]}, nil
}

func parseIssuer(value string) (Issuer, error) {
	name, namespaced := strings.CutPrefix(strings.ToLower(value), "issuer/")
	name, err := parseObjectName(strings.TrimPrefix(name, "clusterissuer/"))
	if err != nil {
		return Issuer{}, fmt.Errorf("%q is not NAME, ClusterIssuer/NAME or Issuer/NAME", value)
	}
	return Issuer{Name: name, Namespaced: namespaced}, nil
}

func parseImage(value string) (string, error) {
	if strings.ContainsFunc(value, unicode.IsSpace) || strings.Contains(value, "://") {
		return "", fmt.Errorf("%q is not an image such as registry.example.com/name:tag", value)
	}
	return value, nil
}

func parseURL(value string) (string, error) {
	u, err := url.Parse(value)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil {
		return "", fmt.Errorf("%q is not a URL such as https://login.example.com/keys", value)
	}
	return value, nil
}

// parseSupportURL allows only http, https and mailto, so that the link cannot run a script in the browser.
func parseSupportURL(value string) (string, error) {
	u, err := url.Parse(value)
	isLink := err == nil && (u.Scheme == "mailto" && u.Opaque != "" || (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "")
	if !isLink || len(value) > 1024 {
		return "", fmt.Errorf("%.100q is not a link of up to 1024 characters, such as https://help.example.com or mailto:help@example.com", value)
	}
	return value, nil
}

func parseCABundle(value string) (string, error) {
	if !x509.NewCertPool().AppendCertsFromPEM([]byte(value)) || strings.Contains(value, "PRIVATE KEY") {
		return "", errors.New("has to hold PEM certificates and no private key")
	}
	return value, nil
}

func setHostTemplate(c *Config, value string) (err error) {
	if c.hostTemplate, err = template.New("host").Parse(value); err == nil {
		_, err = c.ReadableHost(sampleFields)
	}
	if err != nil {
		return fmt.Errorf("%w; write a template such as {{.Namespace}}-{{.WorkspaceID}}-{{.Endpoint}}-{{.Owner}}", err)
	}
	return nil
}
