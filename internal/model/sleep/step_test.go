package sleep

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

// cluster plays the API server and the rest of a pass. Its workloads are called a, b and so on.
type cluster struct {
	Facts
	// refused is the name of the workload whose changes are refused, and contested that of one whose changes lose a race.
	refused, contested string
	losesStatus        bool
	requests           []*v1alpha1.WorkspaceRequest
	events             []string
	patches            int
}

func newCluster(t *testing.T, kind *workload.Kind, replicas ...int32) *cluster {
	c := &cluster{Facts: Facts{Routing: newRouting(t), Config: defaultConfig(), Rule: Rule{After: time.Hour}, Now: start}}
	for i, n := range replicas {
		c.Workloads = append(c.Workloads, workload.Workload{Kind: kind, Name: string(rune('a' + i)), Summary: workload.Summary{Replicas: n}})
	}
	c.pass()
	return c
}

func (c *cluster) named(name string) *workload.Workload { return &c.Workloads[name[0]-'a'] }

func (c *cluster) pass() {
	if c.Request = nil; len(c.requests) > 0 {
		c.Request = c.requests[0]
	}
	step, result := Next(c.Facts), Result{}
	for _, change := range step.Changes {
		c.patches++
		if change.Workload.Name == c.refused {
			result.Failure = "no"
		}
		if change.Workload.Name == c.refused || change.Workload.Name == c.contested {
			break
		}
		c.named(change.Workload.Name).Replicas, result.Done = change.Replicas, result.Done+1
	}
	if step.Finish(result); c.losesStatus {
		return
	}
	c.Routing.Status.Sleep = step.Status
	for _, event := range step.Events {
		c.events = append(c.events, event.Reason)
	}
	if last := step.Status.LastRequest; c.Request != nil && last != nil && last.UID == c.Request.UID {
		c.requests = c.requests[1:]
	}
	if step.IsStopped() {
		c.Idle = Idleness{}
	}
}

// run makes each change of a script, and then passes until all is settled. A change that ends in ! gets one pass, and one that ends in ? none.
func (c *cluster) run(script string) {
	for i, word := range strings.Fields(script) {
		verb, argument, _ := strings.Cut(strings.TrimRight(word, "!?"), "=")
		number, _ := strconv.Atoi(argument)
		switch verb {
		case "Start", "Wake", "Stop", "KeepAwake":
			c.requests = append(c.requests, &v1alpha1.WorkspaceRequest{
				ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(len(script), i)), CreationTimestamp: metav1.NewTime(c.Now)},
				Spec:       v1alpha1.WorkspaceRequestSpec{Action: v1alpha1.RequestAction(verb), User: "ana", HoldSeconds: int32(number)},
			})
		case "idle", "due", "used":
			c.Idle = Idleness{IsDue: verb != "used", IsIdle: verb == "idle"}
		case "spec":
			c.Routing.Spec.Stopped = argument == "true"
		case "minutes":
			c.Now = c.Now.Add(time.Duration(number) * time.Minute)
		case "refused":
			c.refused = argument
		case "contested":
			c.contested = argument
		case "losesStatus":
			c.losesStatus = argument == "true"
		case "rights":
			c.Refusal = map[string]string{"lost": "no rights"}[argument]
		default:
			c.named(verb).Replicas = int32(number)
		}
		passes := map[byte]int{'!': 1, '?': -1}[word[len(word)-1]]
		if passes == 0 {
			passes = 4
		}
		for range passes {
			c.pass()
		}
	}
}

func (c *cluster) replicas() (all []int32) {
	for _, w := range c.Workloads {
		all = append(all, w.Replicas)
	}
	return all
}

func (c *cluster) String() string {
	s, parts := c.Routing.Status.Sleep, []string{fmt.Sprint(c.replicas())}
	if s.Stop != nil {
		parts = append(parts, s.Stop.Reason+map[bool]string{true: " pending"}[s.Stop.Pending])
	}
	for _, hold := range s.Holds {
		parts = append(parts, "held "+hold.Until.Sub(c.Now).String())
	}
	if s.BackOff != nil && s.BackOff.Until.After(c.Now) {
		parts = append(parts, "waits "+s.BackOff.Until.Sub(c.Now).String())
	}
	if s.LastRequest != nil && s.LastRequest.Error != "" {
		parts = append(parts, fmt.Sprintf("%.30s", s.LastRequest.Error))
	}
	return strings.TrimSpace(strings.Join(parts, ", ") + "; " + strings.Join(c.events, " "))
}

// Each row starts with two workloads, which have 2 replicas and 1.
func TestSteps(t *testing.T) {
	for _, tc := range []struct{ name, script, want string }{
		{"the first pass of a sleep changes no workload", "idle!", "[2 1], Idle pending;"},
		{"a sleep", "idle", "[0 0], Idle; Slept"},
		{"a use between the two passes", "idle! used", "[2 1];"},
		{"answers that have grown old", "idle! due", "[2 1], Idle pending;"},
		{"a wake", "idle Wake", "[2 1]; Slept Woken"},
		{"a wake of a running workspace", "Wake", "[2 1];"},
		{"a wake between the two passes", "idle! used? Wake", "[2 1]; Woken"},
		{"a workload that was at zero stays there", "b=0 idle Start", "[2 0]; Slept Started"},
		{"an autoscaler changes the replicas between the two passes", "idle! a=5 Start", "[5 1]; Slept Started"},
		{"a stop", "Stop", "[0 0], StoppedByUser; Stopped"},
		{"no wake after a stop", "Stop Wake", "[0 0], StoppedByUser, it was not stopped for being i; Stopped"},
		{"a stop of a sleeping workspace", "idle Stop Wake", "[0 0], StoppedByUser, it was not stopped for being i; Slept"},
		{"a stop that has waited through an outage", "Stop? minutes=3", "[2 1], the request to stop it is more;"},
		{"scaled to zero", "a=0? b=0 Wake", "[0 0], ScaledToZero, it was not stopped for being i; Stopped"},
		{"a start after that", "a=0 b=0 Start", "[2 1]; Stopped Started"},
		{"scaled up after that", "a=0 b=0 a=1", "[1 0]; Stopped Started"},
		{"spec.stopped", "spec=true", "[0 0], Stopped; Stopped"},
		{"a start against the spec", "spec=true Start", "[0 0], Stopped, its WorkspaceRouting has spec.; Stopped"},
		{"a wake against the spec", "idle spec=true Wake", "[0 0], Stopped, its WorkspaceRouting has spec.; Slept"},
		{"the end of spec.stopped", "idle spec=true spec=false", "[2 1]; Slept Started"},
		{"a tool scales the workloads along with the spec", "spec=true? a=0? b=0 spec=false? a=3? b=3", "[3 3]; Stopped Started"},
		{"Git undoes a sleep", "idle a=2 idle", "[2 1], waits 2h0m0s; Slept StopUndone"},
		{"and the next", "idle a=2 idle minutes=120 a=2", "[2 1], waits 4h0m0s; Slept StopUndone Slept StopUndone"},
		{"a start much later undoes nothing", "idle minutes=16 a=2", "[2 1]; Slept Started"},
		{"a stop that lasts ends the doubling", "idle a=2 idle minutes=120 minutes=16 a=2 idle a=2", "[2 1], waits 2h0m0s; Slept StopUndone Slept Started Slept StopUndone"},
		{"a person can stop it during a back-off", "idle a=2 Stop", "[0 0], StoppedByUser; Slept StopUndone Stopped"},
		{"Git undoes spec.stopped", "spec=true minutes=60 a=2", "[2 0], Stopped pending, waits 1m0s; Stopped StopUndone"},
		{"which is tried again later", "spec=true a=2 minutes=1 a=2", "[2 0], Stopped pending, waits 2m0s; Stopped StopUndone Stopped StopUndone"},
		{"a refused sleep", "refused=a idle", "[2 1], waits 2h0m0s; StopFailed"},
		{"a refused stop", "refused=a Stop", "[2 1], waits 2h0m0s, the cluster refused to stop De; StopFailed"},
		{"a stop that is half done is completed", "contested=b idle contested=", "[0 0], Idle; Slept"},
		{"unless it is in use again", "contested=b idle used", "[2 1];"},
		{"a sleep that is half refused is taken back", "refused=b idle used refused= KeepAwake=86400 minutes=200", "[2 1], held 20h40m0s; StopFailed"},
		{"so is a stop", "refused=b Stop", "[2 1], waits 2h0m0s, the cluster refused to stop De; StopFailed"},
		{"but not that of the spec", "refused=b spec=true", "[0 1], Stopped pending, waits 1m0s; StopFailed"},
		{"a start of a running workspace", "b=0 Start", "[2 0];"},
		{"a refused wake", "idle refused=a Wake", "[0 0], Idle, the cluster refused to start D; Slept StartFailed"},
		{"a refused start for the spec", "spec=true refused=a spec=false", "[0 0], ScaledToZero, the cluster refused to start D; Stopped StartFailed"},
		{"half a start", "idle refused=b Wake", "[2 0], the cluster refused to start D; Slept StartFailed"},
		{"the next wake starts all", "idle refused=b Wake refused= idle Wake", "[2 1]; Slept StartFailed Slept Woken"},
		{"a start that loses a race", "idle contested=b Wake contested=", "[2 1]; Slept Woken"},
		{"no stop without a stored status", "losesStatus=true idle Stop spec=true", "[2 1];"},
		{"the status is lost after the stop", "idle! losesStatus=true losesStatus=false", "[0 0], Idle; Slept"},
		{"the status is lost after the start", "idle losesStatus=true Wake losesStatus=false", "[2 1]; Slept Woken"},
		{"no rights", "rights=lost idle spec=true Stop", "[2 1], no rights;"},
		{"a start by something else then", "idle rights=lost a=2", "[2 0]; Slept"},
		{"a hold", "KeepAwake=600", "[2 1], held 10m0s;"},
		{"a hold replaces the last", "KeepAwake=600 KeepAwake=60", "[2 1], held 1m0s;"},
		{"the end of a hold", "KeepAwake=600 KeepAwake=0", "[2 1];"},
		{"a hold between the two passes", "idle! KeepAwake=60! used", "[2 1], held 1m0s;"},
		{"a hold past the cap", "KeepAwake=86401", "[2 1], a hold may last 24h0m0s, which;"},
		{"a stop ends a hold", "KeepAwake=600 Stop", "[0 0], StoppedByUser; Stopped"},
	} {
		c := newCluster(t, workload.Deployment, 2, 1)
		if c.run(tc.script); c.String() != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.name, c, tc.want)
		}
	}
}

func TestOtherStartingPoints(t *testing.T) {
	for _, tc := range []struct {
		name         string
		kind         *workload.Kind
		replicas     int32
		script, want string
	}{
		{"labelled while at zero", workload.Deployment, 0, "", "[0], ScaledToZero;"},
		{"and then started", workload.Deployment, 0, "Start", "[1]; Started"},
		{"a DevWorkspace's routing mirrors its sleep", workload.DevWorkspace, 1, "idle spec=true Wake", "[1]; Slept Woken"},
		{"and does not stop it", workload.DevWorkspace, 1, "spec=true", "[1];"},
		{"the operator stops one that fails to wake", workload.DevWorkspace, 1, "idle Wake a=0 Wake", "[0], ScaledToZero, it was not stopped for being i; Slept Woken Stopped"},
	} {
		c := newCluster(t, tc.kind, tc.replicas)
		if c.run(tc.script); c.String() != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.name, c, tc.want)
		}
	}
}

func TestEveryScriptSettlesAndLosesNoReplicas(t *testing.T) {
	words := strings.Fields("Start Wake Stop KeepAwake=60 idle used spec=true spec=false minutes=1 minutes=200 contested=a contested=b contested= losesStatus=true losesStatus=false refused=a refused=")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var script []string
		for range 10 {
			script = append(script, words[random.IntN(len(words))]+[]string{"", "!", "?"}[random.IntN(3)])
		}
		c := newCluster(t, workload.Deployment, 2, 3)
		c.run(strings.Join(script, " ") + " losesStatus=false? contested=? used used used used used used")
		settled, patches := c.String(), c.patches
		if c.run("used"); c.String() != settled || c.patches != patches || len(c.requests) > 0 {
			t.Fatalf("%v does not settle: %s, then %s", script, settled, c)
		}
		if c.run("refused=? spec=false Start"); !slices.Equal(c.replicas(), []int32{2, 3}) {
			t.Fatalf("%v and a start give %s", script, c)
		}
	}
}
