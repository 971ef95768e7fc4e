// Package attribute reads the endpoint attributes that describe an app. Attributes are free-form, and older
// routings may have any value, so one that we do not know counts as the default.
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

// AppProtocol is what an endpoint's app speaks.
func AppProtocol(e *v1alpha1.Endpoint) (protocol string, known bool) {
	return choice(e, "appProtocol", HTTP, HTTPS, H2C)
}

// AppHost is the Host that an app wants to see behind the sidecar.
func AppHost(e *v1alpha1.Endpoint) (host string, known bool) {
	return choice(e, "appHost", "public", Localhost)
}

// choice takes the first of the choices for the default.
func choice(e *v1alpha1.Endpoint, name string, choices ...string) (_ string, known bool) {
	var text string
	if raw := e.Attributes[name].Raw; e.IsHTTP() && len(raw) > 0 && json.Unmarshal(raw, &text) != nil {
		return choices[0], false
	}
	// That is how a Service spells h2c.
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "kubernetes.io/")
	if slices.Contains(choices, text) {
		return text, true
	}
	return choices[0], text == ""
}
