//go:build upgrade

package test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// scenario sets something up with a release's programs, calls installToday, and checks what has become of it.
type scenario func(*upgrade)

// TestUpgradeInPlace gives each release one cluster of each kind, which its scenarios share.
func TestUpgradeInPlace(t *testing.T) {
	t.Parallel()
	newSuffix := settings{"suffix": localcluster.OtherSuffix}
	// Each CRD costs an API server CPU time, so the clusters have only those of the Gateway API that the controller reads.
	folder := must(localcluster.ModuleFile(t.Context(), "sigs.k8s.io/gateway-api", "config/crd/standard"))(t)
	var gatewayCRDs []string
	for _, resource := range []string{"gatewayclasses", "gateways", "httproutes"} {
		gatewayCRDs = append(gatewayCRDs, filepath.Join(folder, "gateway.networking.k8s.io_"+resource+".yaml"))
	}
	forEachRelease(t, func(t *testing.T, r release) {
		t.Run("Kubernetes", func(t *testing.T) {
			t.Parallel()
			scenarios := map[string]scenario{
				"ingress":            upgradeRoutings("ingress", newSuffix),
				"ingress to gateway": upgradeRoutings("ingress", settings{"platform": "gateway"}),
				"image alone":        upgradeImageAlone,
				"metrics":            upgradeMetrics,
				"sidecar":            upgradeAroundSidecar,
				"cookies":            upgradeCookies,
				"block":              upgradeBlock,
				"DevWorkspace":       upgradeDevWorkspace,
			}
			if !r.isFirst {
				scenarios["shares"] = upgradeShares
				scenarios["path link"] = upgradePathLink
				scenarios["terminal"] = upgradeTerminal
				scenarios["injector"] = upgradeInjector
				scenarios["login metrics"] = upgradeLoginMetrics
				scenarios["wrapped class"] = upgradeWrappedClass
			}
			crds := append([]string{*devWorkspaceCRD, "testdata/devworkspaces.yaml"}, gatewayCRDs...)
			runScenarios(t, r, localcluster.Options{CRDs: crds}, scenarios)
		})
		t.Run("OpenShift", func(t *testing.T) {
			t.Parallel()
			runScenarios(t, r, localcluster.Options{OpenShift: true, CRDs: gatewayCRDs}, map[string]scenario{
				"route":   upgradeRoutings("route", newSuffix),
				"ingress": upgradeRoutings("ingress", newSuffix),
				"gateway": upgradeRoutings("gateway", newSuffix),
			})
		})
	})
}

// upgrade is one scenario's view of a cluster that has a release's CRDs and rights.
type upgrade struct {
	release
	t         *testing.T
	site      site
	openShift bool
	// applyToday applies today's install file, once every scenario on the cluster has either called it or ended.
	applyToday func() error
}

// runScenarios starts a cluster with the release installed. Unless the cluster is OpenShift, Traefik serves its Ingresses.
func runScenarios(t *testing.T, r release, options localcluster.Options, scenarios map[string]scenario) {
	options.Source = r.path(t, ".")
	s := must(ownCluster(t, !options.OpenShift, options)())(t)

	var onRelease, running sync.WaitGroup
	onRelease.Add(len(scenarios))
	install := sync.OnceValue(func() error {
		onRelease.Wait()
		return s.Install(t.Context(), string(today))
	})
	// The scenarios wait for one another, so all of them have to run at once, whatever the -parallel flag says.
	startFirst(t)
	for name, run := range scenarios {
		running.Go(func() {
			leaveRelease := sync.OnceFunc(onRelease.Done)
			defer leaveRelease()
			t.Run(name, func(t *testing.T) {
				run(&upgrade{release: r, t: t, site: s, openShift: options.OpenShift, applyToday: func() error {
					leaveRelease()
					return install()
				}})
			})
		})
	}
	running.Wait()
}

// begin makes a world with the release's controller ready.
func (u *upgrade) begin(all ...settings) *world {
	u.t.Helper()
	w := prepare(u.t, func() (site, error) { return u.site, nil }, all...)
	w.program = u.program(u.t)
	w.start()
	return w
}

// installToday applies today's install file over the release's, and replaces a world's controller.
// It returns when that controller has made a pass over every routing and has come to rest.
func (u *upgrade) installToday(w *world) {
	t := u.t
	t.Helper()
	w.settle()
	check(t, u.applyToday())
	w.copyRights()
	w.controller.Stop()
	// Every pass writes the message anew and none reads it, so its loss proves a pass and changes nothing.
	const unseen = "not seen since the upgrade"
	routings := w.routings()
	for _, r := range routings {
		w.patchStatus(&r, "{message: "+unseen+"}")
	}
	w.writes()
	w.program = today.program(t)
	w.start()
	for _, r := range routings {
		w.until(r.Name, "has had a pass", func(r *routing) bool { return r.Status.Message != unseen })
	}
	w.awaitResync()
	// The first release's children lack fields that were added since, and so each is written once.
	if !u.isFirst {
		// Putting a message back takes a write to the status and, for a Failed routing, an Event.
		// The generic profile has gained annotations for uploads and large headers, so each of its Ingresses may be patched once.
		var patches int
		if strings.Contains(w.controller.Log(), "router=generic") {
			patches = len(w.children(kinds.Ingress, ""))
		}
		// The routing of a DevWorkspace is updated once, to gain that DevWorkspace as a second owner. The adapter may also
		// copy the message above, and then the one that is put back, to the DevWorkspaceRouting.
		allowed := map[string]int{}
		for _, r := range routings {
			if len(r.OwnerReferences) == 1 && r.Annotations[dwr.AnnotationName] != "" {
				w.until(r.Name, "has a second owner", func(r *routing) bool { return len(r.OwnerReferences) == 2 })
				allowed["update workspaceroutings"]++
				allowed["update devworkspaceroutings/status"] += 2
			}
		}
		// A policy with only tunnels has no origin that implies the router's port, so it gains that port unless it is 443.
		for _, secret := range w.children(kinds.Secret, "") {
			if strings.Contains(string(secret.(*corev1.Secret).Data[access.PolicyFile]), `"httpsPort"`) {
				allowed["patch secrets"]++
			}
		}
		// The update of a routing can lose a race against the write of the message, which stores nothing, and is then sent again.
		var writes []string
		for _, c := range w.api.drain() {
			if c.isWrite() && (c.String() != "update workspaceroutings" || c.code != http.StatusConflict) {
				writes = append(writes, c.String())
			}
		}
		needless := slices.DeleteFunc(writes, func(write string) bool {
			if write == "patch ingresses" && patches > 0 {
				patches--
				return true
			}
			if allowed[write] > 0 {
				allowed[write]--
				return true
			}
			return strings.HasSuffix(write, " workspaceroutings/status") || strings.HasSuffix(write, " events")
		})
		if len(needless) > 0 {
			t.Errorf("the upgrade made needless writes: %q", needless)
		}
	}
	w.settle()
}

// releasedLogins is a world whose login service and sidecars are a release's programs, until they are upgraded.
type releasedLogins struct {
	*logins
	sidecars []*sidecarProcess
	// metricsAddress is where the first replica of the login service serves metrics. The first release's has none.
	metricsAddress string
}

type sidecarProcess struct {
	*localcluster.Process
	address, directory string
}

func (u *upgrade) beginLogins(all ...settings) *releasedLogins {
	t := u.t
	w := u.begin(append([]settings{loginSettings("ingress")}, all...)...)
	l := &releasedLogins{logins: addLogins(w, u.path(t, "."))}
	l.startSidecar = func(directory string) int {
		address, port := freeAddress(t)
		s := &sidecarProcess{address: address, directory: directory}
		s.start(t, u.tree)
		l.sidecars = append(l.sidecars, s)
		return port
	}
	if !u.isFirst {
		l.metricsAddress, _ = freeAddress(t)
		l.flags = func(replica int) []string {
			return []string{"--namespace", l.namespace, "--metrics-bind-address", []string{l.metricsAddress, "0"}[replica]}
		}
		l.stopLoginService()
		l.startReplicas(u.path(t, "."))
	}
	return l
}

func (s *sidecarProcess) start(t *testing.T, from tree) {
	process := must(localcluster.Run(filepath.Join(t.TempDir(), "log"), nil, from.sidecar(t), "--listen", s.address, "--directory", s.directory))(t)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Logf("the log of the sidecar from %s:\n%s", from, process.Log())
		}
	})
	s.Process = process
	eventually(t, "the sidecar listens", func() bool { return fetch(http.DefaultClient, "http://"+s.address).code != 0 })
}

func (l *releasedLogins) stopLoginService() {
	for _, replica := range l.replicas {
		replica.Kill()
	}
}

// upgradeLogins replaces the controller and the login service. The sidecars run on.
func (u *upgrade) upgradeLogins(l *releasedLogins) {
	u.t.Helper()
	u.installToday(l.world)
	l.stopLoginService()
	l.startReplicas(string(today))
}

// upgradeSidecars replaces each sidecar with today's, as the next start of its workspace does.
func (l *releasedLogins) upgradeSidecars() {
	for _, s := range l.sidecars {
		s.Kill()
		s.start(l.t, today)
	}
}

// userAt returns the user whom the app saw. It fails the test if the response is not the app's.
func userAt(t *testing.T, got response) string {
	t.Helper()
	return appSaw(t, got).Header.Get("X-Forwarded-User")
}
