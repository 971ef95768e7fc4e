package access

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// TokenHeader is the request header in which a program sends a Token, or the secret of a PathLink, to a sidecar.
const TokenHeader = "X-Workspace-Token"

// RefusalHeader marks a response to a request with a token as the sidecar's own, and not the app's or the router's.
const RefusalHeader = "X-Workspace-Refusal"

// RevokePath is the path of the login service that ends a terminal's credential, given as ParamToken (RFC 7009).
const RevokePath = "/revoke"

// CodeCannotRevoke is the error code of RevokePath for a token that it is unable to end, however often it is asked.
const CodeCannotRevoke = "unsupported_token_type"

// Values in the requests and responses of TokenPath, from RFC 8693 and RFC 6749.
const (
	GrantExchange   = "urn:ietf:params:oauth:grant-type:token-exchange"
	GrantCode       = "authorization_code"
	SubjectJWT      = "urn:ietf:params:oauth:token-type:jwt"
	IssuedTokenType = "urn:ietf:params:oauth:token-type:access_token"
)

// ParamWake with the value true makes an exchange at TokenPath wake a workspace that is asleep. No token is then issued until
// the workspace is ready: the response is an error with NotRunningStarting, and the program sends the same request again, a few
// times a second at most. A router can take a few seconds more to serve the ready pod. Without the parameter nothing wakes.
// A login service of an earlier release ignores it.
const ParamWake = "wake"

// NotRunning says why TokenPath has refused a caller who has access. Its error's code is invalid_target, and its description is the text to show.
type NotRunning string

const (
	// NotRunningAsleep is the response without ParamWake if the workspace has stopped, or is stopping, for being idle.
	NotRunningAsleep NotRunning = "asleep"
	// NotRunningStarting means that the program should wait and ask again. The description follows the progress.
	NotRunningStarting NotRunning = "starting"
	// NotRunningStopped means that the workspace will not start until a person acts: it was stopped on purpose, or its start has failed.
	NotRunningStopped NotRunning = "stopped"
)

// AccountAlgorithms are the algorithms with which API servers sign ServiceAccount tokens. They include GrantAlgorithm.
var AccountAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// TokenResponse is the successful response of TokenPath.
type TokenResponse struct {
	AccessToken     string `json:"access_token"`
	IssuedTokenType string `json:"issued_token_type"`
	TokenType       string `json:"token_type"`
	ExpiresIn       int64  `json:"expires_in"`
	// User names the token's holder. Protocol is ProtocolTCP if the token is for a tunnel.
	User     string `json:"user"`
	Protocol string `json:"protocol,omitempty"`
	// Origin is the origin that the token is for, which a caller who has named a bookmark does not know.
	Origin string `json:"origin,omitempty"`
	// Problem describes the workspace's state, if that is why the endpoint may not answer.
	Problem string `json:"problem,omitempty"`
}

// ErrorResponse is the login service's error response to a program, in the format of RFC 6749.
type ErrorResponse struct {
	Status      int    `json:"-"`
	Code        string `json:"error"`
	Description string `json:"error_description"`
	// NotRunning is set only by TokenPath. AsleepSince comes with NotRunningAsleep, and is by the controller's clock.
	NotRunning  NotRunning `json:"not_running,omitempty"`
	AsleepSince time.Time  `json:"asleep_since,omitzero"`
}

func (e *ErrorResponse) Error() string { return e.Description }

// Refused returns the response to a request that is not carried out, with a cause that the user may read.
func Refused(status int, format string, args ...any) *ErrorResponse {
	return &ErrorResponse{Status: status, Code: "refused", Description: fmt.Sprintf(format, args...)}
}

// Unavailable is sent in place of an error whose cause only an admin may see.
var Unavailable = &ErrorResponse{
	Status: http.StatusServiceUnavailable, Code: "temporarily_unavailable", Description: "that cannot be done right now; the login service's log has the cause",
}

// OriginOf returns the origin of an endpoint's URL, in the normalised form that grants and tokens use.
func OriginOf(address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "https" && u.Scheme != "wss" || u.Hostname() == "" || u.User != nil {
		return "", fmt.Errorf("%.200q is not the https or wss URL of an endpoint", address)
	}
	return "https://" + strings.TrimSuffix(strings.ToLower(u.Host), ":443"), nil
}

// SplitOrigin returns the host name and the port of an origin in the form that OriginOf returns.
func SplitOrigin(origin string) (name, port string) {
	u := url.URL{Host: strings.TrimPrefix(origin, "https://")}
	return u.Hostname(), cmp.Or(u.Port(), "443")
}
