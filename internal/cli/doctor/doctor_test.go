package doctor

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

var (
	errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "a", errors.New("no role"))
	errNotFound  = apierrors.NewNotFound(schema.GroupResource{Resource: "things"}, "a")
	errTimeout   = errors.New("timed out")
)

// row compares a finding's level exactly, and looks for the wanted text and advice as substrings.
type row struct {
	name      string
	got, want finding
}

func expect(t *testing.T, rows ...row) {
	t.Helper()
	for _, r := range rows {
		if r.got.level != r.want.level || !strings.Contains(r.got.text, r.want.text) || !strings.Contains(r.got.advice, r.want.advice) {
			t.Errorf("%s:\n got %q\nwant %q", r.name, r.got, r.want)
		}
	}
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestReport(t *testing.T) {
	t.Parallel()
	unreached := check{"later", func(context.Context) finding {
		t.Error("a check ran after a broken one")
		return finding{}
	}}
	for _, test := range []struct {
		name   string
		checks []check
		works  bool
		want   string
	}{
		{"only a broken finding fails", []check{
			known("DNS", passedf("resolves")), known("silent", finding{}),
			known("pod additions", finding{warning, "stale", "restart it"}), known("pods", finding{level: unknown, text: "forbidden"}),
		}, true, `
  ok      DNS           resolves
  WARNING pod additions stale
                        restart it
  unknown pods          forbidden
`},
		{"a broken finding ends the report", []check{known("TLS", brokenf("renew it", "%s", "100% expired")), unreached}, false, `
  BROKEN  TLS           100% expired
  to do                 renew it
`},
		{"text from the cluster stays text", []check{known("router", brokenf("a\x1b[2Jb", "%s", "c\r\u202ed\n  ok      forged"))}, false, `
  BROKEN  router        c  d
                        ok      forged
  to do                 a [2Jb
`},
		{"an error has no advice", []check{known("Service", diagnoseError(errTimeout)), unreached}, false, `
  BROKEN  Service       timed out
`},
	} {
		var out strings.Builder
		works := (&Doctor{Out: &out}).run(t.Context(), test.checks...)
		if diff := cmp.Diff(test.want, "\n"+out.String()); diff != "" || works != test.works {
			t.Errorf("%s: works is %t, output (-want +got):\n%s", test.name, works, diff)
		}
	}
}
