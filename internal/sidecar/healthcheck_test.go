package sidecar

import "testing"

func TestAzuresHealthProbePassesAndOpensNothing(t *testing.T) {
	p := start(t, teapot)
	for url, want := range map[string]int{"http://localhost/": 200, ideOrigin + "/": 200, ideOrigin + "/index.html": 401, "http://localhost/index.html": 403} {
		equal(t, url, serve(p, newRequest("GET", url, "User-Agent", "Microsoft-Azure-Application-LB/AGC")), want)
	}
}
