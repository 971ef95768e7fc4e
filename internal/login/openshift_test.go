package login

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestWhomAnOpenShiftTokenNames(t *testing.T) {
	groups := []string{"team", "system:authenticated:oauth", "system:authenticated", "system:cluster-admins"}
	identify := func(name string, ignored []string) (access.Identity, error) {
		return openShiftIdentity(authenticationv1.TokenReviewStatus{Authenticated: true, User: authenticationv1.UserInfo{Username: name, Groups: groups}}, ignored)
	}
	for _, name := range []string{"ana", "Ana", "Zoë Ng", "ana@example.com", "b64:YS9i", "kube:admin"} {
		who, err := identify(name, virtualGroups)
		check(t, err)
		equal(t, name, who, access.Identity{User: name, ByName: true, Groups: []string{"team", "system:cluster-admins"}})
	}
	for _, name := range []string{"", " ana", "ana\n", strings.Repeat("a", access.MaxNameLength+1), agent, strings.ToUpper(agent), access.LinkPrefix + "a", "system:anonymous", "system:admin"} {
		if _, err := identify(name, virtualGroups); !errors.As(err, new(*refusal)) {
			t.Errorf("%.40q: got %v, want a refusal", name, err)
		}
	}
	who, _ := identify("ana", nil)
	equal(t, "the groups that the admin allows", who.Groups, groups)
	if _, err := openShiftIdentity(authenticationv1.TokenReviewStatus{User: authenticationv1.UserInfo{Username: "ana"}}, nil); err == nil {
		t.Error("a token that is not authenticated names someone")
	}
}

func TestWhatTheStartOfALoginShows(t *testing.T) {
	for _, tc := range []struct {
		client, code string
		status       int
		err          error
		want         access.CheckResult
		cause        string
	}{
		{status: http.StatusFound, want: access.CheckOK},
		{status: http.StatusOK, want: access.CheckOK},
		{status: http.StatusUnauthorized, want: access.CheckOK},
		{client: agent, status: http.StatusBadRequest, code: "server_error", want: access.CheckNoRedirect, cause: "annotate --overwrite serviceaccount"},
		{client: agent, status: http.StatusBadRequest, code: "invalid_request", want: access.CheckNoRedirect, cause: "oauth-redirecturi.login=https://login/callback"},
		{client: "ours", status: http.StatusBadRequest, code: "unauthorized_client", want: access.CheckNoRedirect, cause: "the OAuthClient ours exists"},
		{status: http.StatusServiceUnavailable, want: access.CheckDown, cause: "503"},
		{status: http.StatusForbidden, want: access.CheckDown, cause: "a proxy"},
		{err: io.EOF, want: access.CheckDown, cause: "EOF"},
		{err: fmt.Errorf("host: %w", &tls.CertificateVerificationError{Err: io.EOF}), want: access.CheckUntrusted, cause: "oidc.ca_bundle"},
	} {
		got := (&openShiftProvider{clientID: tc.client, redirectURL: "https://login/callback"}).diagnoseStart(tc.status, tc.code, tc.err)
		if got.result != tc.want || !strings.Contains(got.cause, tc.cause) {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

// withoutSession is a provider that would ask for a password at every login.
type withoutSession struct{ provider }

func (withoutSession) traits() providerTraits              { return providerTraits{keepsNoSession: true} }
func (withoutSession) renewsSilently(context.Context) bool { return false }

func TestAProviderWithoutSessionsIsAskedOnlyWhenItHasToBe(t *testing.T) {
	g := newRig(t)
	g.provider = withoutSession{g.provider}
	keys, err := readKeys(g.keysDirectory)
	check(t, err)
	for _, tc := range []struct {
		age, maxSession, maxAge time.Duration
		prompt                  access.Prompt
		want                    string
	}{
		{7, 24, 6, access.PromptRenew, "a grant"},
		{7, 12, 6, access.PromptRenew, "a grant"},
		{13, 24, 6, access.PromptRenew, "no grant"},
		{11, 24, 6, "", "a grant"},
		{13, 24, 6, "", "the provider"},
		// The session would have less time left than the sidecar asks for.
		{7, 12, 6, "", "the provider"},
		// The first release's sidecar would give it a whole new lifetime.
		{7, 24, 0, "", "the provider"},
		{1, 24, 6, access.PromptFresh, "the provider"},
	} {
		g.settings.Load().OIDC.MaxSession = tc.maxSession * time.Hour
		aged := session{Identity: access.Identity{User: "ana@example.com"}, AuthTime: time.Now().Add(-tc.age * time.Hour).Unix()}
		g.setCookie(sessionCookie, signed(t, keys, sessionType, loginOrigin, time.Hour, aged))
		request := asked
		request.MaxAge = tc.maxAge * time.Hour
		got := "the provider"
		if next := g.location(g.get(startURL(request, tc.prompt)).Header()); next.Path == access.CallbackPath {
			got = map[bool]string{true: "a grant", false: "no grant"}[next.Query().Has(access.ParamGrant)]
		}
		equal(t, fmt.Sprintf("%d hours after a login, in %+v", tc.age, tc), got, tc.want)
	}
}
