package routing

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const metricPrefix = "workspace_routing_"

// metrics counts events as they happen, and reads states from the cache when scraped.
type metrics struct {
	controller                       *Controller
	timeToReady                      prometheus.Histogram
	repairs, sleeps, wakes, failures *prometheus.CounterVec

	routings, degraded, unanswered, retiring, configValid, meltdown, postponed *prometheus.Desc
}

func newMetrics(controller *Controller) *metrics {
	m := &metrics{
		controller: controller,
		timeToReady: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    metricPrefix + "time_to_ready_seconds",
			Help:    "Time from a routing's creation, start or return to Preparing until it is Ready.",
			Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300},
		}),
		repairs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "drift_repairs_total",
			Help: "Objects repaired after someone else changed or deleted them.",
		}, []string{"kind"}),
		sleeps: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "sleeps_total",
			Help: "Workspaces whose workloads have stopped. The reason Idle counts those that fell asleep.",
		}, []string{"reason"}),
		wakes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "wakes_total",
			Help: "Workspaces whose workloads have started. The reason Wake counts those that a visit woke.",
		}, []string{"reason"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: metricPrefix + "sleep_failures_total",
			Help: "Starts and stops of workloads that the cluster refused, and stops that something else undid.",
		}, []string{"reason"}),
		postponed:   prometheus.NewDesc(metricPrefix+"postponed_sleeps", "Idle workspaces that wait for their turn, because very many have fallen due at once.", nil, nil),
		routings:    prometheus.NewDesc(metricPrefix+"routings", "Routings of this controller's classes.", []string{"phase", "class"}, nil),
		degraded:    prometheus.NewDesc(metricPrefix+"degraded_routings", "Routings of this controller's classes that tolerate a fault.", []string{"reason"}, nil),
		unanswered:  prometheus.NewDesc(metricPrefix+"unanswered_routings", "Routings with no status, or with one for an older spec.", []string{"class"}, nil),
		retiring:    prometheus.NewDesc(metricPrefix+"retiring_objects", "Replaced Routes, Ingresses and HTTPRoutes that still serve.", nil, nil),
		configValid: prometheus.NewDesc(metricPrefix+"config_valid", "1 if the ConfigMap as it is now is in force.", nil, nil),
		meltdown:    prometheus.NewDesc(metricPrefix+"meltdown", "1 while the router is silent on every endpoint and URLs are kept.", nil, nil),
	}
	for _, kind := range kinds.Children(true, true) {
		m.repairs.WithLabelValues(kind.Kind)
	}
	for counter, reasons := range map[*prometheus.CounterVec][]string{
		m.sleeps:   {v1alpha1.ReasonIdle, v1alpha1.ReasonStoppedByUser, v1alpha1.ReasonStopped, v1alpha1.ReasonScaledToZero},
		m.wakes:    {sleep.CauseWake, sleep.CauseStart, sleep.CauseSpec, sleep.CauseOther},
		m.failures: {sleep.EventStartFailed, sleep.EventStopFailed, sleep.EventStopUndone},
	} {
		for _, reason := range reasons {
			counter.WithLabelValues(reason)
		}
	}
	return m
}

func (m *metrics) countSleepEvent(event sleep.Event) {
	switch event.Reason {
	case sleep.EventSlept, sleep.EventStopped:
		m.sleeps.WithLabelValues(event.Cause).Inc()
	case sleep.EventWoken, sleep.EventStarted:
		m.wakes.WithLabelValues(event.Cause).Inc()
	default:
		m.failures.WithLabelValues(event.Reason).Inc()
	}
}

func (m *metrics) countRepairs(writes []kube.Write) {
	for _, write := range writes {
		if !write.IsDeletion() {
			m.repairs.WithLabelValues(write.Kind.Kind).Inc()
		}
	}
}

// observeReady records how long a routing took to become Ready. The routing still has its previous status.
func (m *metrics) observeReady(routing *v1alpha1.WorkspaceRouting) {
	switch ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		m.timeToReady.Observe(time.Since(routing.CreationTimestamp.Time).Seconds())
	case routing.Status.Phase == v1alpha1.PhasePreparing:
		m.timeToReady.Observe(time.Since(ready.LastTransitionTime.Time).Seconds())
	case routing.Status.Phase == v1alpha1.PhaseStopped:
		m.timeToReady.Observe(0)
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, out) }

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.timeToReady.Collect(out)
	for _, counter := range []*prometheus.CounterVec{m.repairs, m.sleeps, m.wakes, m.failures} {
		counter.Collect(out)
	}

	classes := m.controller.solvers.Names()
	routings := m.controller.routings.List()
	all := countRoutings(routings, classes, m.controller.settings.Config())
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, class := range classes {
		for _, phase := range []v1alpha1.Phase{v1alpha1.PhasePreparing, v1alpha1.PhaseReady, v1alpha1.PhaseFailed, v1alpha1.PhaseStopped} {
			gauge(m.routings, all.phases[classAndPhase{class, phase}], string(phase), class)
		}
	}
	for class, n := range all.unanswered {
		gauge(m.unanswered, n, class)
	}
	for reason, n := range all.degraded {
		gauge(m.degraded, n, reason)
	}
	gauge(m.retiring, all.retiring)
	gauge(m.configValid, oneIf(m.controller.settings.Valid()))
	gauge(m.meltdown, oneIf(!m.controller.router.uptime().Up && all.silent > 0))
	postponed := 0
	for _, e := range routings {
		postponed += oneIf(e.Value.HasWorkloads && m.controller.states.Get(e.Key).sleep.idle.IsPostponed())
	}
	gauge(m.postponed, postponed)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// otherClass is the label for every class that has no solver here. Users choose those names, so their number is unbounded.
const otherClass = "(other)"

// counts holds the values of the gauges.
type counts struct {
	phases map[classAndPhase]int
	// degraded is keyed by reason. unanswered is keyed by class, and counts routings whose status is missing or for an older spec.
	degraded, unanswered map[string]int
	retiring, silent     int
}

type classAndPhase struct {
	class string
	phase v1alpha1.Phase
}

func countRoutings(routings []*cached.Entry, classes []string, cfg *config.Config) counts {
	c := counts{phases: map[classAndPhase]int{}, degraded: map[string]int{}, unanswered: map[string]int{otherClass: 0}}
	for _, class := range classes {
		c.unanswered[class] = 0
	}
	for _, reason := range []string{
		v1alpha1.ReasonWriteFailed, v1alpha1.ReasonRouterSilent, v1alpha1.ReasonMeltdown, v1alpha1.ReasonMoving, v1alpha1.ReasonMoveStalled,
		v1alpha1.ReasonContested, v1alpha1.ReasonNoCertificate, v1alpha1.ReasonBalancerPerRoute, v1alpha1.ReasonPermissionMissing, v1alpha1.ReasonBackOff,
	} {
		c.degraded[reason] = 0
	}
	for _, e := range routings {
		routing, class := &e.Value, cmp.Or(e.Value.Class, cfg.DefaultClass)
		if !slices.Contains(classes, class) {
			class = otherClass
		}
		c.phases[classAndPhase{class, routing.Phase}]++
		c.unanswered[class] += oneIf(!routing.StatusIsCurrent && !e.Deleting)
		if routing.Degraded != "" && class != otherClass {
			c.degraded[routing.Degraded]++
		}
		c.retiring += int(routing.Retiring)
		c.silent += int(routing.Silent)
	}
	return c
}
