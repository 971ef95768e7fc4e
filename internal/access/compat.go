package access

import (
	"encoding/json"
	"maps"
)

// LegacyGrantType is the only type of grant that the first release knows. Its sidecars count a session's lifetime from
// the arrival of the grant, so this type requires a fresh login at the provider.
const LegacyGrantType = "workspace-grant+jwt"

// storedPolicy is the format of PolicyFile. The first release's sidecars would serve a tunnel or a port on demand as a
// permanent HTTP endpoint, so those are stored in a field that they ignore.
type storedPolicy struct {
	plainPolicy
	Further map[string]Endpoint `json:"furtherEndpoints,omitempty"`
}

type plainPolicy Policy

// MarshalJSON writes the format of PolicyFile.
func (p Policy) MarshalJSON() ([]byte, error) {
	stored := storedPolicy{plainPolicy(p), map[string]Endpoint{}}
	stored.Endpoints = map[string]Endpoint{}
	for hostHash, e := range p.Endpoints {
		if e.IsListedHTTP() {
			stored.Endpoints[hostHash] = e
		} else {
			stored.Further[hostHash] = e
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads the format of PolicyFile.
func (p *Policy) UnmarshalJSON(text []byte) error {
	stored := storedPolicy{plainPolicy: plainPolicy{Endpoints: map[string]Endpoint{}}}
	err := json.Unmarshal(text, &stored)
	*p = Policy(stored.plainPolicy)
	if p.Endpoints != nil {
		maps.Copy(p.Endpoints, stored.Further)
	}
	return err
}
