package access

// Paths of the login service.
const (
	StartPath  = "/start"
	KeysPath   = "/keys"
	LogoutPath = "/logout"
	// TokenPath exchanges a credential or a ServiceAccount's token for a Token, and a terminal's code for a credential.
	TokenPath = "/token"
	// TerminalPath is where a person lets a terminal act as them.
	TerminalPath = "/terminal"
	// OpenPath is followed by a namespace, a routing, and an endpoint or a port.
	OpenPath = "/open/"
	// WorkspacesPath gives a Listing. A namespace and a routing after it give a Workspace, and /shares after those takes a NewShare.
	WorkspacesPath = "/api/workspaces"
)

// Paths of a proxy.
const (
	// CallbackPath takes a grant.
	CallbackPath = "/.workspace-routing/callback"
	// SignOutPath is for a person, or takes ParamToken from the login service's page.
	SignOutPath = "/.workspace-routing/logout"
	// CheckPath gives a Check.
	CheckPath = "/.workspace-routing/check"
	// LinkPath takes a link's secret as ParamToken, and ParamReturn.
	LinkPath = "/.workspace-routing/link"
	// PresencePath tells any page, with 204, that a host leads to a proxy.
	PresencePath = "/.workspace-routing/here"
)

// HealthPath is answered with 200 by a proxy and by the login service, whatever the Host.
const HealthPath = "/.workspace-routing/healthz"

// Parameters of those paths.
const (
	ParamOrigin    = "origin"
	ParamChallenge = "challenge"
	ParamGrant     = "grant"
	ParamReturn    = "return"
	ParamToken     = "token"
	ParamLink      = "link"
	// ParamPort is where a terminal listens on loopback, and ParamState what it wants back there with ParamCode.
	ParamPort   = "port"
	ParamState  = "state"
	ParamCode   = "code"
	ParamSearch = "q"
	ParamPage   = "page"
	paramMaxAge = "max_age"
	paramPrompt = "prompt"
)
