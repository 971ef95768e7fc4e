//go:build upgrade

package test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// documentedMetrics returns the names in one section of a release's docs/metrics.md, counted from 0.
func documentedMetrics(t *testing.T, r release, section int) []string {
	return listed(t, "^\\| `(\\w+)", strings.Split(r.read(t, "docs/metrics.md"), "\n## ")[section])
}

// metricsIn lists each metric with its type, and with each of its labels. Those of Go's runtime are not ours to keep.
func metricsIn(t *testing.T, text string) []string {
	names := listed(t, `^# TYPE (.*)$`, text)
	for _, series := range listed(t, `^(workspace_routing_\w+{.*)}`, text) {
		name, labels, _ := strings.Cut(series, "{")
		for _, label := range listed(t, `(\w+)="`, labels) {
			names = append(names, name+" by "+label)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") })
}

func upgradeMetrics(u *upgrade) {
	t, w := u.t, u.begin(noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	scrape := func() []string {
		var text string
		eventually(t, "a repair is counted", func() bool {
			check(t, client.IgnoreNotFound(w.Delete(t.Context(), w.service("shop"))))
			text = fetch(http.DefaultClient, "http://"+w.scrapeAt+"/metrics").body
			return regexp.MustCompile(`(?m)^\w+{kind="Service"} [1-9]`).MatchString(text)
		})
		// The last deletion has to be repaired too, or today's controller would have a write to make.
		w.service("shop")
		return metricsIn(t, text)
	}
	released := scrape()
	for _, name := range documentedMetrics(t, u.release, 0) {
		contains(t, strings.Join(released, "\n"), "workspace_routing_"+name+" ")
	}
	u.installToday(w)
	equal(t, "metrics that are gone", missingFrom(scrape(), released), nil)
}

func upgradeLoginMetrics(u *upgrade) {
	t, l := u.t, u.beginLogins()
	// The login service exports every series from its start, so the labels' values can be compared too.
	scrape := func() []string {
		text := awaitCode(t, http.DefaultClient, "http://"+l.metricsAddress+"/metrics", http.StatusOK).body
		return append(metricsIn(t, text), listed(t, `^(workspace_routing_\S+)`, text)...)
	}
	released := scrape()
	for _, name := range documentedMetrics(t, u.release, 1) {
		contains(t, strings.Join(released, "\n"), "workspace_routing_"+name+" ")
	}
	u.upgradeLogins(l)
	equal(t, "metrics that are gone", missingFrom(scrape(), released), nil)
}
