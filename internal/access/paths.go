package access

import "strings"

// Paths of the login service.
const (
	StartPath  = "/start"
	KeysPath   = "/keys"
	LogoutPath = "/logout"
	// ProviderCallbackPath is where the identity provider sends the browser back to.
	ProviderCallbackPath = "/callback"
	// ProviderCheckPath returns a ProviderCheck. Like KeysPath it is served at every host, so it has the prefix that no app uses.
	ProviderCheckPath = "/.workspace-routing/provider"
	// TokenPath exchanges a credential or a ServiceAccount's token for a Token, and an authorization code for a credential.
	TokenPath = "/token"
	// TerminalPath is the page on which a person approves a login from the command line.
	TerminalPath = "/terminal"
	// OpenPath is followed by a namespace, a routing, and an endpoint or a port.
	OpenPath = "/open/"
	// WaitPath is the waiting page. It takes a workspace's URL in ParamURL, or the same sub-path as OpenPath.
	WaitPath = "/wait"
	ParamURL = "url"
	// WorkspacesPath returns a Listing. Below it, /NAMESPACE/NAME returns a ListedWorkspace, whose /shares takes a NewShare.
	WorkspacesPath = "/api/workspaces"
)

// ParseBookmark returns the workspace and the target in a path under OpenPath. The target is empty if the path has none.
func ParseBookmark(path string) (namespace, name, target string, found bool) {
	rest, found := strings.CutPrefix(path, OpenPath)
	parts := append(strings.Split(rest, "/"), "", "")
	return parts[0], parts[1], parts[2], found && parts[0] != "" && parts[1] != ""
}

// The owner and members post to these paths below WorkspacesPath/NAMESPACE/NAME. The login service waits a few seconds for the
// controller, and responds with the ListedWorkspace: with 200 if the request has been carried out or there was nothing to do, and
// with 202 if the controller has not answered yet. A refusal or a failure is an ErrorResponse with the text to show.
//
// A start or a stop goes on after that. To follow it, get the workspace until its State no longer has WaitingHelps: a start has
// succeeded if the state IsWell, and a stop if its Phase is Stopped. Getting a workspace never wakes it, and does not count as use.
const (
	StartSuffix = "/start"
	StopSuffix  = "/stop"
	// KeepAwakeSuffix takes a NewHold. The other two take no body.
	KeepAwakeSuffix = "/keep-awake"
)

// Paths of a sidecar.
const (
	// ownPaths starts each of them.
	ownPaths = "/.workspace-routing/"

	CallbackPath = "/.workspace-routing/callback"
	// SignOutPath signs out the browser that posts to it, or the one named by ParamToken from the login service's page. A link to it
	// leads to a confirmation.
	SignOutPath = "/.workspace-routing/logout"
	CheckPath   = "/.workspace-routing/check"
	// LinkPath takes a share link's secret as ParamToken, and the path to open as ParamReturn.
	LinkPath = "/.workspace-routing/link"
	// SyncPath takes a sealed SyncRequest from the controller, whatever the Host header is.
	SyncPath = "/.workspace-routing/sync"
	// AppStatePath tells a caller who has access whether the app answers, with 204 or 502.
	AppStatePath = "/.workspace-routing/app"
	// PresencePath responds with 204 to any origin, so that a waiting page can tell when a host reaches a sidecar. With an
	// AppCheck as ParamToken, it responds with 502 while the app does not answer.
	PresencePath = "/.workspace-routing/here"
)

// HealthPath gets a 200 response from a sidecar and from the login service, whatever the Host header is.
const HealthPath = "/.workspace-routing/healthz"

// Parameters of those paths.
const (
	ParamOrigin    = "origin"
	ParamChallenge = "challenge"
	ParamGrant     = "grant"
	ParamReturn    = "return"
	ParamToken     = "token"
	ParamLink      = "link"
	// ParamPort is the loopback port on which the command line waits for ParamCode and its own ParamState.
	ParamPort  = "port"
	ParamState = "state"
	ParamCode  = "code"
	// ParamError takes the place of ParamCode when the person has cancelled.
	ParamError  = "error"
	ParamSearch = "q"
	ParamPage   = "page"
	paramMaxAge = "max_age"
	paramPrompt = "prompt"
)
