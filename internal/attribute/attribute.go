// Package attribute reads the endpoint attributes that describe an app. Attributes are free-form, and existing routings
// may have any value in them, so an unknown value gives the default, with known set to false.
package attribute

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// The values of appProtocol.
const (
	HTTP  = "http"
	HTTPS = "https"
	H2C   = "h2c"
)

// The values of appHost, as an attribute and as a field of a share.
const (
	Public    = "public"
	Localhost = "localhost"
)

const maxCallbackPath = 256

// AppProtocol returns the protocol that an endpoint's app speaks.
func AppProtocol(e *v1alpha1.Endpoint) (protocol string, known bool) {
	return choice(e, "appProtocol", HTTP, HTTPS, H2C)
}

// AppHost says which Host header the sidecar sends to an endpoint's app: the public host or localhost.
func AppHost(e *v1alpha1.Endpoint) (host string, known bool) {
	return choice(e, "appHost", Public, Localhost)
}

// LoginCallbackPath returns the path at which an endpoint's app takes a form from its own identity provider, or "" if there is none.
func LoginCallbackPath(e *v1alpha1.Endpoint) (path string, known bool) {
	path, known = textOf(e, "loginCallbackPath")
	if path == "" {
		return "", known
	}
	u, err := url.Parse(path)
	if err != nil || path[0] != '/' || u.Host != "" || strings.ContainsAny(path, "?#*") || len(path) > maxCallbackPath {
		return "", false
	}
	return u.EscapedPath(), true
}

// ActivityScript reports whether the sidecar may add its script to the app's pages. The values false and "false" mean the same.
func ActivityScript(e *v1alpha1.Endpoint) (isAllowed, known bool) {
	if raw := string(e.Attributes["activityScript"].Raw); raw == "true" || raw == "false" {
		return raw == "true", true
	}
	value, known := choice(e, "activityScript", "true", "false")
	return value == "true", known
}

// textOf returns an attribute of an HTTP endpoint without surrounding space. isText is false for any other JSON value.
func textOf(e *v1alpha1.Endpoint, name string) (text string, isText bool) {
	if raw := e.Attributes[name].Raw; e.IsHTTP() && len(raw) > 0 && json.Unmarshal(raw, &text) != nil {
		return "", false
	}
	return strings.TrimSpace(text), true
}

// choice reads an attribute that has a fixed set of values. The first of the choices is the default.
func choice(e *v1alpha1.Endpoint, name string, choices ...string) (_ string, known bool) {
	text, isText := textOf(e, name)
	// A Service's appProtocol spells h2c as kubernetes.io/h2c, so that spelling is accepted too.
	text = strings.TrimPrefix(strings.ToLower(text), "kubernetes.io/")
	if slices.Contains(choices, text) {
		return text, true
	}
	return choices[0], isText && text == ""
}
