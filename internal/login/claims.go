package login

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// maxName is the longest that a routing can name.
const maxName = 320

// claims are those of an ID token or of a userinfo answer.
type claims map[string]json.RawMessage

// find follows a dotted path. At each level, a claim of exactly that name wins.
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

// says compares a flag with some spellings, since providers may quote it.
func (c claims) says(name string, spellings ...string) bool {
	return slices.Contains(spellings, strings.Trim(string(c[name]), `"`))
}

// claimRules say how to read a person from claims.
type claimRules struct {
	user, groups string
	trustEmail   bool
}

func (r claimRules) byName() bool { return r.user != "" && r.user != "email" }

// satisfiedBy reports whether an ID token leaves nothing to ask the userinfo endpoint.
func (r claimRules) satisfiedBy(token claims) bool {
	who, err := r.identityOf(token, nil)
	return err == nil && who.Email() != "" && (r.groups == "" || token.find(r.groups) != nil)
}

// identityOf takes each fact from the ID token, or else from the userinfo, which may be nil.
func (r claimRules) identityOf(token, userinfo claims) (access.Identity, error) {
	from := func(path string) claims {
		if token.find(path) != nil {
			return token
		}
		return userinfo
	}
	email := from("email").text("email")
	proven := r.trustEmail || isProven(email, token, userinfo)
	who := access.Identity{User: email}
	if r.byName() {
		if who = (access.Identity{User: from(r.user).text(r.user), ByName: true}); proven && isName(email) {
			who.Address = email
		}
	}
	switch {
	case r.byName() && !isName(who.User):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the claim %q is missing or is not a name; check --user-claim and --scopes", r.user))
	case !isName(who.User):
		return access.Identity{}, refusalNoName("the provider gives no email address; check --scopes, or set --user-claim")
	case access.IsReserved(who.User):
		return access.Identity{}, refusalNoName(fmt.Sprintf("the name %q is of a form that is kept for ServiceAccounts and links", who.User))
	case !r.byName() && !proven:
		return access.Identity{}, refusalUnverified(email)
	}
	// Some providers give a single group without a list.
	source := from(r.groups)
	if json.Unmarshal(source.find(r.groups), &who.Groups) != nil && source.text(r.groups) != "" {
		who.Groups = []string{source.text(r.groups)}
	}
	return who, nil
}

// isProven needs one source to call the address verified, and none to deny it. One about another address is skipped.
// Entra ID says it with xms_edov.
func isProven(email string, sources ...claims) (proven bool) {
	for _, c := range sources {
		if about := c.text("email"); about != "" && about != email {
			continue
		}
		if c.says("email_verified", "false") {
			return false
		}
		proven = proven || c.says("email_verified", "true") || c.says("xms_edov", "true", "1")
	}
	return proven
}

// isName reports whether text can stand in a routing and in a header, unchanged.
func isName(text string) bool {
	return text != "" && len(text) <= maxName && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
