package access

// Paths of the login service.
const (
	StartPath  = "/start"
	KeysPath   = "/keys"
	LogoutPath = "/logout"
)

// Paths of a proxy.
const (
	// CallbackPath takes a grant.
	CallbackPath = "/.workspace-routing/callback"
	// SignOutPath is for a person, or takes ParamToken from the login service's page.
	SignOutPath = "/.workspace-routing/logout"
	// CheckPath gives a Check.
	CheckPath = "/.workspace-routing/check"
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
	paramMaxAge    = "max_age"
	paramPrompt    = "prompt"
)
