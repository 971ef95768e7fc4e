package access

import (
	"slices"
	"testing"
)

func TestSplitUsers(t *testing.T) {
	for typed, want := range map[string][]string{
		"a@example.com, b@example.com;c@example.com\r\nd@example.com": {"a@example.com", "b@example.com", "c@example.com", "d@example.com"},
		`"Smith, Bo" <bo@example.com>; "Li; Cy" <cy@example.com>`:     {`"Smith, Bo" <bo@example.com>`, `"Li; Cy" <cy@example.com>`},
		"\ufeffbo@exam\u200bple.com\u200e,\u00a0\u200d,":              {"bo@example.com"},
		`"cn=Bo,dc=example",ana`:                                      {"cn=Bo,dc=example", "ana"},
		// Persian spells some words with a non-joiner.
		"\u200cعلی\u200cرضا": {"علی\u200cرضا"},
		`"unclosed, quote`:   {`"unclosed, quote`},
		`"`:                  {`"`},
		" , ;":               nil,
	} {
		if got := SplitUsers(typed); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", typed, got)
		}
	}
}
