// Command bench measures the controller, as its own process, against real control planes. It needs Linux's /proc.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	controllerPath = flag.String("controller", "bin/workspace-routing", "the program to measure")
	proxyPath      = flag.String("proxy", "bin/proxy", "the sidecar to measure")
	peerPath       = flag.String("peer", "bin/peer/bin/oauth2-proxy", "the oauth2-proxy to measure beside it")
	loadTime       = flag.Duration("load", 5*time.Second, "how long each proxy is under load in a run")
	runs           = flag.Int("runs", 3, "runs of each measurement")
	small          = flag.Int("small", 1000, "routings in a rush, and workspaces that a block reaches")
	large          = flag.Int("large", 10000, "routings at scale")
	huge           = flag.Int("huge", 50000, "routings in the fleet, of which a tenth run")
	tenantCount    = flag.Int("tenants", 2000, "bound namespaces, with one routing in each")
	window         = flag.Duration("window", 17*time.Minute, "how long the part sleep counts writes; a workspace in use gets one every 15 minutes")
	only           = flag.String("only", "rush,crowd,logins,adapter,neighbours,scale,fleet,tenants,routers,clutter,recovery,sidecar,sockets,flood,loginflood,tokens,portal,injector,removal,block,sleep,wake", "the parts to run")
	bareProxyTo    = flag.String("bare-proxy-to", "", "internal: act as the bare reverse proxy for this URL")
	listen         = flag.String("listen", "", "internal: the bare reverse proxy's address")
)

// samples holds each measure's value in every run.
type samples map[string][]float64

func (s samples) add(name string, value float64) { s[name] = append(s[name], value) }

func (s samples) last(name string) float64 { return s[name][len(s[name])-1] }

func (s samples) median(name string) float64 { return median(s[name]) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// row prints the median of a measure, and its runs.
func (s samples) row(name string) {
	fmt.Printf("%-72s %9.2f   runs: %.2f\n", name, s.median(name), s[name])
}

// ratio prints the ratio of two medians, if both were measured.
func (s samples) ratio(title, numerator, denominator string) {
	if len(s[numerator]) > 0 && len(s[denominator]) > 0 {
		fmt.Printf("%-72s %9.3f\n", title, s.median(numerator)/s.median(denominator))
	}
}

func main() {
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if *bareProxyTo != "" {
		return bareProxy(ctx)
	}
	parts := map[string]func(context.Context, samples) error{
		"rush": rush, "crowd": crowd, "scale": scale, "routers": routers, "clutter": clutter, "recovery": recovery, "sidecar": sidecar,
		"logins": logins, "adapter": adapter, "neighbours": neighbours, "fleet": fleet, "injector": injector, "tokens": tokens, "portal": portal,
		"removal": removal, "block": block, "sockets": sockets, "flood": flood, "loginflood": loginFlood, "tenants": tenants,
		"sleep": sleep, "wake": wake,
	}
	s := samples{}
	for name := range strings.SplitSeq(*only, ",") {
		if parts[name] == nil {
			return fmt.Errorf("-only: there is no part %q", name)
		}
		for range *runs {
			if err := parts[name](ctx, s); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, measure := range slices.Sorted(maps.Keys(s)) {
			if strings.HasPrefix(measure, name+":") {
				s.row(measure)
			}
		}
		fmt.Println()
	}
	s.ratio("time for all / the floor's", "rush: "+timeForAll, "rush: floor "+timeForAll)
	s.ratio("median wait / time for all", "rush: "+medianWait, "rush: "+timeForAll)
	s.ratio("controller CPU / the plain client's", "rush: "+controllerCPU, "rush: "+plainCPU)
	s.ratio("controller CPU / the API server's", "rush: "+controllerCPU, "rush: "+serverCPU)
	s.ratio("plain client's CPU / the API server's", "rush: "+plainCPU, "rush: "+serverCPU)
	s.ratio("CPU for each routing, in one namespace / spread out", "crowd: "+controllerCPU, "rush: "+controllerCPU)
	s.ratio("CPU for each routing, at scale / in a rush", "scale: "+controllerCPU, "rush: "+controllerCPU)
	s.ratio("memory with clutter / without", "clutter: peak MiB with", "clutter: peak MiB without")
	s.ratio("sidecar's throughput / a bare proxy's", throughput, throughput+ofBare)
	s.ratio("sidecar's throughput / oauth2-proxy's", throughput, throughput+ofPeer)
	s.ratio("the same with sleep on", throughput+withSleep, throughput+ofPeer)
	s.ratio("sidecar's CPU for each request / oauth2-proxy's", requestCPU, requestCPU+ofPeer)
	s.ratio("sidecar's memory / oauth2-proxy's", proxyPeak, proxyPeak+ofPeer)
	s.ratio("sidecar's CPU with a token / with a session", credentialCPU+withToken, credentialCPU+withSession)
	return nil
}
