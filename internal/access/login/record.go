package login

import (
	"cmp"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// event says who wanted what, as far as that is known.
type event struct{ user, workspace, origin string }

// record gives each login, refusal and sign-out one line and one count. It is never handed a token or a cookie.
type record struct {
	log              logr.Logger
	logins, refusals *prometheus.CounterVec
	signOuts         prometheus.Counter
}

// How a person was known at a login.
const (
	byProvider = "provider"
	bySession  = "session"
)

func newRecord(log logr.Logger) record {
	r := record{
		log: log,
		logins: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "workspace_routing_logins_total", Help: "Grants issued, by whether the person was known by the provider or by their session.",
		}, []string{"by"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "workspace_routing_login_refusals_total", Help: "Logins that ended without a grant."}, []string{"reason"}),
		signOuts: prometheus.NewCounter(prometheus.CounterOpts{Name: "workspace_routing_sign_outs_total", Help: "Sign-outs at the login service."}),
	}
	// A rate needs the zero before the first one.
	r.logins.WithLabelValues(byProvider)
	r.logins.WithLabelValues(bySession)
	for _, reason := range reasons {
		r.refusals.WithLabelValues(string(reason))
	}
	return r
}

func (r record) metrics() http.Handler {
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(r.logins, r.refusals, r.signOuts, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func (r record) login(e event, fromProvider bool) {
	by := bySession
	if fromProvider {
		by = byProvider
	}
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

func (r record) signOut(user string, workspaces []string) {
	r.signOuts.Inc()
	r.log.Info("Sign-out", "user", user, "workspaces", workspaces)
}
