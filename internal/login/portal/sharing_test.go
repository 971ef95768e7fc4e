package portal

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestTheOwnersChanges(t *testing.T) {
	t.Parallel()
	form := func(body string) call { return call{"POST", shopPage, body} }
	post := func(body string) call { return call{"POST", shopAPI + "/shares", body} }
	for _, tc := range []struct {
		call
		status int
		shows  string
		writes []string
	}{
		{form("do=share&target=ide&for=8h&users=Ed+<ed@example.com>,+flo@example.com%3Bed@example.com&groups=cn%3Da,dc%3Db%0D%0Aqa"), 302, shopPage,
			[]string{`create ide users=["ed@example.com" "flo@example.com"] groups=["cn=a,dc=b" "qa"] link=false for 8h`}},
		{form("do=share&target=ide&users=" + url.QueryEscape(`"Smith, Ed" <ed@example.com>, `+"\u200bflo@example.com\u200b")), 302, shopPage,
			[]string{`create ide users=["ed@example.com" "flo@example.com"] groups=[] link=false for 168h`}},
		{form("do=share&target=3000&groups=qa"), 302, shopPage, []string{`create 3000 users=[] groups=["qa"] link=false for 168h`}},
		// Only the form that shares with people reads the fields for people.
		{form("do=link&target=web&for=1h&users=ed@example.com"), 200, "Your link to web", []string{`create web users=[] groups=[] link=true for 1h`}},
		{form("do=open&target=5173&for=24h&groups=qa"), 302, shopPage, []string{`create 5173 users=[] groups=[] link=false for 24h`}},
		{form("do=take-back&target=review"), 302, shopPage, []string{"delete review"}},
		{form("do=take-back&target=port-guest"), 302, shopPage, []string{"delete port-guest"}},
		{form("do=take-back&target=port"), 302, shopPage, []string{"delete port-guest", "delete port"}},

		// The second click of a double click finds nothing left to take back.
		{form("do=take-back&target=gone"), 302, shopPage, nil},
		{form("do=open&target=8080"), 400, `Port 8080 is that of endpoint "web"`, nil},
		{form("do=share&target=web&groups=qa&appHost=public"), 400, "only for a port", nil},
		{form("do=open&target=5173&appHost=other"), 400, "localhost or public", nil},
		{form("do=link&target=web&note=" + strings.Repeat("n", 201)), 400, "200 characters", nil},
		{form("do=share&target=web"), 400, "Name at least one person or group.", nil},
		{form("do=share&target=db&groups=qa"), 400, "neither a public endpoint", nil},
		{form("do=share&target=web&groups=qa&for=8d"), 400, "7 days at most", nil},
		{form("do=link&target=ssh"), 400, "a link cannot open it", nil},
		{form("do=open&target=5432"), 400, `endpoint "db"`, nil},
		{form("do=other&target=web"), 400, "does not say what to do", nil},
		{form("do=share&users=%zz"), 400, "cannot be read", nil},
		{form("do=share&target=web&groups=qa&users=" + strings.Repeat("+", maxFormBytes)), 413, "larger than 64 KiB", nil},

		{post(`{"target": "web", "users": ["ed@example.com"], "for": "2d"}`), 201, `"url":"` + loginOrigin + `/open/team/shop/web"`,
			[]string{`create web users=["ed@example.com"] groups=[] link=false for 48h`}},
		{post(`{"target": "web", "link": true}`), 201, access.LinkPath + "?token=", []string{`create web users=[] groups=[] link=true for 168h`}},
		{post(`{"target": "5173"}`), 201, `"onDemand":true`, []string{`create 5173 users=[] groups=[] link=false for 168h`}},
		{call{"DELETE", shopAPI + "/shares/review", ""}, 204, "", []string{"delete review"}},
		{call{"DELETE", shopAPI + "/shares/web", ""}, 204, "", []string{"delete review"}},
		{call{"DELETE", shopAPI + "/shares/3000", ""}, 204, "", []string{"delete port", "delete port-guest"}},

		{call{"DELETE", shopAPI + "/shares/gone", ""}, 404, "may have ended already", nil},
		{post(`{"target": "5173", "ends": "2030-01-01T00:00:00Z"}`), 400, "unknown field", nil},
		{post(`target=5173`), 400, "cannot be read", nil},
		{post(`{"target": "5173"` + strings.Repeat(" ", maxFormBytes) + "}"), 413, "larger than 64 KiB", nil},
	} {
		run(t, tc.String()[:min(100, len(tc.String()))], func(t *testing.T, f *fixture) {
			f.addShare("port", "port: 3000")
			f.addShare("port-guest", "port: 3000, users: [ed@example.com]")
			f.send("owner", tc.method, tc.address, tc.body).hasStatus(tc.status).shows(tc.shows)
			equal(t, "writes", f.writes, tc.writes)
		})
	}
}

func TestAShareLetsAGuestInUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.send("owner", "POST", shopPage, "do=share&target=ide&groups=others")
	name := f.shares[1].Name
	f.get("owner", shopPage).shows("is shared with group others", `name="target" value="`+name+`"`)
	f.get("stranger", "/").shows(f.origins["ide"]).hides(f.origins["web"])
	f.send("stranger", "POST", shopPage, "do=take-back&target="+name).hasStatus(http.StatusForbidden)
	f.send("owner", "POST", shopPage, "do=take-back&target="+name)
	f.get("stranger", shopPage).hasStatus(http.StatusNotFound)

	by := " user=ana@example.com workspace=team/shop share=" + name
	m.Matches(t, "the log", f.log.String(), `(?s)"Share made"`+by+` target=ide.*"Change refused" user=eve@example.com.*"Share taken back"`+by)
	registry := prometheus.NewRegistry()
	registry.MustRegister(f.portal.Changes)
	f.mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	f.get("anonymous", "/metrics").shows(`{change="made"} 1`, `{change="taken_back"} 1`, `{change="refused"} 1`)
}

func TestALinksSecretIsShownOnlyOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	made := f.send("owner", "POST", shopPage, "do=link&target=web").hasStatus(http.StatusOK)
	found := regexp.MustCompile(regexp.QuoteMeta(f.origins["web"]+access.LinkPath) + `\?token=(\w+)`).FindStringSubmatch(made.text())
	if found == nil {
		t.Fatalf("the page has no link:\n%s", made.text())
	}
	secret := found[1]
	equal(t, "the stored digest", f.shares[1].Spec.LinkDigest, access.LinkDigest(secret))
	equal(t, "caching", made.Header().Get("Cache-Control"), "no-store")
	equal(t, "the secret is in the log", strings.Contains(f.log.String(), secret), false)
	f.get("owner", shopPage).shows("anyone with its link").hides(secret, access.LinkDigest(secret))
	f.get("owner", shopAPI).shows(`"isLink":true`).hides(secret, access.LinkDigest(secret))
}

func TestARefusedFormKeepsItsValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.send("owner", "POST", shopPage, "do=share&target=ide&users=ed&groups=qa&for=24h0m0s").hasStatus(http.StatusBadRequest).
		shows("is not one email address", `name="users" value="ed"`, ">qa</textarea>", `value="ide" selected`, `value="24h0m0s" selected`, `href="#share"`)
	f.writeErr = apierrors.NewForbidden(schema.GroupResource{Resource: "workspaceshares"}, "", errors.New("exceeded quota"))
	f.send("owner", "POST", shopPage, "do=open&target=5173").hasStatus(http.StatusForbidden).shows("exceeded quota", `name="target" value="5173"`)
}

func TestTheFormsFollowTheAdminsLimits(t *testing.T) {
	t.Parallel()
	forms := regexp.MustCompile(`<form class="card fields" id="([\w-]+)"|<option value="([^"]*)"( selected)?`)
	const durations = "1h0m0s 8h0m0s selected 24h0m0s 168h0m0s"
	const links = " link web ide " + durations + " path-link web ide " + durations
	for _, tc := range []struct {
		name   string
		change func(*fixture)
		// want lists each form, followed by its options. The main endpoint is last, and a tunnel cannot have a link.
		want, refusedForm string
	}{
		{"everything", func(*fixture) {}, "share web ssh ide " + durations + links + " open " + durations, "do=other"},
		{"no links", func(f *fixture) { f.config.Shares.Links = false }, "share web ssh ide " + durations + " open " + durations, "do=link&target=web"},
		{"no ports", func(f *fixture) { f.config.Shares.Ports = false }, "share web ssh ide " + durations + links, "do=open&target=5173"},
		{"stopped", stop, "share web ssh ide " + durations + links, "do=open&target=5173"},
		{"two hours", func(f *fixture) { f.config.Shares = config.Shares{MaxDuration: 2 * time.Hour} },
			"share web ssh ide 1h0m0s 2h0m0s selected", "do=share&target=web&groups=qa&for=8h"},
		{"no sharing", func(f *fixture) { f.config.Shares = config.Shares{} }, "", "do=share&target=web&groups=qa"},
	} {
		run(t, tc.name, func(t *testing.T, f *fixture) {
			tc.change(f)
			var got []string
			for _, match := range forms.FindAllStringSubmatch(f.get("owner", shopPage).hasStatus(http.StatusOK).text(), -1) {
				got = append(got, strings.Join(match[1:], ""))
			}
			equal(t, "forms", strings.Join(got, " "), tc.want)
			f.send("owner", "POST", shopPage, tc.refusedForm).hasStatus(http.StatusBadRequest)
			equal(t, "writes", f.writes, nil)
		})
	}
}
