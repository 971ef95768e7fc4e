package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Listing is one page of a user's workspaces, for the home page and the command line. Page counts from 1.
type Listing struct {
	Workspaces []ListedWorkspace `json:"workspaces"`
	// TooLarge has the page's other workspaces, as namespace/name. They are so large that each has to be asked for by itself.
	TooLarge []string `json:"tooLarge,omitempty"`
	Page     int      `json:"page"`
	Pages    int      `json:"pages"`
}

// Role is a user's relation to a workspace.
type Role string

// The roles. A member may open every endpoint, and a guest only some.
const (
	RoleOwner  Role = "owner"
	RoleMember Role = "member"
	RoleGuest  Role = "guest"
)

// ListedWorkspace is the part of a workspace that one user may see. Guests do not get People and Shares.
type ListedWorkspace struct {
	Namespace string `json:"namespace"`
	// Name is the routing's name. Alias is set if people know the workspace by another, as with a DevWorkspace. Paths take either.
	Name  string `json:"name"`
	Alias string `json:"alias,omitempty"`
	Owner string `json:"owner"`
	Role  Role   `json:"role"`
	State
	Endpoints []ListedEndpoint `json:"endpoints"`
	People    People           `json:"people,omitzero"`
	Shares    []ListedShare    `json:"shares,omitempty"`
	// PendingChange describes a change of access that has not reached the workspace. DeliveryProblem says why changes reach it
	// late or not at all. Guests get neither.
	PendingChange   string `json:"pendingChange,omitempty"`
	DeliveryProblem string `json:"deliveryProblem,omitempty"`
	// AccessWarning is about a group that the workspace names in vain. Guests do not get it.
	AccessWarning string `json:"accessWarning,omitempty"`
	// Sleep is nil for guests, and if there is nothing to say about the workspace's use or its sleep.
	Sleep *ListedSleep `json:"sleep,omitempty"`
	// CanStart and CanStop say which of the two the user can ask for now. A request that they cannot make is refused with the cause.
	CanStart bool `json:"canStart,omitempty"`
	CanStop  bool `json:"canStop,omitempty"`
	// Omitted is set only in a Listing. A workspace that is asked for by itself is complete.
	Omitted Omitted `json:"omitted,omitzero"`
}

// Label returns the name to display.
func (w ListedWorkspace) Label() string { return cmp.Or(w.Alias, w.Name) }

// FullName returns the namespace and the name to display, as paths and commands take them.
func (w ListedWorkspace) FullName() string { return w.Namespace + "/" + w.Label() }

// DefaultTarget names the endpoint that a bookmark without one leads to: the main one, or else the first that is not a tunnel.
// It is empty if there are no endpoints.
func (w ListedWorkspace) DefaultTarget() string {
	at := slices.IndexFunc(w.Endpoints, func(e ListedEndpoint) bool { return e.Main })
	if at < 0 {
		at = max(0, slices.IndexFunc(w.Endpoints, func(e ListedEndpoint) bool { return !e.Tunnel }))
	}
	if at < len(w.Endpoints) {
		return w.Endpoints[at].Name
	}
	return ""
}

// Endpoint returns the endpoint with a name or, failing that, with that port number. An empty name means DefaultTarget.
func (w ListedWorkspace) Endpoint(name string) (_ ListedEndpoint, found bool) {
	name = cmp.Or(name, w.DefaultTarget())
	return w.firstEndpoint(func(e ListedEndpoint) bool { return e.Name == name }, func(e ListedEndpoint) bool { return e.Port == PortOf(name) })
}

// firstEndpoint returns the first endpoint that meets a condition. It tries the conditions in turn.
func (w ListedWorkspace) firstEndpoint(conditions ...func(ListedEndpoint) bool) (_ ListedEndpoint, found bool) {
	for _, matches := range conditions {
		if at := slices.IndexFunc(w.Endpoints, matches); at >= 0 {
			return w.Endpoints[at], true
		}
	}
	return ListedEndpoint{}, false
}

// NoSuchTarget is the error for a name that is neither one of the workspace's endpoints nor a port.
func (w ListedWorkspace) NoSuchTarget(name string) error {
	if name != "" && strings.Trim(name, "0123456789") == "" {
		return fmt.Errorf("%.20s is not a port, which is a number from 1 to 65535", name)
	}
	return fmt.Errorf("workspace %s has no public endpoint %.100q", w.Label(), name)
}

// Warnings returns what the owner and the members should know about the delivery of changes, or "".
func (w ListedWorkspace) Warnings() string {
	return strings.TrimSpace(w.PendingChange + " " + w.DeliveryProblem)
}

// ListedSleep says when a workspace sleeps, and what has kept it awake. Why it has stopped is in its State.
type ListedSleep struct {
	// Summary says when the workspace sleeps, or why it does not. Holds has a sentence for each hold in force. LastUse says who or
	// what has last used the workspace. Warning says why a recent stop has failed, and what a sleep would erase.
	// Each may be empty, and their times are in UTC.
	Summary string   `json:"summary,omitempty"`
	Holds   []string `json:"holds,omitempty"`
	LastUse string   `json:"lastUse,omitempty"`
	Warning string   `json:"warning,omitempty"`
	// DueAt is the earliest time at which the workspace sleeps, or zero if it does not. Use is reported up to 16 minutes late, so
	// with a short idle time this can be in the past.
	DueAt      time.Time `json:"dueAt,omitzero"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
	// HeldUntil is the end of the hold that a person has set, or zero. A NewHold replaces that one, and not a hold from inside the pod.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
}

// Sentences returns the texts that are not empty, in the order in which to show them.
func (s ListedSleep) Sentences() []string {
	return slices.DeleteFunc(slices.Concat([]string{s.Summary}, s.Holds, []string{s.LastUse, s.Warning}), func(text string) bool { return text == "" })
}

// NewHold is a request to keep a running workspace awake.
type NewHold struct {
	// For is a duration such as 6h or 2d, up to the admin's sleep.max_hold. With 0, it ends the hold that a person has set.
	For string `json:"for"`
}

// Omitted counts the endpoints, the names of users and groups, and the shares that a Listing leaves out of one workspace.
type Omitted struct {
	Endpoints int `json:"endpoints,omitempty"`
	Names     int `json:"names,omitempty"`
	Shares    int `json:"shares,omitempty"`
}

// String lists the counts, as in "2 more endpoints, 1 more share". It is empty if nothing is left out.
func (o Omitted) String() string {
	var parts []string
	add := func(count int, one, many string) {
		if count == 1 {
			parts = append(parts, "1 more "+one)
		} else if count > 1 {
			parts = append(parts, fmt.Sprint(count, " more ", many))
		}
	}
	add(o.Endpoints, "endpoint", "endpoints")
	add(o.Names, "user or group", "users or groups")
	add(o.Shares, "share", "shares")
	return strings.Join(parts, ", ")
}

// ListedEndpoint is an endpoint, or a port on demand, whose Name is then its port number.
type ListedEndpoint struct {
	Name      string `json:"name"`
	URL       string `json:"url,omitempty"`
	Port      int32  `json:"port"`
	Main      bool   `json:"main,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	Tunnel    bool   `json:"tunnel,omitempty"`
	OnDemand  bool   `json:"onDemand,omitempty"`
	// OpenToAll means that the endpoint has no login, or will have none when it runs. It is not simply the opposite of Protected,
	// because a custom class may have a login of its own.
	OpenToAll bool `json:"openToAll,omitempty"`
	// AppHost says which host the app on a port on demand gets: localhost or public.
	AppHost string `json:"appHost,omitempty"`
	// State says why a port on demand has no URL. An endpoint's cause is in the state of its workspace.
	State State `json:"state,omitzero"`
	// Until is when the user's access ends, or zero if it does not.
	Until time.Time `json:"until,omitzero"`
	// People have access to this endpoint alone. Guests do not get this field.
	People People `json:"people,omitzero"`
}

// Label returns the name to display.
func (e ListedEndpoint) Label() string { return label(e.Name, e.OnDemand) }

func label(name string, onDemand bool) string {
	if onDemand {
		return "Port " + name
	}
	return name
}

// Names formats the users and groups for display.
func (p People) Names() string {
	names := slices.Clone(p.Users)
	for _, group := range p.Groups {
		names = append(names, "group "+group)
	}
	return strings.Join(names, ", ")
}

// ListedShare is a WorkspaceShare. Its Target is the Name of a ListedEndpoint.
type ListedShare struct {
	Name     string `json:"name"`
	Target   string `json:"target"`
	OnDemand bool   `json:"onDemand,omitempty"`
	People
	IsLink bool `json:"isLink,omitempty"`
	// Path is set for a link that opens only that path and those below it.
	Path      string    `json:"path,omitempty"`
	Note      string    `json:"note,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
	// Until is when the share ends. For a share that only opens a port, it is when the port closes, which another share can postpone.
	Until time.Time `json:"until"`
	// Applied means that the controller has delivered the share, and so will also report when it has delivered its removal.
	Applied bool `json:"applied,omitempty"`
	// Problem says why the share does not work. Warning points out what may be a mistake in one that does.
	Problem string `json:"problem,omitempty"`
	Warning string `json:"warning,omitempty"`
	// URL is returned only to the share's creator, when it is created. A link's URL contains the secret.
	URL string `json:"url,omitempty"`
	// Secret comes with the URL of a link that has a Path, for a program that sends it in TokenHeader instead.
	Secret string `json:"secret,omitempty"`
}

// Label returns the display name of what the share opens.
func (s ListedShare) Label() string {
	if s.Path != "" {
		return label(s.Target, s.OnDemand) + " at " + s.Path
	}
	return label(s.Target, s.OnDemand)
}

// Guests describes whom the share admits. It is empty for a share that only opens a port.
func (s ListedShare) Guests() string {
	if s.IsLink {
		return strings.TrimPrefix(s.Names()+", anyone with its link", ", ")
	}
	return s.Names()
}

// NewShare is a request to create a share. If Target is a port and nobody is named, the share only opens the port.
type NewShare struct {
	Target string `json:"target"`
	People
	Link bool `json:"link,omitempty"`
	// Path, Note and AppHost are as in the spec of a WorkspaceShare. A Path needs Link.
	Path    string `json:"path,omitempty"`
	Note    string `json:"note,omitempty"`
	AppHost string `json:"appHost,omitempty"`
	// For is a duration such as 8h or 2d. With neither it nor Until, the share lasts as long as the admin allows.
	For   string    `json:"for,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// IsForOthers reports whether the share would admit anyone besides the workspace's own people.
func (s NewShare) IsForOthers() bool { return len(s.Users)+len(s.Groups) > 0 || s.Link || s.Path != "" }
