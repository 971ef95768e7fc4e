package login

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

type claims map[string]json.RawMessage

// find returns the claim at a dotted path, or nil. A claim whose own name contains the dots wins over a nested claim.
func (c claims) find(path string) json.RawMessage {
	if value, has := c[path]; has && string(value) != "null" {
		return value
	}
	for i := len(path) - 1; i > 0; i-- {
		var inner claims
		if path[i] == '.' && json.Unmarshal(c[path[:i]], &inner) == nil {
			if value := inner.find(path[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

func (c claims) text(path string) (text string) {
	_ = json.Unmarshal(c.find(path), &text)
	return text
}

// hasValue reports whether a claim has one of the values, quoted or not: some providers send booleans as strings.
func (c claims) hasValue(name string, values ...string) bool {
	return slices.Contains(values, strings.Trim(string(c[name]), `"`))
}

// claimRules names the claims that hold the user and the groups, as the command's flags set them.
type claimRules struct {
	user, groups string
	trustEmail   bool
}

func (r claimRules) byName() bool { return r.user != "" && r.user != "email" }

// satisfiedBy reports whether an ID token has every claim that we need, so that no userinfo request is necessary.
func (r claimRules) satisfiedBy(token claims) bool {
	who, err := r.identityOf(token, nil)
	return err == nil && who.Email() != "" && (r.groups == "" || token.find(r.groups) != nil)
}

// identityOf reads each claim from the ID token if it is there, and otherwise from the userinfo response, which may be nil.
func (r claimRules) identityOf(token, userinfo claims) (access.Identity, error) {
	sourceOf := func(path string) claims {
		if token.find(path) != nil {
			return token
		}
		return userinfo
	}
	email := sourceOf("email").text("email")
	verified := r.trustEmail || isVerified(email, token, userinfo)
	who := access.Identity{User: email}
	if r.byName() {
		who = access.Identity{User: sourceOf(r.user).text(r.user), ByName: true}
		if verified && isValidName(email) {
			who.Address = email
		}
	}
	switch {
	case r.byName() && !isValidName(who.User):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the claim %q is missing or is not a name; check --user-claim and --scopes", r.user))
	case !isValidName(who.User):
		return access.Identity{}, refusalNoName("the provider gives no email address; check --scopes, or set --user-claim")
	case access.IsReserved(who.User):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the name %q is of a form that is kept for ServiceAccounts and links", who.User))
	case !r.byName() && !verified:
		return access.Identity{}, refusalUnverified(email)
	}
	// Some providers send a single group as a string instead of a list.
	source := sourceOf(r.groups)
	if json.Unmarshal(source.find(r.groups), &who.Groups) != nil && source.text(r.groups) != "" {
		who.Groups = []string{source.text(r.groups)}
	}
	return who, nil
}

// isVerified reports whether some source marks an address as verified, and no source marks it as unverified.
// Sources about a different address are ignored. Entra ID sends xms_edov instead of email_verified.
func isVerified(email string, sources ...claims) (verified bool) {
	for _, c := range sources {
		if about := c.text("email"); about != "" && about != email {
			continue
		}
		if c.hasValue("email_verified", "false") {
			return false
		}
		verified = verified || c.hasValue("email_verified", "true") || c.hasValue("xms_edov", "true", "1")
	}
	return verified
}
