package login

import (
	"cmp"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
)

// event says who wanted what, as far as that is known.
type event struct{ user, workspace, origin string }

// record gives each login, token, refusal and sign-out one line and one count. It is never handed a token or a cookie.
type record struct {
	log                               logr.Logger
	logins, refusals, tokens, changes *prometheus.CounterVec
	signOuts                          prometheus.Counter
}

// How a person was known at a login.
const (
	byProvider = "provider"
	bySession  = "session"
	byLink     = "link"
)

func knownBy(who access.Identity, prompt access.Prompt) string {
	switch {
	case who.Link != "":
		return byLink
	case prompt == access.PromptDone:
		return byProvider
	}
	return bySession
}

// What became of a request for a token.
const (
	tokenIssued  = "issued"
	tokenRefused = "refused"
	tokenLimited = "limited"
	tokenFailed  = "failed"
)

func newRecord(log logr.Logger) record {
	r := record{
		log: log,
		logins: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "workspace_routing_logins_total", Help: "Grants issued, by whether the person was known by the provider, their session or a link.",
		}, []string{"by"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workspace_routing_login_refusals_total", Help: "Logins that ended without a grant."}, []string{"reason"}),
		tokens:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workspace_routing_tokens_total", Help: "Requests for a token, by outcome."}, []string{"outcome"}),
		changes:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workspace_routing_share_changes_total", Help: "Changes to shares that people have asked the login service for."}, []string{"change"}),
		signOuts: prometheus.NewCounter(prometheus.CounterOpts{Name: "workspace_routing_sign_outs_total", Help: "Sign-outs at the login service."}),
	}
	// A rate needs the zero before the first one.
	for counter, values := range map[*prometheus.CounterVec][]string{
		r.logins: {byProvider, bySession, byLink}, r.tokens: {tokenIssued, tokenRefused, tokenLimited, tokenFailed}, r.changes: portal.Changes,
	} {
		for _, value := range values {
			counter.WithLabelValues(value)
		}
	}
	for _, reason := range reasons {
		r.refusals.WithLabelValues(string(reason))
	}
	return r
}

func (r record) metrics() http.Handler {
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(r.logins, r.refusals, r.tokens, r.changes, r.signOuts, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func (r record) login(e event, by string) {
	r.logins.WithLabelValues(by).Inc()
	r.log.Info("Login", "user", e.user, "workspace", e.workspace, "origin", e.origin, "by", by)
}

func (r record) refusal(e event, why *refusal) {
	r.refusals.WithLabelValues(string(why.reason)).Inc()
	log := r.log.WithValues("user", cmp.Or(e.user, why.user), "workspace", e.workspace, "origin", e.origin, "reason", why.reason, "cause", why.cause)
	if why.reason == reasonFailed {
		log.Error(nil, "Refusal")
	} else {
		log.Info("Refusal")
	}
}

func (r record) ownLogin(user string) { r.log.Info("Login at the login service", "user", user) }

func (r record) terminal(user string) { r.log.Info("Login at a terminal", "user", user) }

func (r record) token(e event, forTunnel bool) {
	r.tokens.WithLabelValues(tokenIssued).Inc()
	r.log.Info("Token", "user", e.user, "workspace", e.workspace, "origin", e.origin, "tunnel", forTunnel)
}

func (r record) tokenRefused(e event, told *access.ErrorResponse, cause error) {
	log := r.log.WithValues("user", e.user, "workspace", e.workspace, "origin", e.origin, "reason", told.Code, "cause", cause.Error())
	switch told.Status {
	case http.StatusServiceUnavailable:
		r.tokens.WithLabelValues(tokenFailed).Inc()
		log.Error(nil, "Token refused")
		return
	case http.StatusTooManyRequests:
		r.tokens.WithLabelValues(tokenLimited).Inc()
	default:
		r.tokens.WithLabelValues(tokenRefused).Inc()
	}
	log.Info("Token refused")
}

func (r record) signOut(user string, workspaces []string) {
	r.signOuts.Inc()
	r.log.Info("Sign-out", "user", user, "workspaces", workspaces)
}
