package login

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/go-logr/logr"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// checkTimeout is below doctor's time-out, so that doctor can tell a silent provider from a silent login service.
	checkTimeout = 6 * time.Second
	// refusalMemory is how long check reports a failed login. The fault can be corrected elsewhere, and the next login may reach another replica.
	refusalMemory = 10 * time.Minute
)

// provider is the client of an identity provider. The provider's tokens never leave it. An error that is a *refusal has its own page.
type provider interface {
	traits() providerTraits
	// discover has to succeed before any other request is made.
	discover(ctx context.Context) error
	// loginURL returns where the browser goes to log in.
	loginURL(ctx context.Context, state loginState) (string, error)
	// identify exchanges an authorization code for the person's identity.
	identify(ctx context.Context, code string, state loginState) (access.Identity, error)
	// explainError describes a login that has returned with an OAuth error in place of a code.
	explainError(code, description string) *refusal
	// explainMissingGroups returns a clause for the log line of a refusal of a person who has no groups.
	explainMissingGroups() string
	// renewsSilently reports whether a browser that is sent to the provider now can be expected to return with no form to fill in.
	renewsSilently(ctx context.Context) bool
	// signOutURL returns the provider's own sign-out page, or "" if it has none that a link can lead to.
	signOutURL() string
	// check finds out whether logins can work, for doctor.
	check(ctx context.Context) (access.CheckResult, error)
}

// providerTraits are the differences between providers that other parts of the login service have to allow for.
type providerTraits struct {
	name config.Provider
	directory.Accounts
	// byName means that people are known by a user name, and not by their email address.
	byName bool
	// keepsNoSession means that the provider may ask for a password at every login.
	keepsNoSession bool
	// switchAdvice is set if the provider cannot be made to ask who is there. It says how to get another account all the same.
	switchAdvice string
}

func newProvider(options Options, redirectURL string, cluster kube.OpenShiftLogin, transport *providerTransport, log logr.Logger) (provider, error) {
	switch options.Provider {
	case config.ProviderOIDC:
		return newOIDCProvider(options, redirectURL, transport.client(), log)
	case config.ProviderOpenShift:
		return newOpenShiftProvider(options, redirectURL, cluster, transport, log)
	}
	return nil, fmt.Errorf("--provider: %q is neither %s nor %s", options.Provider, config.ProviderOIDC, config.ProviderOpenShift)
}

// readClientSecret is called on every use, so that the secret can be rotated.
func readClientSecret(file string) (string, error) {
	secret, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read the client secret: %w", err)
	}
	return strings.TrimSpace(string(secret)), nil
}

// maxEncodedName limits a name in JSON, where a character such as & takes six bytes.
const maxEncodedName = 400

// isValidName reports whether text can be used unchanged in a routing's access list and in an HTTP header, and fits into a cookie.
func isValidName(text string) bool {
	encoded, _ := json.Marshal(text) // A string always encodes.
	fits := len(text) <= access.MaxNameLength && len(encoded) <= maxEncodedName
	return text != "" && fits && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
