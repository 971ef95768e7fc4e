package admin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	byEmail = config.IdentityEmail
	byName  = config.IdentityName
	agent   = "system:serviceaccount:team:agent"
)

func TestIdentityIn(t *testing.T) {
	for _, tc := range []struct {
		value string
		want  config.Identity
	}{{"", byEmail}, {"email", byEmail}, {" name\n", byName}, {"names", IdentityUnknown}} {
		if got := identityIn(map[string]string{identityKey: tc.value, "no.such.key": "x"}); got != tc.want {
			t.Errorf("%q gives %q, want %q", tc.value, got, tc.want)
		}
	}
}

func TestParseName(t *testing.T) {
	for _, tc := range []struct {
		typed   string
		knownBy config.Identity
		want    string
		// anyCase means that the name matches in another case.
		anyCase bool
	}{
		{"ana@example.com", byEmail, "ana@example.com", true},
		{" \tAna@Example.com\r\n", byEmail, "Ana@Example.com", true},
		{"\ufeff\u00a0ana@example.com\u200b", byEmail, "ana@example.com", true},
		{`"Smith, Ana" <ana@example.com>`, byEmail, "ana@example.com", true},
		{"ana..o'neil+x@example.com", byEmail, "ana..o'neil+x@example.com", true},
		{"Ana@example.com", byName, "Ana@example.com", false},
		{" Ana Smith ", byName, "Ana Smith", false},
		{"https://id.example.com/ana", byName, "https://id.example.com/ana", false},
		{"ana", IdentityUnknown, "ana", false},
		{"Ana@example.com", IdentityUnknown, "Ana@example.com", false},
		{agent, byEmail, agent, false},
		{" System:ServiceAccount:Team:agent ", byName, agent, false},
	} {
		who, err := ParseName(tc.typed, tc.knownBy)
		if err != nil || who.User != tc.want || who.Is(strings.ToUpper(tc.want)) != tc.anyCase {
			t.Errorf("%q by %q gives %+v, %v; want %q, in any case: %t", tc.typed, tc.knownBy, who, err, tc.want, tc.anyCase)
		}
	}
}

func TestNamesThatNobodyCanHave(t *testing.T) {
	for _, tc := range []struct {
		typed   string
		knownBy config.Identity
		want    string
	}{
		{"", byName, "empty"},
		{" \u200b ", IdentityUnknown, "empty"},
		{strings.Repeat("a", 321), byName, "longer than 320"},
		{"ana\x1b[2Jsmith", byName, "control character"},
		{"ana", byEmail, "has no @"},
		{"team/agent", byEmail, "system:serviceaccount:NAMESPACE:NAME"},
		{"system:serviceaccounts:team", byEmail, "has no @"},
		{"@example.com", byEmail, "not one email address"},
		{"ana@", byEmail, "not one email address"},
		{"ana@example.com,bo@example.com", byEmail, "not one email address"},
		{"ana@example.com,", byEmail, "not one email address"},
		{"mailto:ana@example.com", byEmail, "not one email address"},
		{"ana\u200b@example.com", byEmail, "not one email address"},
		{"system:serviceaccount:agent", byName, "not a ServiceAccount"},
		{"system:serviceaccount:team:", byEmail, "not a ServiceAccount"},
		{"system:serviceaccount:team:agent:x", byEmail, "not a ServiceAccount"},
		{"system:link:secret", byName, "a link names nobody"},
		{"https://shop.example.com" + access.LinkPath + "?token=secret", byName, "a link names nobody"},
	} {
		_, err := ParseName(tc.typed, tc.knownBy)
		if text := fmt.Sprint(err); !strings.Contains(text, tc.want) || strings.Contains(text, "secret") || strings.Contains(text, "\x1b") {
			t.Errorf("%q by %q gives %q, want %q", tc.typed, tc.knownBy, text, tc.want)
		}
	}
}

func TestShortUserNamesAreNotTakenForTypos(t *testing.T) {
	for typed, want := range map[string]string{"bo": "", "Cy": ` Did you mean "cy"?`, "anna": ` Did you mean "ana"?`, "dora": ""} {
		s := Spelling{Who: access.Identity{User: typed, ByName: true}}
		if s.AddNames("cy", "ana", "nina"); s.Hint() != want {
			t.Errorf("%s: got %q, want %q", typed, s.Hint(), want)
		}
	}
}
