package test

import (
	"net/http"
	"os"
	"regexp"
	"testing"
)

func TestMetricsTellOfTrouble(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	troubles := func(degraded, unanswered, typos int) {
		t.Helper()
		w.metricIs(`degraded_routings{reason="WriteFailed"}`, degraded)
		w.metricIs(`unanswered_routings{class="basic"}`, unanswered)
		w.metricIs(`unanswered_routings{class="(other)"}`, typos)
	}
	writeErrors := func(kind string) float64 {
		return w.metricSum(`workspace_routing_write_errors_total{kind="` + kind + `"}`)
	}
	troubles(0, 0, 0)
	w.metricIs(`write_errors_total{kind="Ingress"}`, 0)

	w.api.failing(http.StatusInternalServerError, "patch ingresses")
	w.configure(settings{"labels": "{a: b}"})
	troubles(1, 0, 0)
	equal(t, "errors for Ingresses and routings", []bool{writeErrors("Ingress") > 0, writeErrors("WorkspaceRouting") > 0}, []bool{true, false})

	w.api.failing(http.StatusInternalServerError, "update workspaceroutings/status")
	w.apply("new", endpoints(web))
	w.apply("typo", "routingClass: basik")
	troubles(1, 1, 1)
	eventually(t, "a failed status write is counted", func() bool { return writeErrors("WorkspaceRouting") > 0 })

	w.api.inject(nil)
	troubles(0, 0, 1)
	equal(t, "errors for Services", writeErrors("Service"), 0)

	// An alert on a name that we do not export would never fire.
	exported := fetch(http.DefaultClient, "http://"+w.scrapeAt+"/metrics").body
	for _, name := range regexp.MustCompile(`workspace_routing_\w+`).FindAllString(string(must(os.ReadFile("../deploy/alerts.yaml"))(t)), -1) {
		contains(t, exported, "\n"+name)
	}
}
