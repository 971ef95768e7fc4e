// Package test runs the program as a process against real API servers.
//
// Tests share a few clusters. Each has a namespace and a controller of its own, which sees the
// cluster through a proxy that narrows it to that namespace, records its requests and injects faults.
//
// Every test is parallel: it calls begin, or t.Parallel and then prepare. A test with subtests calls t.Parallel itself as well,
// or else it runs alone before all the others.
package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/workspace-routing/workspace-routing/app"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/cluster"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

// asProgram makes the test binary act as the program.
const asProgram = "WORKSPACE_ROUTING_AS_PROGRAM"

// programEnv is added to the environment of the program under test, which has to pace its garbage collector as it does when shipped.
var programEnv = []string{asProgram + "=1", "GOGC="}

var devWorkspaceCRD = flag.String("devworkspace.crd", "testdata/devworkspaceroutings.yaml", "the CRD to test the adapter against")

var scope = flag.String("scope", clusterScope, "the chart's rbac.scope, with whose rights the controller runs")

var solvers = []solver.Solver{basic.New(), cluster.New(), cluster.NewTLS(), oauth.New(), oidc.New(), fragile{}, zoned{}}

// fragile is class basic, until an endpoint is named "panic". One named "http" gives its name to its port.
type fragile struct{}

func (fragile) Class() config.Class { return config.Class{Name: "fragile"} }

func (fragile) Solve(in *solver.Input) (*solver.Plan, error) {
	plan := &solver.Plan{}
	for _, e := range in.Endpoints {
		port := solver.DirectPort(e.Endpoint)
		switch e.Name {
		case "panic":
			panic("a bug in the solver")
		case "http":
			port.Name = e.Name
		}
		plan.Serve(in, e, port)
	}
	return plan, nil
}

// site is a running cluster, with its router if it has one.
type site struct {
	*localcluster.Cluster
	router *localcluster.Router
}

// The shared clusters. Each is started by the first test that needs it. openShift lacks the rights for sleep.
var (
	// kubernetes has no router and no optional CRDs. Tests play the router's part, as on openShift.
	kubernetes = shared(false, func() localcluster.Options { return localcluster.Options{Controllers: true, Sleep: true} })
	openShift  = shared(false, func() localcluster.Options {
		return localcluster.Options{OpenShift: true, Controllers: true, CRDs: []string{*devWorkspaceCRD, "testdata/devworkspaces.yaml"}}
	})
	withTraefik = shared(true, func() localcluster.Options {
		return localcluster.Options{GatewayAPI: true, Controllers: true, Sleep: true}
	})

	// started has the shared clusters that TestMain has to stop.
	started sync.Map
)

// shared returns a cluster that starts when it is first used, and runs until all tests have ended.
func shared(traefik bool, options func() localcluster.Options) func() (site, error) {
	return startOnce(traefik, options, func(c *localcluster.Cluster) { started.Store(c, true) })
}

// ownCluster returns a cluster that starts when it is first used, and runs until the test has ended. A start costs seconds of
// CPU time, so it is only for a test that stops the API server or changes the whole cluster.
func ownCluster(t *testing.T, traefik bool, options localcluster.Options) func() (site, error) {
	return startOnce(traefik, func() localcluster.Options { return options }, func(c *localcluster.Cluster) {
		t.Cleanup(func() { check(t, c.Stop()) })
	})
}

func startOnce(traefik bool, options func() localcluster.Options, stopLater func(*localcluster.Cluster)) func() (site, error) {
	return sync.OnceValues(func() (s site, err error) {
		chosen := options()
		hasSleep := chosen.Sleep
		// With another scope, the chart's roles include the rights for sleep.
		chosen.NoFsync, chosen.Sleep = true, hasSleep && *scope == clusterScope
		if s.Cluster, err = localcluster.Start(context.Background(), chosen); err != nil {
			return s, err
		}
		stopLater(s.Cluster)
		if *scope != clusterScope {
			if err := s.applyChartRights(localcluster.Name, "rbac.scope="+*scope, "rbac.gatewayAPI=true", "injector.enabled=true", fmt.Sprint("sleep.enabled=", hasSleep)); err != nil {
				return s, err
			}
		}
		if traefik {
			s.router, err = s.StartTraefik(context.Background(), chosen.GatewayAPI)
		}
		return s, err
	})
}

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		app.Main(solvers...)
		return
	}
	ctrllog.SetLogger(logr.Discard())
	// The clusters' programs inherit GOGC, and so spend memory to save CPU time. The program under test does not: see programEnv.
	if err := errors.Join(takeOverParallelLimit(), os.Setenv("GOGC", "300")); err != nil {
		log.Fatal(err)
	}
	debug.SetGCPercent(300)
	code := m.Run()
	var stopping errgroup.Group
	for cluster := range started.Range {
		stopping.Go(cluster.(*localcluster.Cluster).Stop)
	}
	if err := stopping.Wait(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}
