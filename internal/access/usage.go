package access

import "time"

// KeepAwakePath is the sidecar's path at which a program inside the pod sets a hold, with a duration as ParamFor.
const KeepAwakePath = "/.workspace-routing/keep-awake"

// ParamFor is a duration such as 6h.
const ParamFor = "for"

// DoctorAgent is the User-Agent of the request with which doctor checks an app. A sidecar does not count it as use.
const DoctorAgent = "workspace-routing-doctor"

// MinIdleTime is the shortest idle time after which a workspace can sleep.
const MinIdleTime = 10 * time.Second

// WarningTime is how long before a sleep an open page shows a warning.
const WarningTime = 5 * time.Minute

// Sleep is the part of a policy that only a workspace which may sleep has.
type Sleep struct {
	AfterSeconds   int64 `json:"afterSeconds"`
	MaxHoldSeconds int64 `json:"maxHoldSeconds"`
	// HeldUntil is the end, in Unix seconds, of the holds and the back-off that the controller knows of. It is 0 if there are none.
	HeldUntil int64 `json:"heldUntil,omitempty"`
}

// Usage is a sidecar's report on the use of its pod. It has durations and no times, so that no two clocks are compared.
type Usage struct {
	// IdleFor is the time since LastUse, or since the sidecar started if that is zero.
	IdleFor time.Duration `json:"idleFor"`
	LastUse Use           `json:"lastUse,omitzero"`
	// HeldFor is what remains of OwnHold and of the policy's HeldUntil, whichever is longer.
	HeldFor time.Duration `json:"heldFor,omitempty"`
	// OwnHold is what remains of the hold from inside the pod. It is 0 once that has ended, and nil if the sidecar has had none.
	OwnHold *time.Duration `json:"ownHold,omitempty"`
	// HasEndedHold means that a program has ended the pod's hold since the sidecar started, and with it any hold from before that start.
	HasEndedHold bool `json:"hasEndedHold,omitempty"`
}

// Use says who or what has used a workspace. User has at most MaxUseUser bytes, and is empty for UseHold.
type Use struct {
	Kind UseKind `json:"kind"`
	User string  `json:"user,omitempty"`
}

// MaxUseUser keeps a Usage within MaxSyncBytes, even if JSON escapes every character of the name.
const MaxUseUser = 160

// UseKind is a kind of use.
type UseKind string

const (
	// UseInput is typing, clicking or scrolling in a page.
	UseInput UseKind = "Input"
	// UseBrowser is the traffic of a browser whose input the sidecar cannot see.
	UseBrowser UseKind = "Browser"
	// UseProgram is a request with a token or a path link.
	UseProgram UseKind = "Program"
	// UseTunnel is data in a tunnel.
	UseTunnel UseKind = "Tunnel"
	// UseHold is a call of KeepAwakePath.
	UseHold UseKind = "Hold"
)
