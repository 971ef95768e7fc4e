package test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// patience is the time limit of every wait. It is generous, because machines are slow and a passing test never waits it out.
const patience = 90 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// eventually waits until a condition holds. It polls less often as time passes, so that long waits cost little CPU time.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	delays := wait.Backoff{Duration: 30 * time.Millisecond, Factor: 1.25, Steps: math.MaxInt, Cap: 200 * time.Millisecond}.DelayFunc()
	if delays.Until(ctx, true, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// throughout fails if something stops holding. A slow machine can only make it less strict.
func throughout(t *testing.T, period time.Duration, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, period, true, func(context.Context) (bool, error) { return !holds(), nil }) == nil {
		t.Fatalf("it no longer holds that %s", what)
	}
}

// settings are ConfigMap data. A key with no dot is under cluster.routing.
type settings map[string]string

// noRouter makes Ingresses Ready without one.
var noRouter = settings{"ingress.wait_for_address": "false"}

// world is the fixture of one test: its namespace, config and controller.
type world struct {
	site
	t         *testing.T
	namespace string
	data      map[string]string
	// program is what spawn and command run: the test binary, unless a test chooses another.
	program string

	api              *apiProxy
	controller       *localcluster.Process
	probes, scrapeAt string
}

// prepare makes a world whose controller has yet to be started. It first waits for the test's turn to run.
func prepare(t *testing.T, where func() (site, error), all ...settings) *world {
	t.Helper()
	takeSlot(t)
	w := &world{t: t, site: must(where())(t), data: map[string]string{}, program: os.Args[0]}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	check(t, w.Create(t.Context(), namespace))
	w.namespace = namespace.Name
	w.copyRights()
	if *scope != clusterScope {
		w.bindTenantRole(localcluster.Name)
	}
	w.connect(localcluster.Name, localcluster.Name)

	base := settings{"suffix": localcluster.Suffix}
	if w.router != nil {
		base["http_port"], base["https_port"] = strconv.Itoa(w.router.HTTPPort), strconv.Itoa(w.router.HTTPSPort)
	}
	w.configure(append([]settings{base}, all...)...)
	t.Cleanup(func() {
		if t.Failed() {
			routings, _ := w.Kubectl(context.Background(), "", "get", "wr", "-n", w.namespace, "-o", "yaml")
			t.Logf("routings:\n%.6000s", routings)
		}
		// A router rebuilds its whole configuration at each change, so leftover routes would slow down later tests.
		if w.router != nil {
			_ = w.DeleteAllOf(context.Background(), &routing{}, client.InNamespace(w.namespace))
		}
	})
	return w
}

// copyRights gives this namespace the rights that are installed in the controller's own.
func (w *world) copyRights() {
	for _, object := range []client.Object{&rbacv1.Role{}, &rbacv1.RoleBinding{}} {
		check(w.t, w.Get(w.t.Context(), client.ObjectKey{Namespace: localcluster.Name, Name: localcluster.Name}, object))
		object.SetNamespace(w.namespace)
		object.SetResourceVersion("")
		object.SetUID("")
		// Of these kinds, an update creates what is missing.
		check(w.t, w.Update(w.t.Context(), object))
	}
}

// connect gives the next controller a new proxy, with the rights of a ServiceAccount.
func (w *world) connect(namespace, account string) {
	w.api = newAPIProxy(w.t, must(w.As(w.t.Context(), namespace, account))(w.t), w.namespace)
}

// begin makes a world for a parallel test, with its controller ready.
func begin(t *testing.T, where func() (site, error), all ...settings) *world {
	t.Helper()
	t.Parallel()
	w := prepare(t, where, all...)
	w.start()
	return w
}

func (w *world) configure(all ...settings) {
	w.t.Helper()
	for _, s := range all {
		for key, value := range s {
			if !strings.Contains(key, ".") {
				key = "cluster.routing." + key
			}
			w.data[key] = value
		}
	}
	check(w.t, w.Configure(w.t.Context(), w.namespace, maps.Clone(w.data)))
}

// reconfigure waits until the edit is in force.
func (w *world) reconfigure(s settings) {
	w.t.Helper()
	loads := func() int { return strings.Count(w.controller.Log(), "A new config is in force") }
	before := loads()
	w.configure(s)
	eventually(w.t, "the config is in force", func() bool { return loads() > before })
}

func (w *world) kubeconfig(config *rest.Config) string {
	path := filepath.Join(w.t.TempDir(), "kubeconfig")
	check(w.t, localcluster.WriteKubeconfig(path, config))
	return path
}

func (w *world) spawn(args ...string) *localcluster.Process {
	process := must(localcluster.Run(filepath.Join(w.t.TempDir(), "log"), programEnv, w.program, args...))(w.t)
	w.t.Cleanup(func() {
		process.Kill()
		if log := process.Log(); w.t.Failed() || strings.Contains(log, "Observed a panic") || strings.Contains(log, "DATA RACE") {
			w.t.Errorf("the log of %v:\n%.6000s", args, log)
		}
	})
	return process
}

// launch starts a controller and does not wait for it.
func (w *world) launch(args ...string) {
	w.probes, _ = freeAddress(w.t)
	w.scrapeAt, _ = freeAddress(w.t)
	w.controller = w.spawn(append(args, "--kubeconfig", w.kubeconfig(&rest.Config{Host: "http://" + w.api.address}), "--namespace", w.namespace,
		"--health-probe-bind-address", w.probes, "--metrics-bind-address", w.scrapeAt)...)
}

func (w *world) start(args ...string) {
	w.t.Helper()
	w.launch(args...)
	eventually(w.t, "the controller is ready", w.isReady)
}

func (w *world) restart() {
	w.t.Helper()
	w.controller.Kill()
	w.start()
}

func (w *world) isReady() bool {
	return fetch(http.DefaultClient, "http://"+w.probes+"/readyz").code == http.StatusOK
}

// exit waits for the controller to end, and returns its exit code.
func (w *world) exit() (code int) {
	w.t.Helper()
	eventually(w.t, "the controller exits", func() (exited bool) {
		code, exited = w.controller.Exited()
		return exited
	})
	return code
}

// command runs the program to its end.
func (w *world) command(stdin string, args ...string) (output string, code int) {
	cmd := exec.CommandContext(w.t.Context(), w.program, args...)
	cmd.Env, cmd.Stdin = append(os.Environ(), programEnv...), strings.NewReader(stdin)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (w *world) metricIs(series string, want int) {
	w.t.Helper()
	line := regexp.MustCompile(fmt.Sprintf(`(?m)^workspace_routing_%s %d$`, regexp.QuoteMeta(series), want))
	eventually(w.t, fmt.Sprint(series, " is ", want), func() bool { return line.MatchString(fetch(http.DefaultClient, "http://"+w.scrapeAt+"/metrics").body) })
}

func (w *world) loggedNoError() {
	w.t.Helper()
	if strings.Contains(w.controller.Log(), "level=ERROR") {
		w.t.Fatal("the controller logged an error")
	}
}

// writes drains the calls, and returns the writes among them, sorted.
func (w *world) writes() (writes []string) {
	for _, c := range w.api.drain() {
		if c.isWrite() {
			writes = append(writes, c.String())
		}
	}
	slices.Sort(writes)
	return writes
}

// settle waits until the controller is idle and has written nothing for a second. Being idle shows that the controller has done
// its work, however slow the machine is. The second is for retries on a timer and for Events, which no metric shows.
// It drains the calls, and returns them.
func (w *world) settle() (calls []call) {
	w.t.Helper()
	w.awaitIdle()
	calls = w.api.drain()
	quietSince := time.Now()
	eventually(w.t, "the controller stops writing", func() bool {
		quiet := time.Since(quietSince) >= time.Second && w.scrape().isIdle()
		recent := w.api.drain()
		calls = append(calls, recent...)
		if slices.ContainsFunc(recent, call.isWrite) {
			quiet, quietSince = false, time.Now()
		}
		return quiet
	})
	return calls
}

// metrics has the values of one scrape, by the name and labels of each series.
type metrics map[string]float64

// scrape reads the controller's metrics. They are empty if it does not respond.
func (w *world) scrape() metrics {
	found := metrics{}
	if got := fetch(http.DefaultClient, "http://"+w.scrapeAt+"/metrics"); got.code == http.StatusOK {
		for line := range strings.Lines(got.body) {
			if at := strings.LastIndex(line, " "); line[0] != '#' {
				found[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))(w.t)
			}
		}
	}
	return found
}

// sum adds up the series that start with a prefix.
func (m metrics) sum(prefix string) (sum float64) {
	for series, value := range m {
		if strings.HasPrefix(series, prefix) {
			sum += value
		}
	}
	return sum
}

// passes counts the finished passes over objects of a kind.
func (m metrics) passes(kind *kinds.Kind) float64 {
	return m.sum(`controller_runtime_reconcile_total{controller="` + strings.ToLower(kind.Kind) + `"`)
}

// isIdle reports whether the controller has begun to work, and has finished every request that was added to its queues.
// A retry is added only when it is due.
func (m metrics) isIdle() bool {
	added := m.sum("workqueue_adds_total{")
	return added > 0 && added == m.sum("workqueue_work_duration_seconds_count{")
}

// metricSum adds up the controller's series that start with a prefix.
func (w *world) metricSum(prefix string) float64 { return w.scrape().sum(prefix) }

// awaitIdle waits until the controller has finished the passes for all the changes that it has seen.
// A scrape is not atomic, and a request takes a moment to reach its queue, so two scrapes in a row have to agree.
func (w *world) awaitIdle() {
	w.t.Helper()
	var last metrics
	eventually(w.t, "the controller is idle", func() bool {
		previous := last
		last = w.scrape()
		return previous.isIdle() && last.isIdle() && previous.sum("workqueue_adds_total{") == last.sum("workqueue_adds_total{")
	})
}

// awaitResync waits until a controller that has just started has finished a pass over every object.
func (w *world) awaitResync() {
	w.t.Helper()
	for _, kind := range []*kinds.Kind{kinds.WorkspaceRouting, kinds.DevWorkspaceRouting} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersionKind)
		if err := w.List(w.t.Context(), list, client.InNamespace(w.namespace)); !meta.IsNoMatchError(err) {
			check(w.t, err)
		}
		eventually(w.t, "every "+kind.Kind+" has had a pass", func() bool { return len(list.Items) == 0 || w.scrape().passes(kind) >= float64(len(list.Items)) })
	}
	w.awaitIdle()
}

// staysQuiet restarts the controller, which makes it look at every routing, and expects no write. The exception is a workspace's
// first use, which the controller learns of at a restart, or else within a minute.
func (w *world) staysQuiet() {
	w.t.Helper()
	used := func() int {
		return len(slices.DeleteFunc(w.routings(), func(r routing) bool { return r.Status.LastUsedAt == nil }))
	}
	w.settle()
	usedBefore := used()
	w.restart()
	w.awaitResync()
	var writes []string
	var firstUses int
	eventually(w.t, "the proxy has recorded each write of a first use", func() bool {
		writes = append(writes, w.writes()...)
		firstUses = used() - usedBefore
		return len(writes) >= firstUses
	})
	equal(w.t, "writes after a restart", writes, slices.Repeat([]string{"update workspaceroutings/status"}, firstUses))
}

// response is an HTTP response with its body read, and with the URL that the last redirect led to.
type response struct {
	code      int
	body, url string
	header    http.Header
}

// fetch makes a GET request, with headers as name and value. An error comes back as code 0.
func fetch(c *http.Client, url string, headers ...string) response {
	return send(c, http.MethodGet, url, headers...)
}

func send(c *http.Client, method, url string, headers ...string) response {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return response{body: err.Error()}
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	return do(c, request)
}

func do(c *http.Client, request *http.Request) response {
	got, err := c.Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer got.Body.Close()
	body, _ := io.ReadAll(got.Body)
	return response{got.StatusCode, string(body), got.Request.URL.String(), got.Header}
}
