package access

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Listing is one page of someone's workspaces, as the login service shows it in a browser and at a terminal.
type Listing struct {
	Workspaces []ListedWorkspace `json:"workspaces"`
	// Page counts from 1.
	Page  int `json:"page"`
	Pages int `json:"pages"`
}

// Role is what someone is to a workspace.
type Role string

// The roles. A member may open every endpoint, and a guest only some.
const (
	RoleOwner  Role = "owner"
	RoleMember Role = "member"
	RoleGuest  Role = "guest"
)

// ListedWorkspace is what someone may know of one.
type ListedWorkspace struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Owner     string `json:"owner"`
	Role      Role   `json:"role"`
	Phase     string `json:"phase"`
	// Explanation says in plain words why it is not Ready, and Detail in the controller's.
	Explanation string           `json:"why,omitempty"`
	Detail      string           `json:"detail,omitempty"`
	StartURL    string           `json:"startUrl,omitempty"`
	Endpoints   []ListedEndpoint `json:"endpoints"`
	// People and Shares are not for guests.
	People People        `json:"people,omitzero"`
	Shares []ListedShare `json:"shares,omitempty"`
}

// ListedEndpoint is an endpoint, or a port on demand.
type ListedEndpoint struct {
	// Name is the number of a port on demand.
	Name      string `json:"name"`
	URL       string `json:"url,omitempty"`
	Port      int32  `json:"port"`
	Main      bool   `json:"main,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	Tunnel    bool   `json:"tunnel,omitempty"`
	OnDemand  bool   `json:"onDemand,omitempty"`
	// Until is when the viewer's access ends, if it does.
	Until time.Time `json:"until,omitzero"`
	// People are the endpoint's own, and are not for guests.
	People People `json:"people,omitzero"`
}

// Label is what people are shown.
func (e ListedEndpoint) Label() string { return label(e.Name, e.OnDemand) }

func label(name string, onDemand bool) string {
	if onDemand {
		return "Port " + name
	}
	return name
}

// ConnectCommand brings a tunnel to a local port that needs no privilege.
func ConnectCommand(e ListedEndpoint) string {
	port := e.Port
	if port < 1024 {
		port += 10000
	}
	return fmt.Sprintf("workspace-routing connect --listen 127.0.0.1:%d %s", port, e.URL)
}

// Names lists them for a person to read.
func (p People) Names() string {
	names := slices.Clone(p.Users)
	for _, group := range p.Groups {
		names = append(names, "group "+group)
	}
	return strings.Join(names, ", ")
}

// ListedShare is a WorkspaceShare.
type ListedShare struct {
	Name string `json:"name"`
	// Target is the name of an Entry.
	Target   string `json:"target"`
	OnDemand bool   `json:"onDemand,omitempty"`
	People
	IsLink bool      `json:"isLink,omitempty"`
	Until  time.Time `json:"until"`
	// Problem says why it does not work.
	Problem string `json:"problem,omitempty"`
	// URL is given only to whoever has just made it. That of a link holds the secret.
	URL string `json:"url,omitempty"`
}

// Label is that of its target.
func (s ListedShare) Label() string { return label(s.Target, s.OnDemand) }

// Guests says whom it lets in. That is nobody if it only opens a port.
func (s ListedShare) Guests() string {
	if s.IsLink {
		return strings.TrimPrefix(s.Names()+", anyone with its link", ", ")
	}
	return s.Names()
}

// NewShare asks for a share. With a port as its target and nobody named, it only opens the port.
type NewShare struct {
	Target string `json:"target"`
	People
	Link bool `json:"link,omitempty"`
	// For is a duration such as 8h or 2d. With neither it nor Until, the share lasts as long as the admin allows.
	For   string    `json:"for,omitempty"`
	Until time.Time `json:"until,omitzero"`
}
