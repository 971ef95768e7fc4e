package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func clientOf(serve http.HandlerFunc) *Client {
	return &Client{LoginURL: someLogin, patience: maxPatience, subject: func() (string, error) { return "secret", nil }, http: &http.Client{Transport: inProcess(serve)}}
}

func TestRetryAfterIsFollowed(t *testing.T) {
	for _, tc := range []struct {
		status     int
		retryAfter string
		failures   int
		want       string
	}{
		{429, "3", 2, "3 calls in 6s: <nil>"},
		{503, "0", 1, "2 calls in 1s: <nil>"},
		{503, "date", 1, "2 calls in 7s: <nil>"},
		{503, "10", 100, "4 calls in 30s: busy"},
		{429, "3600", 1, "1 calls in 0s: busy; try again in 1h0m0s"},
		{503, "", 1, "1 calls in 0s: busy"},
		{503, "soon", 1, "1 calls in 0s: busy"},
		{400, "1", 1, "1 calls in 0s: busy"},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, began := 0, time.Now()
			c := clientOf(func(w http.ResponseWriter, r *http.Request) {
				if calls++; calls > tc.failures && r.FormValue("subject_token") == "secret" {
					web.WriteJSON(w, http.StatusOK, access.TokenResponse{})
					return
				}
				// The service's clock is an hour ahead.
				now := time.Now().Add(time.Hour).UTC()
				w.Header().Set("Date", now.Format(http.TimeFormat))
				w.Header().Set("Retry-After", strings.Replace(tc.retryAfter, "date", now.Add(7*time.Second).Format(http.TimeFormat), 1))
				web.WriteJSON(w, tc.status, access.ErrorResponse{Description: "busy"})
			})
			_, err := c.token(t.Context(), "https://shop.example.com", false)
			if got := fmt.Sprintf("%d calls in %s: %v", calls, time.Since(began), err); got != tc.want {
				t.Errorf("%d with %q: got %q, want %q", tc.status, tc.retryAfter, got, tc.want)
			}
		})
	}
}

func TestAValidTokenDoesNotWaitForABusyLoginService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		isBusy := false
		e, err := clientOf(func(w http.ResponseWriter, _ *http.Request) {
			if isBusy {
				web.WriteError(w, access.Unavailable)
			} else {
				web.WriteJSON(w, http.StatusOK, access.TokenResponse{AccessToken: "token", ExpiresIn: 600, Origin: "https://elsewhere.example"})
			}
		}).Endpoint(t.Context(), "shop.example.com")
		noError(t, err)
		outcomeHas(t, "the origin, whatever the login service says", e.Origin, nil, "https://shop.example.com")
		isBusy = true
		time.Sleep(6 * time.Minute)
		began := time.Now()
		token, err := e.Token(t.Context())
		outcomeHas(t, "the token and the wait", fmt.Sprint(token, " ", time.Since(began)), err, "token 0s")
	})
}

// loginService accepts only the credential "new", which it issues for any code. It refuses others with the given response.
func loginService(t *testing.T, refusal *access.ErrorResponse, expiry time.Time) Credential {
	return serveLogin(t, expiry, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("grant_type") == access.GrantCode:
			web.WriteJSON(w, http.StatusOK, access.TokenResponse{AccessToken: "new", ExpiresIn: 3600})
		case r.URL.Path == access.KeysPath || r.FormValue("subject_token") == "new" || r.Header.Get("Authorization") == "Bearer new":
			web.WriteJSON(w, http.StatusOK, access.TokenResponse{})
		default:
			web.WriteError(w, refusal)
		}
	})
}

func TestAnEndedLoginIsRenewedOnce(t *testing.T) {
	valid := time.Now().Add(time.Hour)
	for name, tc := range map[string]struct {
		refusal     access.ErrorResponse
		expiry      time.Time
		isCancelled bool
		want        string
	}{
		"expired here":         {expiry: time.Now(), want: "1 logins: <nil>"},
		"ended at the service": {refusal: access.ErrorResponse{Status: 400, Code: "invalid_request", Description: "ended"}, expiry: valid, want: "1 logins: <nil>"},
		"the same by the API":  {refusal: access.ErrorResponse{Status: 401, Code: "invalid_token", Description: "ended"}, expiry: valid, want: "1 logins: <nil>"},
		"blocked":              {refusal: access.ErrorResponse{Status: 403, Code: "blocked", Description: "blocked"}, expiry: valid, want: "0 logins: blocked"},
		"no access":            {refusal: access.ErrorResponse{Status: 400, Code: "invalid_target", Description: "no access"}, expiry: valid, want: "0 logins: no access"},
		"cancelled":            {expiry: time.Now(), isCancelled: true, want: "2 logins: your login at"},
	} {
		newHome(t)
		stored := loginService(t, &tc.refusal, tc.expiry)
		noError(t, errors.Join(stored.SaveAsDefault(), Credential{LoginURL: someLogin}.SaveAsDefault()))
		var logins atomic.Int32
		options := Options{LoginURL: stored.LoginURL, Approve: func(ctx context.Context, login *Login) error {
			if logins.Add(1); tc.isCancelled {
				return errors.New("cancelled")
			}
			_, err := login.Redeem(ctx, "code")
			return err
		}}
		// Each client stands for a process.
		var calls sync.WaitGroup
		var errs [4]error
		for i := range 2 {
			c, err := New(t.Context(), options)
			noError(t, err)
			calls.Go(func() { _, errs[2*i] = c.token(t.Context(), "https://shop.example.com", false) })
			calls.Go(func() { _, errs[2*i+1] = c.Workspaces(t.Context(), "", 1) })
		}
		calls.Wait()
		outcomeHas(t, name, fmt.Sprintf("%d logins: %v", logins.Load(), errors.Join(errs[:]...)), nil, tc.want)
		outcomeHas(t, name+": the default login", Logins()[0].LoginURL, nil, someLogin)
	}
}
