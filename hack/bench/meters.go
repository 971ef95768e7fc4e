package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func scrape(ctx context.Context, c *http.Client, url string) (map[string]*dto.MetricFamily, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}

func sum(family *dto.MetricFamily, counts func(labels map[string]string) bool) (total float64) {
	for _, metric := range family.GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if counts(labels) {
			total += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return total
}

// reading is the API server's own account, so far.
type reading struct {
	requests, writes, conflicts, cpuSeconds float64
	// permissionRequests are the access reviews, and the watches on Secrets that are open.
	permissionRequests float64
}

var counted = []string{"workspaceroutings", "devworkspaceroutings", "services", "ingresses", "routes", "httproutes", "secrets", "networkpolicies", "events", "deployments"}

func (l *lab) read(ctx context.Context) (reading, error) {
	c, err := rest.HTTPClientFor(l.Config)
	if err != nil {
		return reading{}, err
	}
	families, err := scrape(ctx, c, strings.TrimSuffix(l.Config.Host, "/")+"/metrics")
	made := kinds.WorkspaceRouting.Resource
	if l.throughAdapter {
		made = kinds.DevWorkspaceRouting.Resource
	}
	// Everything on these resources is the controller's, except what the benchmark does as user and as router.
	count := func(counts func(map[string]string) bool) float64 {
		return sum(families["apiserver_request_total"], func(m map[string]string) bool {
			asUser := m["resource"] == made && m["verb"] == "POST"
			asRouter := m["subresource"] == "status" && !strings.HasSuffix(m["resource"], "workspaceroutings")
			return slices.Contains(counted, m["resource"]) && m["verb"] != "WATCH" && !asUser && !asRouter && counts(m)
		})
	}
	return reading{
		requests:  count(func(map[string]string) bool { return true }),
		writes:    count(func(m map[string]string) bool { return m["verb"] != "GET" && m["verb"] != "LIST" }),
		conflicts: count(func(m map[string]string) bool { return m["code"] == "409" }),
		permissionRequests: sum(families["apiserver_request_total"], func(m map[string]string) bool { return m["resource"] == "selfsubjectaccessreviews" }) +
			sum(families["apiserver_longrunning_requests"], func(m map[string]string) bool { return m["resource"] == "secrets" }),
		cpuSeconds: sum(families["process_cpu_seconds_total"], func(map[string]string) bool { return true }),
	}, err
}

// usage returns a process's CPU time and its peak resident memory, the program's own pages included.
func usage(pid int) (cpuSeconds, peakMiB float64, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, err
	}
	_, afterName, _ := strings.Cut(string(stat), ") ")
	// utime and stime, in hundredths of a second.
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, _ := strconv.ParseFloat(field, 64)
		cpuSeconds += ticks / 100
	}
	peakMiB, err = memory(pid, "VmHWM:")
	return cpuSeconds, peakMiB, err
}

// memory reads a line of a process's status, in MiB.
func memory(pid int, line string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kib float64
	_, value, _ := strings.Cut(string(status), line)
	_, err = fmt.Sscan(value, &kib)
	return kib / 1024, err
}
