package login

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestIdentityOf(t *testing.T) {
	const (
		email    = `"email": "ana@example.com"`
		verified = email + `, "email_verified": true`
	)
	ana := func(groups ...string) access.Identity {
		return access.Identity{User: "ana@example.com", Groups: groups}
	}
	usual, trusting, named := claimRules{groups: "realm.roles"}, claimRules{user: "email", trustEmail: true}, claimRules{user: "account.name"}
	for _, tc := range []struct {
		rules           claimRules
		token, userinfo string
		want            access.Identity
		refused         reason
	}{
		{rules: usual, token: verified, want: ana()},
		{rules: usual, token: email + `, "email_verified": "true"`, want: ana()},
		{rules: usual, token: email + `, "xms_edov": true`, want: ana()},
		{rules: usual, token: email + `, "xms_edov": "1"`, want: ana()},
		{rules: usual, userinfo: verified, want: ana()},
		{rules: usual, token: email, userinfo: verified, want: ana()},
		{rules: usual, token: email, userinfo: `"email_verified": true`, want: ana()},
		{rules: usual, token: verified, userinfo: `"email": "bo@example.com", "email_verified": false`, want: ana()},
		{rules: trusting, token: email, want: ana()},
		{rules: trusting, token: email + `, "email_verified": false`, want: ana()},

		{rules: usual, token: email, refused: reasonUnverified},
		{rules: usual, token: email + `, "email_verified": false`, refused: reasonUnverified},
		{rules: usual, token: email + `, "email_verified": "false"`, refused: reasonUnverified},
		{rules: usual, token: email + `, "email_verified": 1`, refused: reasonUnverified},
		{rules: usual, token: email + `, "xms_edov": false`, refused: reasonUnverified},
		{rules: usual, token: email + `, "email_verified": false, "xms_edov": true`, refused: reasonUnverified},
		{rules: usual, token: email + `, "email_verified": false`, userinfo: verified, refused: reasonUnverified},
		{rules: usual, token: email, userinfo: `"email": "eve@example.com", "email_verified": true`, refused: reasonUnverified},
		{rules: usual, token: `"email": "", "email_verified": true`, refused: reasonNoName},
		{rules: usual, token: `"email": ["ana@example.com"], "email_verified": true`, refused: reasonNoName},
		{rules: usual, token: `"email_verified": true`, refused: reasonNoName},
		{rules: trusting, token: `"email": "ana@example.com\r\nX: y"`, refused: reasonNoName},
		{rules: trusting, token: `"email": "ana@example.com "`, refused: reasonNoName},
		{rules: trusting, token: `"email": "` + strings.Repeat("a", access.MaxNameLength+1) + `"`, refused: reasonNoName},

		{rules: usual, token: verified + `, "realm": {"roles": ["a", "b"]}`, want: ana("a", "b")},
		{rules: usual, token: verified + `, "realm": {"roles": ["a"]}, "realm.roles": ["exact"]`, want: ana("exact")},
		{rules: claimRules{groups: "https://example.com/app.roles"}, token: verified + `, "https://example.com/app": {"roles": ["a"]}`, want: ana("a")},
		{rules: usual, token: verified + `, "realm.roles": "a"`, want: ana("a")},
		{rules: usual, token: verified + `, "realm.roles": null`, userinfo: `"realm": {"roles": ["a"]}`, want: ana("a")},
		{rules: usual, token: verified + `, "realm.roles": []`, userinfo: `"realm": {"roles": ["a"]}`, want: ana()},
		{rules: usual, token: verified + `, "realm.roles": {"a": 1}`, want: ana()},
		{rules: usual, token: verified + `, "realm": "roles", "groups": ["a"]`, want: ana()},

		{rules: named, token: verified + `, "account": {"name": "ana"}`, want: access.Identity{User: "ana", ByName: true, Address: "ana@example.com"}},
		{rules: named, token: email, userinfo: `"account.name": "ana"`, want: access.Identity{User: "ana", ByName: true}},
		{rules: named, token: verified, refused: reasonNoName},
		{rules: named, token: `"account.name": 7`, refused: reasonNoName},
	} {
		var token, userinfo claims
		check(t, errors.Join(json.Unmarshal([]byte("{"+tc.token+"}"), &token), json.Unmarshal([]byte("{"+tc.userinfo+"}"), &userinfo)))
		who, err := tc.rules.identityOf(token, userinfo)
		var refused reason
		if why, is := errors.AsType[*refusal](err); is {
			refused = why.reason
		}
		equal(t, tc.token+" and "+tc.userinfo, who, tc.want)
		equal(t, tc.token+" and "+tc.userinfo+" is refused", refused, tc.refused)
	}
}
