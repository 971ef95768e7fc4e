package sidecar

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// randomPath returns a path of a given length. Its query has the characters that grow most in a URL, in JSON or in a cookie.
func randomPath(random *rand.Rand, length int) string {
	alphabet := []string{"x", "&", "a=&", `ab=&,;\/?+'`}[random.IntN(4)]
	path := []byte("/p?")
	for len(path) < length {
		path = append(path, alphabet[random.IntN(len(alphabet))])
	}
	return string(path)
}

// The browser's fixture checks the size of each response's header.
func TestALoginKeepsItsURLAndFitsARoutersBuffer(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(values ...int) int { return values[random.IntN(len(values))] }
		domain := strings.Repeat("d", pick(10, 55)) + strings.Repeat("."+strings.Repeat("d", 57), pick(0, 0, 3)) + ".example:8443"
		origin, name := "https://shop-ide."+domain, strings.Repeat("n", pick(10, 320))
		who := access.Identity{User: name, ByName: true, Address: name, GroupSet: access.NewGroupSet([]string{"team"}, 16)}
		path := randomPath(random, pick(10, 170, 510, 1800, 2503, web.MaxKeptPath, web.MaxKeptPath+1, 7000))
		client := [][]string{pageLoad, {"Accept", "text/html"}}[random.IntN(2)]
		what := fmt.Sprintf("seed %d, with a path of %d characters", seed, len(path))

		withBrowser(t, who, func(b *browser) {
			b.dropsPort = true
			b.updatePolicy(func(p *access.Policy) {
				p.HTTPSPort, p.Origins = 8443, []string{origin, "https://shop-preview." + domain}
				for i := range pick(0, 30) {
					p.Origins = append(p.Origins, fmt.Sprintf("https://shop-%d.%s", i, domain))
				}
			})
			for range pick(0, 3, 20) {
				b.begin(origin + randomPath(random, pick(10, 10, 170, 600, 2500)))
			}
			page, at := b.get(origin+path, client...)
			if len(path) <= web.MaxKeptPath {
				equal(t, what, fmt.Sprint(page.Code, at), fmt.Sprint(http.StatusTeapot, origin+path))
			} else {
				equal(t, what+": the page says so", strings.Contains(page.Body.String(), "too long to be kept"), true)
			}
			page, at = b.get(origin+path, client...)
			equal(t, what+", once logged in", fmt.Sprint(page.Code, at), fmt.Sprint(http.StatusTeapot, origin+path))

			b.jar.SetCookies(&url.URL{Scheme: "https", Host: "shop-preview." + domain}, []*http.Cookie{{Name: access.SessionCookie, Path: "/", MaxAge: -1}})
			equal(t, what+", in a frame", b.status("https://shop-preview."+domain+randomPath(random, 2500), frameIn(origin)...), http.StatusTeapot)
			b.send(newRequest("GET", origin+access.SignOutPath))
		})
	}
}

func TestALinkKeepsALongPath(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		path := "/?" + strings.Repeat("a=b&", 600)
		for _, when := range []string{"with no session", "with one"} {
			_, at := b.get(ideOrigin+access.LinkPath+"?token=secret&return="+url.QueryEscape(path), pageLoad...)
			equal(t, when, at, ideOrigin+path)
		}
	})
}

func TestRenewingASessionLosesNoLongURL(t *testing.T) {
	for length, logins := range map[int]int{2500: 2, 5000: 1} {
		withBrowser(t, ana, func(b *browser) {
			b.open(ideOrigin + "/")
			time.Sleep(40 * time.Minute)
			b.open(ideOrigin + "/?" + strings.Repeat("x", length))
			equal(t, fmt.Sprint("logins for ", length, " characters"), len(b.asked), logins)
		})
	}
}

// A page in place of a redirect would make another site's link look like the app's own request, or show a voucher to the app.
func TestLongParametersTurnNoRedirectIntoAPage(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		long := strings.Repeat("x", 5000)
		fromElsewhere := append([]string{"Sec-Fetch-Site", "cross-site"}, pageLoad...)
		for name, query := range map[string]string{"a long token": "?token=" + long, "another long parameter": "?return=/" + long[:600] + "&pad=" + long} {
			equal(t, name+", with no session", b.send(newRequest("GET", ideOrigin+access.LinkPath+query, fromElsewhere...)).Code, http.StatusRequestURITooLong)
		}
		b.open(ideOrigin + "/")
		for _, path := range []string{access.CallbackPath, access.LinkPath} {
			equal(t, path, b.send(newRequest("GET", ideOrigin+path+"?return=/"+long, fromElsewhere...)).Code, http.StatusFound)
		}
		_, at := b.get(ideOrigin+web.ResumePath+"?login&id=AAAAAAAAAAAA&return=/chosen", fromElsewhere...)
		equal(t, "where a login that another site starts ends", at, ideOrigin+web.ResumePath+"?id=AAAAAAAAAAAA")
		vouched := b.send(newRequest("GET", vouchURL(ideOrigin, access.Request{Origin: previewOrigin, Challenge: long}), "Sec-Fetch-Mode", "same-origin"))
		equal(t, "a voucher in a body", strings.Contains(vouched.Body.String(), paramVoucher), false)

		equal(t, "a preflight", b.send(newRequest("OPTIONS", ideOrigin, "Origin", previewOrigin, "Access-Control-Request-Method", "PUT",
			"Access-Control-Request-Headers", long)).Code, http.StatusRequestHeaderFieldsTooLarge)
		equal(t, "a host that is too long", b.status(newOrigin+long, pageLoad...), http.StatusForbidden)
	})
}
