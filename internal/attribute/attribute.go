// Package attribute reads the endpoint attributes that describe an app. Attributes are free-form, and existing routings
// may have any value in them, so an unknown value gives the default, with known set to false.
package attribute

import (
	"encoding/json"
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

// Localhost is the value of appHost besides the default, public.
const Localhost = "localhost"

// AppProtocol returns the protocol that an endpoint's app speaks.
func AppProtocol(e *v1alpha1.Endpoint) (protocol string, known bool) {
	return choice(e, "appProtocol", HTTP, HTTPS, H2C)
}

// AppHost says which Host header the sidecar sends to an endpoint's app: the public host or localhost.
func AppHost(e *v1alpha1.Endpoint) (host string, known bool) {
	return choice(e, "appHost", "public", Localhost)
}

// choice reads an attribute that has a fixed set of values. The first of the choices is the default.
func choice(e *v1alpha1.Endpoint, name string, choices ...string) (_ string, known bool) {
	var text string
	if raw := e.Attributes[name].Raw; e.IsHTTP() && len(raw) > 0 && json.Unmarshal(raw, &text) != nil {
		return choices[0], false
	}
	// A Service's appProtocol spells h2c as kubernetes.io/h2c, so that spelling is accepted too.
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "kubernetes.io/")
	if slices.Contains(choices, text) {
		return text, true
	}
	return choices[0], text == ""
}
