package portal

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestMakingALinkForAPath(t *testing.T) {
	t.Parallel()
	run(t, "by the API", func(t *testing.T, f *fixture) {
		made := decode[access.ListedShare](f.send("owner", "POST", shopAPI+"/shares", `{"target": "web", "link": true, "path": " hooks/git\u200b"}`))
		equal(t, "the URL", made.URL, f.origins["web"]+"/.workspace-routing/link/"+made.Secret+"/hooks/git")
		spec := f.shares[1].Spec
		equal(t, "what is stored", []string{spec.Path, spec.PathLinkDigest, spec.LinkDigest}, []string{"/hooks/git", access.LinkDigest(made.Secret), ""})
		equal(t, "it says that no controller has delivered it", made.Warning != "", true)
		f.get("owner", shopAPI).shows(`"path":"/hooks/git"`).hides(made.Secret)
		f.get("owner", shopPage).shows("web at /hooks/git").hides(made.Secret)
		equal(t, "the log has the secret", regexp.MustCompile(made.Secret).MatchString(f.log.String()), false)

		t.Log("it starts no session, and wakes nothing")
		stop(f)
		asLink := f.origins["web"] + access.LinkPath + "?token=" + made.Secret
		f.navigate("nobody", WaitingPage(asLink)).shows("Your link has ended").hides("shop is")
		f.navigate("owner", made.URL).hasStatus(http.StatusServiceUnavailable).hides(made.Secret)
		f.navigate("owner", "/wait?visit&url="+url.QueryEscape(made.URL)).hasStatus(http.StatusServiceUnavailable).hides(made.Secret, "shop is")
		f.serve(httptest.NewRequest(http.MethodPost, made.URL, nil)).hasStatus(http.StatusServiceUnavailable)
	})
	run(t, "by a double click", func(t *testing.T, f *fixture) {
		const form = "do=path-link&target=web&path=/hooks&for=1h&key=ABCDEFGHIJKLMNOPQRSTUVWXYZ"
		secret := regexp.MustCompile(`X-Workspace-Token: (\w+)`).FindStringSubmatch(f.send("owner", "POST", shopPage, form).text())[1]
		f.send("owner", "POST", shopPage, form).shows(f.origins["web"] + access.PathLinkPrefix + secret + "/hooks")
		equal(t, "writes", len(f.writes), 1)
	})
	run(t, "for a sidecar of an earlier release", func(_ *testing.T, f *fixture) {
		meta.SetStatusCondition(&f.shop.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionPolicyApplied, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonSidecarOutdated})
		f.send("owner", "POST", shopPage, "do=path-link&target=web&path=/hooks").shows("It does not work now", "stops and starts it", access.PathLinkPrefix)
	})
}

func TestALinkForAPathIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for body, cause := range map[string]string{
		`{"target": "web", "path": "/hooks"}`:                                           "only by a link of its own",
		`{"target": "5173", "path": "/hooks"}`:                                          "only by a link of its own",
		`{"target": "web", "path": "/hooks", "link": true, "users": ["a@example.com"]}`: "not with users or groups",
		`{"target": "web", "path": " ", "link": true}`:                                  "give the path",
		`{"target": "web", "path": "/hooks/../x", "link": true}`:                        "only dots",
		`{"target": "web", "path": "https://shop.example/hooks", "link": true}`:         "not a whole URL",
		`{"target": "ssh", "path": "/hooks", "link": true}`:                             "a link cannot open it",
		`{"target": "5173", "path": "/hooks", "link": true}`:                            "open the port first",
	} {
		f.send("owner", "POST", shopAPI+"/shares", body).hasStatus(http.StatusBadRequest).shows(cause)
	}
	f.send("owner", "POST", shopPage, "do=path-link&target=web").hasStatus(http.StatusBadRequest).shows("Give the path")
	f.send("owner", "POST", shopPage, "do=path-link&target=web&path="+url.QueryEscape(markupText)).hasStatus(http.StatusBadRequest).shows(`name="path" value="` + markupText)
	f.config.Shares.Links = false
	f.send("owner", "POST", shopAPI+"/shares", `{"target": "web", "path": "/hooks", "link": true}`).hasStatus(http.StatusBadRequest).shows("shares.links")
	f.get("owner", shopPage).hides("path-link")
	equal(t, "writes", f.writes, nil)
}
