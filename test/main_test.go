// Package test runs the program as a process against real API servers.
//
// Tests share a few clusters. Each has a namespace and a controller of its own, which sees the
// cluster through a proxy that narrows it to that namespace, records its requests and injects faults.
package test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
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

var devWorkspaceCRD = flag.String("devworkspace.crd", "testdata/devworkspaceroutings.yaml", "the CRD to test the adapter against")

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

type site struct {
	*localcluster.Cluster
	router *localcluster.Router
}

var (
	// kubernetes has no router and no optional CRDs. Tests play the router's part, as on openShift.
	kubernetes = shared(false, func() localcluster.Options { return localcluster.Options{Controllers: true} })
	openShift  = shared(false, func() localcluster.Options {
		return localcluster.Options{OpenShift: true, Controllers: true, CRDs: []string{*devWorkspaceCRD, "testdata/devworkspaces.yaml"}}
	})
	withTraefik = shared(true, func() localcluster.Options { return localcluster.Options{GatewayAPI: true, Controllers: true} })

	started sync.Map
)

func shared(traefik bool, options func() localcluster.Options) func() (site, error) {
	return sync.OnceValues(func() (s site, err error) {
		if s.Cluster, err = localcluster.Start(context.Background(), options()); err != nil {
			return s, err
		}
		started.Store(s.Cluster, true)
		if traefik {
			s.router, err = s.StartTraefik(context.Background(), true)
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
	code := m.Run()
	var err error
	for running := range started.Range {
		err = errors.Join(err, running.(*localcluster.Cluster).Stop())
	}
	if err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}
