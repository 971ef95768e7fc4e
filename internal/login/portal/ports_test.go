package portal

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestAPortHasOneEndAndOneClose(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.shares = nil
	f.send("owner", "POST", shopPage, "do=open&target=5173&for=1h&appHost=public")
	f.publish(f.shares[0])
	f.send("owner", "POST", shopPage, "do=share&target=5173&for=7d&users=ed@example.com")
	f.publish(f.shares[1])
	end := f.shares[1].Spec.ExpiresAt.UTC()

	check := func(when string) {
		page := f.get("owner", shopPage).shows("Port 5173</b> is open until", "Shared with ed@example.com", "Closing the port ends its shares too", "sees the public address")
		ends := regexp.MustCompile(`datetime="(.*?)"`).FindAllString(page.text(), -1)
		equal(t, "the ends "+when, slices.Compact(ends), []string{`datetime="` + end.Format(time.RFC3339) + `"`})
		equal(t, "the buttons "+when, strings.Count(page.text(), ">Close</button>"), 1)
		for _, s := range decode[access.ListedWorkspace](f.get("owner", shopAPI)).Shares {
			equal(t, "the end for programs "+when, s.Until, end)
		}
	}
	check("in the first hour")
	f.shares[0].Spec.ExpiresAt = new(metav1.NewTime(time.Now().Add(-time.Second)))
	check("after it")
	f.send("owner", "POST", shopPage, "do=take-back&target=5173")
	equal(t, "the shares after Close", f.shares, nil)
}

func TestAPortsBookmarkWaitsForTheRouter(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	origin := f.publish(f.addShare("port", "port: 5173"))
	f.navigate("member", "/open/team/shop/5173/page").hasStatus(http.StatusServiceUnavailable).shows("Port 5173 of shop is opening", origin+"/page")
}

func TestAPortThatAQuotaRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s := f.addShare("port", "port: 5173, users: [ed@example.com]")
	s.Status = v1alpha1.WorkspaceShareStatus{Phase: v1alpha1.SharePreparing, Message: "cannot create Ingress x: exceeded quota: small"}
	for _, address := range []string{shopPage, "/open/team/shop/5173", shopAPI} {
		f.get("owner", address).shows("has no address", "A quota in its namespace is full", "exceeded quota: small").hides("is open", "restart", "is shared</h2>")
	}
}

func TestTheAddressOfAClosedPortOffersToOpenIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	waiting := WaitingPage(f.publish(f.addShare("port", "port: 5173")) + "/page?a=b")
	f.shares = f.shares[:1]
	const bookmark = "/open/team/shop/5173/page?a=b"
	equal(t, "the redirect", f.get("owner", waiting).text(), bookmark)
	f.get("owner", bookmark).shows("The port is closed", "Open the port")
	f.get("member", bookmark).shows("The port is closed", "Open the port")
	f.get("stranger", waiting).hasStatus(http.StatusNotFound).hides("shop")
	f.get("owner", "/wait?url="+url.QueryEscape("https://shop-5173-abcdefghijklm.apps.example/")).hasStatus(http.StatusNotFound)

	stop(f)
	equal(t, "the redirect while it is stopped", f.get("owner", waiting).text(), bookmark)
	f.get("owner", bookmark).shows("shop is stopped", "Port 5173 is closed", "Start it")
}

func TestABookmarkOfAnImpossiblePortGivesTheRange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, port := range []string{"99999", "0"} {
		f.get("owner", "/open/team/shop/"+port).hasStatus(http.StatusNotFound).shows("from 1 to 65535")
	}
}
