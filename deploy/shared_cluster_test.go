package deploy_test

import (
	"os"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	// The clusters' programs, kubectl and Helm inherit GOGC, and so spend memory to save CPU time.
	os.Setenv("GOGC", "300")
	m.Run()
}

// sharedCluster is a cluster that tests use one after another, since the chart looks at objects of the whole cluster.
// The first test starts it, and the last one stops it.
type sharedCluster struct {
	options localcluster.Options

	// turn is held by the test that is using the cluster.
	turn    sync.Mutex
	users   int
	cluster *localcluster.Cluster
	traefik *localcluster.Router
}

var (
	withTraefik = &sharedCluster{options: localcluster.Options{GatewayAPI: true, CRDs: []string{"testdata/operator-crds.yaml"}, NoFsync: true}}
	openShift   = &sharedCluster{options: localcluster.Options{OpenShift: true, NoFsync: true}}
	// Each test on this cluster starts by removing our roles. Undeploy waits for the garbage collector.
	forRoles = &sharedCluster{options: localcluster.Options{OpenShift: true, Controllers: true, NoFsync: true}}
)

// use makes a top-level test parallel, and gives it the cluster until it ends. A cluster with Gateway API has a router.
func (s *sharedCluster) use(t *testing.T) (*localcluster.Cluster, *localcluster.Router) {
	t.Helper()
	// Every test gets this far before the first one goes on.
	s.users++
	t.Parallel()
	s.turn.Lock()
	t.Cleanup(func() {
		defer s.turn.Unlock()
		if s.users--; s.users == 0 && s.cluster != nil {
			stop(t, s.cluster)
			s.cluster = nil
		}
	})
	if s.cluster == nil {
		cluster, err := localcluster.Start(t.Context(), s.options)
		if err != nil {
			t.Fatal(err)
		}
		if s.options.GatewayAPI {
			if s.traefik, err = cluster.StartTraefik(t.Context(), true); err != nil {
				stop(t, cluster)
				t.Fatal(err)
			}
		}
		s.cluster = cluster
	}
	return s.cluster, s.traefik
}

// ownCluster starts a cluster for one test.
func ownCluster(t *testing.T, options localcluster.Options) *localcluster.Cluster {
	t.Helper()
	options.NoFsync = true
	cluster, err := localcluster.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, cluster) })
	return cluster
}

func stop(t *testing.T, cluster *localcluster.Cluster) {
	if err := cluster.Stop(); err != nil {
		t.Error(err)
	}
}

// deleteAll removes the objects of some kinds from every namespace, so that the next test does not find them.
func deleteAll(t *testing.T, cluster *localcluster.Cluster, kinds string) {
	t.Helper()
	kubectl(t, cluster, "delete", kinds, "--all", "--all-namespaces")
}
