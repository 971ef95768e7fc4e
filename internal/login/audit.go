package login

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/control"
	"github.com/workspace-routing/workspace-routing/internal/login/portal"
)

// auditFields describe a request in the log. A handler fills in each field as soon as it knows the value.
type auditFields struct{ user, workspace, origin string }

// auditLog logs and counts logins, tokens, refusals and sign-outs. Never pass it a token or a cookie.
type auditLog struct {
	log                                         logr.Logger
	registry                                    *prometheus.Registry
	logins, refusals, tokens, changes, requests *prometheus.CounterVec
	signOuts, unrecorded                        prometheus.Counter
}

// The values of the metrics' labels: how a login was authenticated, and the outcome of a token request.
const (
	byProvider = "provider"
	bySession  = "session"
	byLink     = "link"

	tokenIssued  = "issued"
	tokenRefused = "refused"
	tokenBlocked = "blocked"
	tokenLimited = "limited"
	tokenFailed  = "failed"
	tokenWaiting = "waiting"
)

func newAuditLog(log logr.Logger) auditLog {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return auditLog{
		log: log, registry: r,
		logins: newCounter(r, "workspace_routing_logins_total",
			"Grants issued, by whether the person was known by the provider, their session or a link.", "by", byProvider, bySession, byLink),
		refusals: newCounter(r, "workspace_routing_login_refusals_total", "Logins that ended without a grant.", "reason", reasons...),
		tokens: newCounter(r, "workspace_routing_tokens_total",
			"Requests for a token, by outcome.", "outcome", tokenIssued, tokenRefused, tokenBlocked, tokenLimited, tokenFailed, tokenWaiting),
		changes: newCounter(r, "workspace_routing_share_changes_total",
			"Changes to shares that people have asked the login service for.", "change", portal.ChangeOutcomes...),
		requests: newCounter(r, "workspace_routing_workspace_requests_total",
			"Requests to start, wake, stop or hold a workspace that the login service has passed on, or refused.", "outcome", control.Outcomes...),
		signOuts: promauto.With(r).NewCounter(prometheus.CounterOpts{Name: "workspace_routing_sign_outs_total", Help: "Sign-outs at the login service."}),
		unrecorded: promauto.With(r).NewCounter(prometheus.CounterOpts{
			Name: "workspace_routing_unrecorded_sign_outs_total", Help: "Sign-outs of a known person that could not be stored in full.",
		}),
	}
}

// newCounter registers a counter with one label. Each value starts at zero, or rate() would miss its first increment.
func newCounter[V ~string](r *prometheus.Registry, name, help, label string, values ...V) *prometheus.CounterVec {
	counter := promauto.With(r).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		counter.WithLabelValues(string(value))
	}
	return counter
}

func (a auditLog) metricsHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.registry, promhttp.HandlerOpts{}))
	return mux
}

func (a auditLog) login(f auditFields, who access.Identity, prompt access.Prompt) {
	by := bySession
	if who.Link != "" {
		by = byLink
	} else if prompt == access.PromptDone {
		by = byProvider
	}
	a.logins.WithLabelValues(by).Inc()
	a.log.Info("Login", "user", f.user, "workspace", f.workspace, "origin", f.origin, "by", by)
}

func (a auditLog) refusal(f auditFields, r *refusal) {
	a.refusals.WithLabelValues(string(r.reason)).Inc()
	log := a.log.WithValues("user", cmp.Or(f.user, r.user), "workspace", f.workspace, "origin", f.origin, "reason", r.reason, "cause", r.cause)
	if r.reason == reasonFailed {
		log.Error(nil, "Refusal")
	} else {
		log.Info("Refusal")
	}
}

func (a auditLog) pageLogin(user string) { a.log.Info("Login at the login service", "user", user) }

func (a auditLog) terminalLogin(user string) { a.log.Info("Login at a terminal", "user", user) }

func (a auditLog) token(f auditFields, forTunnel bool) {
	a.tokens.WithLabelValues(tokenIssued).Inc()
	a.log.Info("Token", "user", f.user, "workspace", f.workspace, "origin", f.origin, "tunnel", forTunnel)
}

func (a auditLog) tokenRefused(f auditFields, response *access.ErrorResponse, cause error) {
	if response.NotRunning == access.NotRunningStarting {
		// A program asks several times a second during a start, which would flood the log.
		a.tokens.WithLabelValues(tokenWaiting).Inc()
		return
	}
	log := a.log.WithValues("user", f.user, "workspace", f.workspace, "origin", f.origin, "reason", response.Code, "cause", cause.Error())
	switch response.Status {
	case http.StatusServiceUnavailable:
		a.tokens.WithLabelValues(tokenFailed).Inc()
		log.Error(nil, "Token refused")
		return
	case http.StatusForbidden:
		a.tokens.WithLabelValues(tokenBlocked).Inc()
	case http.StatusTooManyRequests:
		a.tokens.WithLabelValues(tokenLimited).Inc()
	default:
		a.tokens.WithLabelValues(tokenRefused).Inc()
	}
	log.Info("Token refused")
}

// signOut and terminalSignOut take the error that kept the sign-out from being recorded, or nil.
func (a auditLog) signOut(user string, workspaces []string, err error) {
	a.endedLogin(a.log.WithValues("user", user, "workspaces", workspaces), "Sign-out", err)
}

func (a auditLog) terminalSignOut(user string, err error) {
	a.endedLogin(a.log.WithValues("user", user), "Sign-out at a terminal", err)
}

func (a auditLog) endedLogin(log logr.Logger, message string, err error) {
	a.signOuts.Inc()
	if err == nil {
		log.Info(message, "recorded", true)
		return
	}
	if !errors.Is(err, errNobodyToSignOut) {
		a.unrecorded.Inc()
	}
	log.Info(message, "recorded", false, "cause", err.Error())
}
