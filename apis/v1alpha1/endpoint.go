package v1alpha1

import (
	"encoding/json"
	"strings"
)

// IsPublic reports whether the endpoint asks to be reached from outside the cluster.
func (e *Endpoint) IsPublic() bool { return e.Exposure == "" || e.Exposure == ExposurePublic }

// IsHTTP reports whether the endpoint's protocol is HTTP or WebSocket, which a router can serve.
func (e *Endpoint) IsHTTP() bool { return e.Protocol != ProtocolTCP && e.Protocol != ProtocolUDP }

// IsSecure reports whether the endpoint asks for a login, by field or by attribute.
func (e *Endpoint) IsSecure() bool { return e.Secure || e.Attributes.is("secure", "true") }

// IsDiscoverable reports whether the endpoint asks for a Service under its own name.
func (e *Endpoint) IsDiscoverable() bool { return e.Attributes.is("discoverable", "true") }

// IsMain reports whether the endpoint has the attribute type: main, which makes its URL the workspace's main URL.
func (e *Endpoint) IsMain() bool { return e.Attributes.is("type", "main") }

// is reports whether an attribute equals want, ignoring case and whether the JSON value is a string.
func (a Attributes) is(key, want string) bool {
	raw := a[key].Raw
	if len(raw) == 0 {
		return false
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return strings.EqualFold(strings.TrimSpace(text), want)
}
