package directory

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// fixture is a served routing, with the shares that a test adds.
type fixture struct {
	t       *testing.T
	routing *v1alpha1.WorkspaceRouting
	config  *config.Config
	shares  []*v1alpha1.WorkspaceShare
	blocks  revocation.Blocks
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, config: m.Config(t, "start_url=https://start.example/{{.Name}}/{{.Endpoint}}")}
	f.config.Shares.Links = true
	f.routing = m.Routing(t, "routingClass: oidc, access: {owner: ana@example.com, groups: [team]}, "+m.Endpoints(
		`{name: ide, targetPort: 3100, secure: true, path: "/editor/?a=b"}`, `{name: web, targetPort: 8080, secure: true, access: {users: [guest@example.com]}}`, m.API, m.DB))
	m.Serve(f.routing, f.config)
	return f
}

func (f *fixture) share(name, spec string) *v1alpha1.WorkspaceShare {
	f.shares = append(f.shares, m.Share(f.t, name, spec))
	return f.shares[len(f.shares)-1]
}

func (f *fixture) workspace() *Workspace {
	return newWorkspace(f.routing, f.shares, f.config, f.blocks, m.SharedAt)
}

func blockTheOwner(f *fixture) {
	f.blocks = revocation.NewBlocks(revocation.Block{User: "ana@example.com"})
}

func TestView(t *testing.T) {
	f := newFixture(t)
	f.share("review", `endpoint: web, users: [bo@example.com], expiresAt: "2030-01-01T13:00:00Z"`)
	f.share("ended", `endpoint: ide, users: [old@example.com], expiresAt: "2030-01-01T12:00:00Z"`)
	f.share("refused", "port: 5432, users: [old@example.com]")
	f.share("port", `port: 5173, groups: [testers], expiresAt: "2030-01-01T14:00:00Z"`)
	describe := func(who access.Identity) string {
		view, visible := f.workspace().View(who)
		if !visible {
			return "nothing"
		}
		words := []string{string(view.Role), view.Phase, view.People.Names(), view.Detail, view.StartURL}
		for _, e := range view.Endpoints {
			words = append(words, e.Name, e.People.Names())
			if e.URL != "" {
				words = append(words, "URL")
			}
			if !e.Until.IsZero() {
				words = append(words, e.Until.Format("15h"))
			}
		}
		for _, s := range view.Shares {
			words = append(words, strings.TrimSuffix(fmt.Sprintf("share:%s:%.4s", s.Name, s.Problem), ":"))
		}
		return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}
	const all = " Ready group team ide URL web guest@example.com URL api URL 5173 14h share:port share:refused:port share:review"
	bo := access.Identity{User: "bo@example.com"}
	for _, tc := range []struct {
		who  access.Identity
		want string
	}{
		{access.Identity{User: "ANA@example.com"}, "owner" + all},
		{access.Identity{User: "cy@example.com", Groups: []string{"team"}}, "member" + all},
		{access.Identity{User: "guest@example.com"}, "guest Ready web URL"},
		{bo, "guest Ready web URL 13h"},
		{access.Identity{User: "di@example.com", Groups: []string{"testers"}}, "guest Ready 5173 14h"},
		{access.Identity{User: "old@example.com"}, "nothing"},
		{access.Identity{User: "eve@example.com"}, "nothing"},
		{access.Identity{User: "ana@example.com", Link: "digest"}, "nothing"},
		{access.Identity{}, "nothing"},
	} {
		m.Matches(t, tc.who.User, describe(tc.who), "^"+tc.want+"$")
	}
	f.routing.Status.Phase, f.routing.Status.Conditions[0].Message = v1alpha1.PhaseFailed, "detail"
	m.Matches(t, "the owner of one that has failed", describe(access.Identity{User: "ana@example.com"}), "detail")
	m.Matches(t, "its guest", describe(bo), `^guest \w+ web URL 13h$`)
	f.routing.Spec.Stopped = true
	m.Matches(t, "the guest of one that is stopped", describe(bo), "^guest Stopped https://start.example/shop/web web 13h$")
}

func TestAPortsAddressHasToCarryItsHash(t *testing.T) {
	f := newFixture(t)
	s := f.share("port", "port: 5173")
	own := "shop-5173-" + share.HostHash(f.routing, &s.Spec) + ".apps.example"
	for address, want := range map[string]bool{"https://" + own: true, "http://" + own: false, "https://other.example": false, f.workspace().TargetNamed("web").URL: false} {
		s.Status.URL = address
		if got := f.workspace().TargetNamed("5173").URL; (got != "") != want {
			t.Errorf("%s: got %q", address, got)
		}
	}
}

func TestDraftAsPeopleTypeIt(t *testing.T) {
	to := func(users ...string) access.NewShare {
		return access.NewShare{Target: "web", People: access.People{Users: users}}
	}
	port := func(lasts string) access.NewShare { return access.NewShare{Target: "5173", For: lasts} }
	var many []string
	for i := range maxPeople + 1 {
		many = append(many, fmt.Sprint("u", i, "@example.com"))
	}
	for _, tc := range []struct {
		asked  access.NewShare
		change func(*fixture)
		want   string
	}{
		{to(" bo@example.com\u00a0", "", "Bo Berg <bo@example.com>", "<cy+x@example.com>\r"), nil, `^web: bo@example.com, cy\+x@example.com for 168h`},
		{to("system:serviceaccount:ci:robot"), nil, "^web: system:serviceaccount:ci:robot for"},
		{to("bo"), nil, `"bo" is not one email address`},
		{to("bo@example.com cy@example.com"), nil, "put commas between several"},
		{to("Bo Berg"), func(f *fixture) { f.config.OIDC.Identity = config.IdentityName }, "^web: Bo Berg for"},
		{to(" "), nil, "at least one person"},
		{to(many[1:]...), nil, "^web: u1@"},
		{to(many...), nil, "32 people"},
		{to(strings.Repeat("a", access.MaxNameLength) + "@example.com"), nil, "320 characters"},
		{access.NewShare{Target: " 8080 ", People: access.People{Groups: []string{"cn=a, dc=b\r", ""}}}, nil, "^web: group cn=a, dc=b for"},
		{access.NewShare{Target: "api", Link: true}, nil, "has no login"},
		{access.NewShare{Target: "db", Link: true}, nil, "neither a public endpoint"},
		{access.NewShare{Target: "5432"}, nil, `endpoint "db"`},
		{access.NewShare{Target: "0"}, nil, "from 1 to 65535"},
		{access.NewShare{Target: "65536"}, nil, "from 1 to 65535"},
		{access.NewShare{}, nil, "from 1 to 65535"},
		{access.NewShare{Target: "5173", Link: true}, nil, "open the port first"},
		{access.NewShare{Target: "web", Link: true}, func(f *fixture) { f.config.Shares.Links = false }, "shares.links"},
		{port(" 2D "), nil, "^5173:  for 48h"},
		{port("1h30m"), nil, "for 1h30m"},
		{port("7d"), nil, "for 168h"},
		{port("169h"), nil, "7 days at most"},
		{port("65535d"), nil, "7 days at most"},
		{port("8"), nil, "such as 30m"},
		{port("1.5d"), nil, "such as 30m"},
		{port("-1h"), nil, "ended already"},
		{access.NewShare{Target: "5173", Until: m.SharedAt.Add(time.Hour)}, nil, "for 1h0m0s"},
		{access.NewShare{Target: "5173", Until: m.SharedAt}, nil, "ended already"},
		{access.NewShare{Target: "5173", For: "1h", Until: m.SharedAt}, nil, "either a duration or a time"},
		{port(""), func(f *fixture) { f.routing.Spec.Stopped = true }, "is stopped"},
		{to("bo@example.com"), blockTheOwner, "blocked the workspace's owner"},
		{port(""), func(f *fixture) { f.config.Shares = config.Shares{} }, "not set up here"},
		{port(""), func(f *fixture) {
			for i := range share.MaxPerRouting {
				f.share(fmt.Sprint(i), "port: 1")
			}
		}, "take one back first"},
	} {
		f := newFixture(t)
		if tc.change != nil {
			tc.change(f)
		}
		draft, err := f.workspace().Draft(tc.asked, "", "https://login.example")
		got := fmt.Sprint(err)
		if err == nil {
			e := f.workspace().Listed(draft)
			got = fmt.Sprint(e.Target, ": ", e.Guests(), " for ", e.Until.Sub(m.SharedAt))
			m.Matches(t, "its address and its owners", fmt.Sprint(e.URL, draft.Share.Annotations, draft.Share.OwnerReferences),
				"^https://login.example/open/team/shop/"+e.Target+"map.*ana@example.com.*shop-uid")
		}
		m.Matches(t, fmt.Sprintf("%.100s", fmt.Sprint(tc.asked)), got, tc.want)
	}
}

func TestOnlyALinksSecretOpensIt(t *testing.T) {
	f := newFixture(t)
	draft, err := f.workspace().Draft(access.NewShare{Target: "ide", Link: true}, "", "https://login.example")
	if err != nil {
		t.Fatal(err)
	}
	link, _ := url.Parse(draft.URL)
	secret, origin := link.Query().Get(access.ParamToken), "https://"+link.Host
	m.Matches(t, "the link", link.Path+" "+link.Query().Get(access.ParamReturn)+" "+secret, `^`+access.LinkPath+` /editor/\?a=b \w{26}$`)
	if strings.Contains(fmt.Sprint(*draft.Share), secret) {
		t.Error("the share holds the secret")
	}
	f.share("link", "endpoint: ide").Spec = draft.Share.Spec
	f.share("people", "endpoint: ide, users: [bo]")
	f.share("empty", "endpoint: ide, linkDigest: "+access.LinkDigest(""))
	holds := func(secret, origin string) bool {
		who, holds := f.workspace().HolderOf(secret, origin)
		_, admitted := f.workspace().AdmitsUntil(who, access.HostHashAt(origin), m.SharedAt)
		return holds || admitted
	}
	got := []bool{holds(secret, origin), holds(secret+"A", origin), holds("", origin), holds(draft.Share.Spec.LinkDigest, origin), holds(secret, f.workspace().TargetNamed("web").URL)}
	blockTheOwner(f)
	got = append(got, holds(secret, origin))
	f.blocks, f.config.Shares.Links = revocation.Blocks{}, false
	if diff := cmp.Diff([]bool{true, false, false, false, false, false, false}, append(got, holds(secret, origin))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSharesToRevoke(t *testing.T) {
	f := newFixture(t)
	f.share("review", "endpoint: web, users: [bo]")
	f.share("open", "port: 5173")
	f.share("shown", "port: 5173, users: [bo]")
	f.share("other", "port: 3000")
	f.share("failed", "port: 3000").Annotations = map[string]string{share.AnnotationOwner: "eve@example.com"}
	for name, want := range map[string]string{"failed": "failed", "review": "review", "shown": "shown", "open": "shown open", "5173": "open shown", "web": "review", "8080": "review", "ide": "", "0": "", "": ""} {
		var got []string
		for _, s := range f.workspace().SharesToRevoke(name) {
			got = append(got, s.Name)
		}
		m.Matches(t, name, strings.Join(got, " "), "^"+want+"$")
	}
}

func TestADeletedRoutingIsIgnoredUnlessItIsOrphaningItsChildren(t *testing.T) {
	for _, tc := range []struct {
		finalizers         []string
		isDeleted, ignored bool
	}{
		{[]string{"example.com/hold"}, false, false},
		{[]string{"example.com/hold"}, true, true},
		{[]string{metav1.FinalizerDeleteDependents}, true, true},
		{[]string{metav1.FinalizerOrphanDependents}, true, false},
	} {
		routing := newFixture(t).routing
		if routing.Finalizers = tc.finalizers; tc.isDeleted {
			routing.DeletionTimestamp = new(metav1.Now())
		}
		if s := new(Directory).summarize(routing, nil); s.isEmpty() != tc.ignored {
			t.Errorf("%+v: got the summary %+v", tc, s)
		}
	}
}
