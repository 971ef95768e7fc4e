package access

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"
)

const fuzzOrigin = "https://shop-ide.example.com"

var (
	fuzzNow = time.Unix(2_000_000_000, 0)
	// outsider has names that no seed contains, and that are too long for the fuzzer to guess.
	outsider = Identity{User: Digest("user") + "@example.com", Groups: []string{Digest("group")}}
)

func fuzzPolicy() Policy {
	return Policy{
		Workspace: "team/shop", People: People{Users: []string{"ana@example.com"}, Groups: []string{"team"}}, Origins: []string{fuzzOrigin},
		Endpoints: map[string]Endpoint{
			"ide":  {App: App{Port: 3100}, Shares: []Share{{Link: "link", Until: fuzzNow.Unix() + 60}}},
			"ssh":  {App: App{Port: 22, Protocol: ProtocolTCP}, People: People{Users: []string{"bo@example.com"}}},
			"port": {App: App{Port: 8080}, ClosesAt: fuzzNow.Unix() + 60},
		},
	}
}

func encoded[T any](t testing.TB, value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func FuzzPolicy(f *testing.F) {
	f.Add(encoded(f, fuzzPolicy()))
	for _, seed := range []string{
		`null`, `{"endpoints":null,"furtherEndpoints":{"ssh":{"protocol":"tcp"}}}`, `{"endpoints":{"ide":{"port":1e99}}}`,
		`{"people":{"users":[""],"groups":[""]},"endpoints":{"":{"shares":[{"link":"","until":9223372036854775807}]}}}`,
		`{"people":{"users":["ANA@example.com"]},"endpoints":{"ide":{"protocol":"tcp","closes":-1}},"furtherEndpoints":{"ide":{}}}`,
		`{"version":-1,"closed":true,"blocks":{"":0},"signedOut":["b","a"],"endpoints":{"ide":{}}}`,
	} {
		f.Add([]byte(seed))
	}
	callers := []Identity{{User: "ana@example.com"}, {User: "bo@example.com", Groups: []string{"team"}}, {User: LinkPrefix + "1", Link: "link"}}
	f.Fuzz(func(t *testing.T, text []byte) {
		var read, reread Policy
		if json.Unmarshal(text, &read) != nil {
			return
		}
		stored := encoded(t, read)
		var firstRelease struct{ Endpoints map[string]Endpoint }
		if json.Unmarshal(stored, &reread) != nil || json.Unmarshal(stored, &firstRelease) != nil {
			t.Fatalf("cannot read back %s", stored)
		}
		for hostHash, e := range read.Endpoints {
			if _, visible := firstRelease.Endpoints[hostHash]; visible && (e.IsTunnel() || e.ClosesAt != 0) {
				t.Errorf("the first release would serve %q as an ordinary endpoint", hostHash)
			}
			for _, who := range []Identity{{}, outsider, {User: "ana@example.com", Link: Digest("link")}} {
				if _, admitted := read.AdmitsUntil(who, hostHash, fuzzNow); admitted {
					t.Errorf("%q admits %+v", hostHash, who)
				}
			}
			for _, who := range callers {
				until, admitted := read.AdmitsUntil(who, hostHash, fuzzNow)
				if admitted && until != 0 && until <= fuzzNow.Unix() {
					t.Errorf("%q admits %s after %d", hostHash, who.User, until)
				}
				if againUntil, again := reread.AdmitsUntil(who, hostHash, fuzzNow); again != admitted || againUntil != until {
					t.Errorf("storing the policy changes the access of %s to %q", who.User, hostHash)
				}
			}
		}
	})
}

func FuzzGrant(f *testing.F) {
	grant := Grant{Login: Login{Identity: Identity{User: "ana@example.com"}, Browser: "browser", AuthTime: 1}, Challenge: "challenge"}
	fuzzSigned(f, AgedGrantType, TokenType, grant, func(g Grant) (Identity, *Decision) { return g.Identity, g.Decision })
}

func FuzzToken(f *testing.F) {
	token := Token{Identity: Identity{User: "ana@example.com", GroupSet: make(GroupSet, saltSize+digestSize)}, AuthTime: 1}
	fuzzSigned(f, TokenType, AgedGrantType, token, func(t Token) (Identity, *Decision) { return t.Identity, t.Decision })
}

// fuzzSigned uses each input twice: as a JWT from a stranger, and as claims that the login service has signed.
func fuzzSigned[T any](f *testing.F, tokenType, otherType string, genuine T, open func(T) (Identity, *Decision)) {
	// The key is fixed, because the fuzzer's processes share their inputs.
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), bytes.Repeat([]byte{1}, 32))
	if err != nil {
		f.Fatal(err)
	}
	key := jose.JSONWebKey{Key: private, KeyID: "1"}
	keys, signingKey := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, jose.SigningKey{Algorithm: GrantAlgorithm, Key: key}
	never := time.Unix(1<<32, 0)
	sign := func(by jose.SigningKey, tokenType, audience string, expiry time.Time, content T) string {
		token, err := Sign(by, tokenType, audience, expiry, content)
		if err != nil {
			f.Fatal(err)
		}
		return token
	}
	valid := sign(signingKey, tokenType, fuzzOrigin, never, genuine)
	if got, _, err := Verify[T](valid, keys, tokenType, fuzzOrigin); err != nil || !cmp.Equal(got, genuine) {
		f.Fatalf("a genuine JWT gives %+v, %v", got, err)
	}
	// Each of these has other content than the genuine one, so accepting it fails the test.
	var other T
	parts, otherParts := strings.Split(valid, "."), strings.Split(sign(signingKey, otherType, fuzzOrigin, never, other), ".")
	const claims = `{"aud":"` + fuzzOrigin + `","exp":4294967296,"email":"eve@example.com"`
	for _, seed := range []string{
		valid, "", "..", strings.Join(otherParts, "."), parts[0] + "." + otherParts[1] + "." + parts[2],
		"eyJhbGciOiJub25lIn0." + otherParts[1] + ".", // {"alg":"none"}
		sign(signingKey, tokenType, "https://other.example.com", never, other), sign(signingKey, tokenType, fuzzOrigin, time.Unix(1, 0), other),
		sign(jose.SigningKey{Algorithm: jose.HS256, Key: encoded(f, key.Public())}, tokenType, fuzzOrigin, never, other),
		`null`, `{"aud":"` + fuzzOrigin + `"}`, `{"aud":[],"exp":1e300}`, claims + `,"groupSet":"AAAA"}`,
		claims + `,"groupSet":` + string(encoded(f, NewTaggedGroupSet([]string{"team", "other"}, 3)[:30])) + `}`,
		claims + `,"decision":{"workspace":"team/shop","apps":{"` + fuzzOrigin + `":{"port":1,"until":-1},"":{"protocol":"tcp"}}}}`,
		claims + `,"link":"x","decision":{"workspace":"team/other","apps":{"` + fuzzOrigin + `":{"port":3100}}}}`,
	} {
		f.Add(seed)
	}
	signer, err := jose.NewSigner(signingKey, new(jose.SignerOptions).WithType(jose.ContentType(tokenType)))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if got, expiry, err := Verify[T](input, keys, tokenType, fuzzOrigin); err == nil && (!cmp.Equal(got, genuine) || !expiry.Equal(never)) {
			t.Fatalf("accepted %+v until %s, which was never signed for this use", got, expiry)
		}

		signed, err := signer.Sign([]byte(input))
		if err != nil {
			t.Fatal(err)
		}
		token, err := signed.CompactSerialize()
		if err != nil {
			t.Fatal(err)
		}
		before := time.Now()
		content, expiry, err := Verify[T](token, keys, tokenType, fuzzOrigin)
		if err != nil {
			return
		}
		var fields map[string]json.RawMessage
		var audience string
		var audiences []string
		_ = json.Unmarshal([]byte(input), &fields)
		_, _ = json.Unmarshal(fields["aud"], &audience), json.Unmarshal(fields["aud"], &audiences)
		if !slices.Contains(append(audiences, audience), fuzzOrigin) || expiry.Before(before) {
			t.Fatalf("accepted the audience %s until %s", fields["aud"], expiry)
		}
		who, decision := open(content)
		checkWhatACallerChanges(t, who, decision)
	})
}

// checkWhatACallerChanges uses an identity and its decision as a sidecar does.
func checkWhatACallerChanges(t *testing.T, who Identity, decision *Decision) {
	if who.IsIn(outsider.Groups[0]) {
		t.Errorf("%+v is in a group that it does not name", who)
	}
	policy := fuzzPolicy()
	if _, admitted := policy.AdmitsUntil(who, "unknown", fuzzNow); admitted {
		t.Error("an unknown endpoint admits the caller")
	}
	if decision == nil || !policy.IsExtendedBy(who, decision) {
		return
	}
	extended := policy.With(who, decision)
	if diff := cmp.Diff(fuzzPolicy(), policy); diff != "" {
		t.Errorf("the decision has changed the stored policy:\n%s", diff)
	}
	if decision.Workspace != policy.Workspace && !cmp.Equal(extended, policy) {
		t.Errorf("a decision for %q has changed this workspace", decision.Workspace)
	}
	for hostHash := range extended.Endpoints {
		for _, other := range []Identity{{}, outsider} {
			if _, admitted := extended.AdmitsUntil(other, hostHash, fuzzNow); admitted {
				t.Errorf("a decision about %q lets %q in at %q", who.User, other.User, hostHash)
			}
		}
	}
}
