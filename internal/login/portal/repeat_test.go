package portal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// linkForm returns the body of the form "Make a link" on a newly loaded page.
func (f *fixture) linkForm(fields string) string {
	key := regexp.MustCompile(`name="key" value="(\w+)"`).FindStringSubmatch(f.get("owner", shopPage).text())
	return "do=link&target=web&key=" + key[1] + fields
}

func linkIn(r response) string {
	return regexp.MustCompile(`https://\S+token=\w{26}`).FindString(r.hasStatus(http.StatusOK).text())
}

func TestARepeatedRequestMakesOneShare(t *testing.T) {
	t.Parallel()
	for _, c := range []call{
		{"POST", shopPage, "do=share&target=ide&users=ed@example.com&for=8h"},
		{"POST", shopPage, "do=open&target=5173&for=1h"},
		{"POST", shopAPI + "/shares", `{"target": "ide", "groups": ["qa"]}`},
		{"POST", "/open/team/shop/5173", ""},
	} {
		run(t, c.String(), func(t *testing.T, f *fixture) {
			first := f.send("owner", c.method, c.address, c.body)
			equal(t, "the second response", f.send("owner", c.method, c.address, c.body).hasStatus(first.Code).text(), first.text())
			equal(t, "the number of writes", len(f.writes), 1)
		})
	}
}

func TestSharingAgainWithTheSamePeopleReplacesTheShare(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addShare("duplicate", "endpoint: web, users: [bo@example.com]")
	f.addShare("wider", "endpoint: web, users: [bo@example.com, ed@example.com]")
	f.send("owner", "POST", shopPage, "do=share&target=web&users=bo@example.com&for=1h").hasStatus(http.StatusFound)
	slices.Sort(f.writes[1:])
	equal(t, "writes", f.writes, []string{`create web users=["bo@example.com"] groups=[] link=false for 1h`, "delete duplicate", "delete review"})
}

func TestOneTakeBackEndsAShareThatWasStoredTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addShare("duplicate", "endpoint: web, users: [bo@example.com]")
	next := f.send("owner", "POST", shopPage, "do=take-back&target=review").text()
	f.get("owner", next).shows("Taken back", "It can take two minutes").hides("bo@example.com")
	f.get("invited", shopPage).hasStatus(http.StatusNotFound)
}

func TestThePageConfirmsOnlyWhatIsSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	next := f.send("owner", "POST", shopPage, "do=share&target=ide&groups=ed@example.com").text()
	f.get("owner", next).shows("ide is shared", loginOrigin+"/open/team/shop/ide", `"ed@example.com" is entered as a group`)
	f.get("owner", shopPage+"?removed=review").hides("Taken back")
	f.get("owner", shopPage+"?removed=22&applied=true").hides("is closed")
	f.shares = nil
	f.get("owner", next).hides("is shared")
}

func TestALinkIsMadeOnceForEachForm(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	form := f.linkForm("&note=for+Bo")
	link := linkIn(f.send("owner", "POST", shopPage, form))
	equal(t, "the link after a second click", linkIn(f.send("owner", "POST", shopPage, form)), link)
	equal(t, "the number of writes", len(f.writes), 1)

	other := linkIn(f.send("owner", "POST", shopPage, f.linkForm("&note=for+Cy")))
	equal(t, "a new form makes a new link", link != "" && other != "" && other != link, true)
	f.get("owner", shopPage).shows("<q>for Bo</q>. Link "+f.shares[1].Name+", made <time", "<q>for Cy</q>. Link "+f.shares[2].Name+", made <time")
	f.get("invited", shopPage).hides("for Bo")

	equal(t, "another duration gives the same link", linkIn(f.send("owner", "POST", shopPage, form+"&for=1h")) == link, false)
}

func TestSendingAFormAgainDoesNotReviveALink(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		form := f.linkForm("")
		link := linkIn(f.send("owner", "POST", shopPage, form))
		f.send("owner", "POST", shopPage, "do=take-back&target="+f.shares[1].Name)
		time.Sleep(time.Second)
		equal(t, "a reload in WebKit", f.send("owner", "POST", shopPage+"?shown", form).text(), shopPage)
		equal(t, "writes", len(f.writes), 2)
		again := linkIn(f.send("owner", "POST", shopPage, form))
		equal(t, "there is a new link", again != "" && again != link, true)
	})
}

// failingDirectory runs a function before each Delete, which fails with that function's error or with its context's.
type failingDirectory struct {
	*memoryDirectory
	before func() error
}

func (d failingDirectory) Delete(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	if err := cmp.Or(d.before(), ctx.Err()); err != nil {
		return err
	}
	return d.memoryDirectory.Delete(ctx, s)
}

func TestAnAbandonedTakeBackIsCarriedThrough(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addShare("duplicate", "endpoint: web, users: [bo@example.com]")
	ctx, abandon := context.WithCancel(t.Context())
	f.portal.Directory = failingDirectory{&f.memoryDirectory, func() error { abandon(); return nil }}
	r := httptest.NewRequestWithContext(ctx, "POST", shopPage, strings.NewReader("do=take-back&target=review"))
	r.Header = http.Header{"Cookie": {"owner"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	f.serve(r)
	equal(t, "writes", f.writes, []string{"delete duplicate", "delete review"})
}

func TestARepeatCompletesAReplacementThatHasFailed(t *testing.T) {
	t.Parallel()
	const shorter = "do=share&target=web&users=bo@example.com&for=1h"
	f := newFixture(t)
	f.portal.Directory = failingDirectory{&f.memoryDirectory, func() error { return errors.New("down") }}
	f.send("owner", "POST", shopPage, shorter).hasStatus(http.StatusServiceUnavailable)
	f.portal.Directory = f
	f.send("owner", "POST", shopPage, shorter).hasStatus(http.StatusFound)
	equal(t, "writes", f.writes, []string{`create web users=["bo@example.com"] groups=[] link=false for 1h`, "delete review"})
}

func TestAKeyThatCouldBeGuessedIsNotUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const form = "do=link&target=web&key=short"
	first := linkIn(f.send("owner", "POST", shopPage, form))
	equal(t, "the links are the same", first == linkIn(f.send("owner", "POST", shopPage, form)), false)
}

// racingDirectory lets another replica act just before each Create.
type racingDirectory struct {
	*memoryDirectory
	race func(*v1alpha1.WorkspaceShare)
}

func (d racingDirectory) Create(ctx context.Context, s *v1alpha1.WorkspaceShare) error {
	d.race(s)
	return d.memoryDirectory.Create(ctx, s)
}

func TestARepeatAtAnotherReplicaGivesTheSameLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.portal.Directory = racingDirectory{&f.memoryDirectory, func(s *v1alpha1.WorkspaceShare) {
		first := s.DeepCopy()
		first.CreationTimestamp = metav1.Now()
		f.shares = append(f.shares, first)
	}}
	link := linkIn(f.send("owner", "POST", shopPage, f.linkForm("")))
	w, _ := f.Get(t.Context(), shopKey)
	_, opens := w.HolderOf(link[strings.LastIndex(link, "=")+1:], f.origins["web"])
	equal(t, "the link works, and the number of shares", fmt.Sprint(opens, len(f.shares)), "true 2")
}

func TestTheLastPlaceGoesToOneReplica(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i := range share.MaxPerRouting - 2 {
		f.addShare(fmt.Sprint("s", i), fmt.Sprintf("endpoint: web, groups: [g%d]", i))
	}
	f.portal.Directory = racingDirectory{&f.memoryDirectory, func(*v1alpha1.WorkspaceShare) { f.addShare("winner", "endpoint: web, groups: [winners]") }}
	f.send("owner", "POST", shopPage, "do=share&target=ide&groups=qa").hasStatus(http.StatusBadRequest).shows("take one back first")
	equal(t, "the number of shares", len(f.shares), share.MaxPerRouting)

	// A share that replaces another needs no further place.
	f.portal.Directory = f
	f.send("owner", "POST", shopPage, "do=share&target=web&groups=winners&for=1h").hasStatus(http.StatusFound)
	equal(t, "its new end, in hours", time.Until(f.shares[len(f.shares)-1].Spec.ExpiresAt.Time).Round(time.Hour), time.Hour)
}
