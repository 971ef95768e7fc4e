package test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	accessweb "github.com/workspace-routing/workspace-routing/internal/web"
)

// oauthServer stands in for OpenShift's OAuth server with an htpasswd provider. It responds as the real one does, and is stricter
// in three ways: it needs PKCE and the client's secret, and it grants no scope but user:info.
type oauthServer struct {
	*world
	url string

	mu sync.Mutex
	// groups are OpenShift's Groups, by member.
	groups map[string][]string
	// sessions last from the password to the code. Only kube:admin's lasts longer.
	sessions  map[string]string
	consented map[string]bool
	codes     map[string]authorization
	// tokens has the user of each OAuthAccessToken, by the object's name. issued has every token that there has been.
	tokens map[string]string
	issued []string
}

type authorization struct{ user, client, redirectURI, challenge string }

func (s *oauthServer) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /oauth/authorize", s.authorize)
	mux.HandleFunc("POST /oauth/token", s.issueToken)
	mux.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		id := rand.Text()
		s.sessions[id] = r.PostFormValue("username")
		http.SetCookie(w, &http.Cookie{Name: "ssn", Value: id, Path: "/", Secure: true})
		http.Redirect(w, r, "/oauth/authorize?"+r.URL.RawQuery, http.StatusFound)
	})
	mux.HandleFunc("POST /approve", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.PostFormValue("answer") == "allow" {
			s.consented[s.sessions[accessweb.Cookie(r, "ssn")]] = true
		} else {
			query.Set("error", "access_denied")
		}
		http.Redirect(w, r, "/oauth/authorize?"+query.Encode(), http.StatusFound)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("X-Frame-Options", "DENY")
		mux.ServeHTTP(w, r)
	})
}

func writeOAuthError(w http.ResponseWriter, code string) {
	accessweb.WriteJSON(w, http.StatusBadRequest, access.ErrorResponse{Code: code})
}

// checkClient returns the OAuth error for a ServiceAccount and a redirect URI, or "" if its annotations allow that URI.
func (s *oauthServer) checkClient(r *http.Request) string {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(r.FormValue("client_id"), access.AccountPrefix), ":")
	var account corev1.ServiceAccount
	if s.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &account) != nil {
		return "unauthorized_client"
	}
	var allowed []string
	for key, value := range account.Annotations {
		if strings.HasPrefix(key, "serviceaccounts.openshift.io/oauth-redirecturi.") {
			allowed = append(allowed, value)
		}
	}
	if len(allowed) == 0 {
		return "server_error"
	} else if !slices.Contains(allowed, r.FormValue("redirect_uri")) {
		return "invalid_request"
	}
	return ""
}

func (s *oauthServer) authorize(w http.ResponseWriter, r *http.Request) {
	if code := s.checkClient(r); code != "" {
		writeOAuthError(w, code)
		return
	}
	query, session := r.URL.Query(), accessweb.Cookie(r, "ssn")
	user, state := s.sessions[session], query["state"]
	goBack := func(result url.Values) {
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+result.Encode(), http.StatusFound)
	}
	showForm := func(title, action, fields string) {
		fmt.Fprintf(w, `<!doctype html><h1>%s</h1><form method="post" action="%s?%s">%s</form>`, title, action, html.EscapeString(r.URL.RawQuery), fields)
	}
	switch {
	case query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256":
		goBack(url.Values{"error": {"invalid_request"}, "state": state})
	case query.Has("error"):
		goBack(url.Values{"error": query["error"], "error_description": {"The request was denied."}, "state": state})
	case user == "":
		showForm("Log in to your account", "/login", `<input name="username" aria-label="Username"><button>Log in</button>`)
	case query.Get("scope") != "user:info":
		goBack(url.Values{"error": {"access_denied"}, "error_description": {"scope denied: " + query.Get("scope")}})
	case !s.consented[user]:
		showForm("Authorize Access", "/approve", `<button name="answer" value="allow">Allow selected permissions</button><button>Deny</button>`)
	default:
		if user != "kube:admin" {
			delete(s.sessions, session)
		}
		code := "sha256~" + rand.Text()
		s.codes[code] = authorization{user, query.Get("client_id"), query.Get("redirect_uri"), query.Get("code_challenge")}
		goBack(url.Values{"code": {code}, "state": state})
	}
}

func (s *oauthServer) issueToken(w http.ResponseWriter, r *http.Request) {
	granted, isKnown := s.codes[r.FormValue("code")]
	switch {
	case s.accountOf(r.Context(), r.FormValue("client_secret")).Username != r.FormValue("client_id"), !isKnown:
		writeOAuthError(w, "unauthorized_client")
	case granted != authorization{granted.user, r.FormValue("client_id"), r.FormValue("redirect_uri"), oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))}:
		writeOAuthError(w, "invalid_grant")
	default:
		delete(s.codes, r.FormValue("code"))
		token := "sha256~" + rand.Text()
		s.tokens[accessTokenName(token)], s.issued = granted.user, append(s.issued, token)
		accessweb.WriteJSON(w, http.StatusOK, oauth2.Token{AccessToken: token, TokenType: "Bearer", ExpiresIn: 86400})
	}
}

func accessTokenName(token string) string {
	digest := sha256.Sum256([]byte(strings.TrimPrefix(token, "sha256~")))
	return "sha256~" + base64.RawURLEncoding.EncodeToString(digest[:])
}

// tokenState returns every token that has been issued, and how many of them still work.
func (s *oauthServer) tokenState() (issued []string, valid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.issued), len(s.tokens)
}
