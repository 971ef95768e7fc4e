package login

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestIdentityOf(t *testing.T) {
	const email = `"email": "ana@example.com"`
	ana := func(groups ...string) access.Identity {
		return access.Identity{Email: "ana@example.com", Groups: groups}
	}
	for text, want := range map[string]access.Identity{
		email + `, "email_verified": true`:                      ana(),
		email + `, "email_verified": "true"`:                    ana(),
		email + `, "email_verified": true, "roles": ["a", "b"]`: ana("a", "b"),
		email + `, "email_verified": true, "roles": "a"`:        ana("a"),
		email + `, "email_verified": true, "roles": null`:       ana(),
		email + `, "email_verified": true, "roles": {"a": 1}`:   ana(),
		email + `, "email_verified": true, "groups": ["a"]`:     ana(),
		email + `, "email_verified": false`:                     {},
		email + `, "email_verified": "false"`:                   {},
		email + `, "email_verified": 1`:                         {},
		email:                                                   {},
		`"email": "", "email_verified": true`:                   {},
		`"email": ["ana@example.com"], "email_verified": true`:  {},
		`"email_verified": true`:                                {},
	} {
		var claims map[string]json.RawMessage
		check(t, json.Unmarshal([]byte("{"+text+"}"), &claims))
		who, err := identityOf(claims, "roles")
		equal(t, text, who, want)
		equal(t, text+" is refused", errors.Is(err, pageUnverified), want.Email == "")
	}
}
