package sidecar

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// A cookie is bound to one host. To copy a session from host A of a workspace to host B, the browser follows these redirects:
//
//	B/join  ->  A/vouch  ->  B/callback?voucher=...
//
// A's app must not see the voucher. Only a CORS request could reveal the redirect's URL to it, so those get no voucher.
const (
	joinPath     = "/.workspace-routing/join"
	vouchPath    = "/.workspace-routing/vouch"
	paramVoucher = "voucher"
	voucherType  = "workspace-voucher+jwt"

	// notSharedReturn takes the place of a frame's return path if the person is logged in at host A, but may not open host B. If the
	// login service gives no grant either, it repeats that path, and B can tell this from a browser that is not logged in.
	notSharedReturn = "/#not-shared"

	// joiningCookie has a digest of the origins that a browser has just tried to join, so that not every page load retries.
	joiningCookie     = access.CookiePrefix + "joining"
	joinRetryInterval = 2 * time.Minute
)

type voucher struct {
	Session   session `json:"session"`
	Challenge string  `json:"challenge"`
}

// originsToJoin returns the workspace's other origins in the same DNS domain that the user may open and has no cookie for.
func originsToJoin(scope *requestScope, who session, sessions *sessions) []string {
	_, domain, _ := strings.Cut(scope.origin, ".")
	return slices.DeleteFunc(slices.Clone(scope.policy.Origins), func(other string) bool {
		_, otherDomain, _ := strings.Cut(other, ".")
		isCandidate := otherDomain == domain && other != scope.origin && sessions.LacksOrigin(who, other)
		return !isCandidate || !scope.policy.Admits(who.Identity, access.HostHashAt(other))
	})
}

func (p *policy) originsDigest() string { return access.Digest(strings.Join(p.Origins, " ")) }

func joinURL(origin, from string) string {
	return origin + joinPath + "?" + url.Values{access.ParamOrigin: {from}}.Encode()
}

func vouchURL(from string, request access.Request) string {
	return from + vouchPath + "?" + request.Query("")
}

func (f loginFlow) join(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	if from := r.URL.Query().Get(access.ParamOrigin); !slices.Contains(scope.policy.Origins, from) {
		scope.policy.show(w, r, pageCrossSite(r, scope.origin))
	} else if request, err := f.beginAttempt(w, r, scope.origin, "", ""); err != nil {
		scope.policy.show(w, r, logFailure(f.log, "start a login", scope.origin+"/", err))
	} else {
		redirect(w, vouchURL(from, request))
	}
}

func (f loginFlow) vouch(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	request, _ := access.ReadRequest(r.URL.Query())
	who, loggedIn := f.cookies.check(r, scope)
	canVouch := loggedIn && r.Header.Get("Sec-Fetch-Mode") != "cors" && slices.Contains(scope.policy.Origins, request.Origin)
	isAdmitted := scope.policy.Admits(who.Identity, access.HostHashAt(request.Origin))
	if canVouch && !isAdmitted {
		request.Return = notSharedReturn
	}
	if !canVouch || who.isLegacy() || !isAdmitted {
		// The login service may still grant access. An unknown origin, for example, may belong to a new endpoint.
		redirect(w, scope.policy.loginURL(request, access.PromptNone))
		return
	}
	v := voucher{f.cookies.decode(r, scope.origin), request.Challenge}
	if token, err := access.Sign(f.cookies.signingKey(), voucherType, request.Origin, time.Now().Add(time.Minute), v); err != nil {
		scope.policy.show(w, r, logFailure(f.log, "pass a session on", request.Origin+"/", err))
	} else {
		redirect(w, request.Callback(paramVoucher, token))
	}
}

func (f loginFlow) redeemVoucher(r *http.Request, origin, challenge string) (session, error) {
	v, _, err := access.Verify[voucher](r.URL.Query().Get(paramVoucher), f.cookies.key, voucherType, origin)
	if err != nil || v.Challenge != challenge {
		return session{}, errStale
	}
	return v.Session, nil
}
