package access

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

// TokenHeader carries a Token to a proxy.
const TokenHeader = "X-Workspace-Token"

// RefusalHeader marks a proxy's own answer to a request with a token, as opposed to the app's or the router's.
const RefusalHeader = "X-Workspace-Refusal"

// What TokenPath takes and gives, from RFC 8693 and RFC 6749.
const (
	GrantExchange   = "urn:ietf:params:oauth:grant-type:token-exchange"
	GrantCode       = "authorization_code"
	SubjectJWT      = "urn:ietf:params:oauth:token-type:jwt"
	IssuedTokenType = "urn:ietf:params:oauth:token-type:access_token"
)

// AccountAlgorithms are those with which API servers sign tokens. GrantAlgorithm is among them.
var AccountAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// TokenResponse is the answer at TokenPath.
type TokenResponse struct {
	AccessToken     string `json:"access_token"`
	IssuedTokenType string `json:"issued_token_type"`
	TokenType       string `json:"token_type"`
	ExpiresIn       int64  `json:"expires_in"`
	// User is the holder, and Protocol is ProtocolTCP in a token for a tunnel.
	User     string `json:"user"`
	Protocol string `json:"protocol,omitempty"`
}

// ErrorResponse is how the login service refuses a program.
type ErrorResponse struct {
	Status      int    `json:"-"`
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (f *ErrorResponse) Error() string { return f.Description }

// Unavailable stands for a cause that is for the admin alone.
var Unavailable = &ErrorResponse{
	Status: http.StatusServiceUnavailable, Code: "temporarily_unavailable", Description: "that cannot be done right now; the login service's log has the cause",
}

// OriginOf returns the origin of an endpoint's URL, as grants and tokens spell it.
func OriginOf(address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "https" && u.Scheme != "wss" || u.Hostname() == "" || u.User != nil {
		return "", fmt.Errorf("%.200q is not the https or wss URL of an endpoint", address)
	}
	return "https://" + strings.TrimSuffix(strings.ToLower(u.Host), ":443"), nil
}
