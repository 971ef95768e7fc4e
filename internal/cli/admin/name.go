package admin

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	identityKey = "oidc.identity"
	// IdentityUnknown stands for a setting that cannot be read. Names are then taken as typed, which at worst stores a second
	// block for the same person.
	IdentityUnknown config.Identity = ""
)

var (
	// ErrLink means that a name is a share link, or the user name of a link's holder.
	ErrLink = errors.New("a link names nobody: give the name of a person or a ServiceAccount")
	// ErrNoAddress means that a name has no @ where class oidc needs one. It can still be an OpenShift user's name.
	ErrNoAddress = errors.New("has no @, and people are known by email address unless " + identityKey + " is name")
)

// identityIn reads the one key that the commands need, so that a mistake in any other key cannot hold up a block.
func identityIn(configData map[string]string) config.Identity {
	switch value := config.Identity(strings.TrimSpace(configData[identityKey])); value {
	case "", config.IdentityEmail:
		return config.IdentityEmail
	case config.IdentityName:
		return value
	}
	return IdentityUnknown
}

func isInvisible(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) }

// ParseName returns the caller that an admin means. With an error, which says why nobody can have the name, it still returns
// the name without its surrounding spaces.
func ParseName(typed string, knownBy config.Identity) (access.Identity, error) {
	name := strings.TrimFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
	who, lower := access.Identity{User: name, ByName: true}, access.LowerASCII(name)
	switch {
	case name == "":
		return who, errors.New("the name is empty")
	case len(name) > access.MaxNameLength:
		return who, fmt.Errorf("the name is longer than %d characters, so nobody can have it", access.MaxNameLength)
	case strings.ContainsFunc(name, unicode.IsControl):
		return who, fmt.Errorf("%q has a control character, so nobody can have that name", name)
	case strings.HasPrefix(lower, access.LinkPrefix) || strings.Contains(lower, access.LinkPath):
		// The name is not repeated, because it may hold the link's secret.
		return who, ErrLink
	case strings.HasPrefix(lower, access.AccountPrefix):
		namespace, account, _ := strings.Cut(strings.TrimPrefix(lower, access.AccountPrefix), ":")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(account)) > 0 {
			return who, fmt.Errorf("%q is not a ServiceAccount: write %sNAMESPACE:NAME", name, access.AccountPrefix)
		}
		return access.Identity{User: lower, ByName: true}, nil
	case knownBy != config.IdentityEmail:
		return who, nil
	}
	address, err := parseAddress(name)
	if err != nil {
		return who, err
	}
	return revocation.Named(address, &config.Config{}), nil
}

// parseAddress also takes the form "Name <address>" of mail programs. It is less strict than net/mail about a bare address,
// because providers vouch for addresses that RFC 5322 forbids.
func parseAddress(name string) (string, error) {
	if parsed, err := mail.ParseAddress(name); err == nil && strings.HasSuffix(name, ">") {
		name = parsed.Address
	}
	local, domain, found := strings.Cut(name, "@")
	isStray := func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) || strings.ContainsRune(`@,;:<>`, r) }
	if !found {
		return "", fmt.Errorf("%q %w; write a ServiceAccount as %sNAMESPACE:NAME", name, ErrNoAddress, access.AccountPrefix)
	} else if local == "" || domain == "" || strings.ContainsFunc(local+domain, isStray) {
		return "", fmt.Errorf("%q is not one email address", name)
	}
	return name, nil
}
