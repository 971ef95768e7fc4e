package doctor

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

func sleepingRouting(t *testing.T, spec, status string) *v1alpha1.WorkspaceRouting {
	t.Helper()
	var routing v1alpha1.WorkspaceRouting
	if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: ana, name: shop}, spec: {podSelector: {app: shop}, "+spec+"}, status: {"+status+"}}"), &routing); err != nil {
		t.Fatal(err)
	}
	return &routing
}

// reportHas compares the printed findings, with single spaces, to the wanted parts. With no parts, nothing may be printed.
func reportHas(t *testing.T, name string, findings []finding, parts ...string) {
	t.Helper()
	var out strings.Builder
	(&Doctor{Out: &out}).report("sleep", findings...)
	got := strings.Join(strings.Fields(out.String()), " ")
	if len(parts) == 0 && got != "" {
		t.Errorf("%s: got %q, want nothing", name, got)
	}
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s: %q is missing from %q", name, part, got)
		}
	}
}

func TestWhatDoctorSaysOfSleep(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	const (
		eleven, one = `"2030-01-01T11:00:00Z"`, `"2030-01-01T13:00:00Z"`
		start       = "workspace-routing start ana/shop"
	)
	sleep := func(fields string) string {
		return "sleep: {workloads: [{kind: Deployment, name: web, replicas: 1}], after: 2h, " + fields + "}, "
	}
	maySleep := func(status, reason string) string {
		return `conditions: [{type: MaySleep, status: "` + status + `", reason: ` + reason + ", message: the cause, lastTransitionTime: " + eleven + "}], "
	}
	for _, tc := range []struct {
		name, status string
		want         []string
	}{
		{"no workload", "", nil},
		{"in use", sleep("") + maySleep("True", "SleepsWhenIdle") + "lastUsedAt: " + eleven + ", lastUsedBy: {kind: Tunnel, user: bo}",
			[]string{"ok sleep It sleeps after 2 hours", "13:00", "Deployment web", "by bo, through a tunnel"}},
		{"held", sleep("holds: [{user: bo, until: "+one+"}, {until: "+one+"}]") + maySleep("True", "SleepsWhenIdle"), []string{"as bo has asked", "A program in the workspace"}},
		{"a volume", sleep("") + maySleep("True", "SleepErasesData"), []string{"WARNING sleep The cause"}},
		{"never", sleep("") + maySleep("False", "Never"), []string{"ok sleep It does not go to sleep"}},
		{"unseen use", sleep("") + maySleep("False", "UseNotVisible"), []string{"WARNING sleep It does not go to sleep", "the cause"}},
		{"a back-off", sleep("backOff: {count: 1, until: " + one + ", message: Git has undone it}"), []string{"WARNING sleep The next stop is postponed until 2030-01-01 13:00 UTC. Git has undone it"}},
		{"asleep", sleep("stop: {reason: Idle, at: " + eleven + "}"), []string{"ok sleep It went to sleep at 2030-01-01 11:00", start}},
		{"stopped", sleep("stop: {reason: StoppedByUser, user: bo, at: " + eleven + "}"), []string{"BROKEN sleep It was stopped by bo", start}},
		{"scaled", sleep("stop: {reason: ScaledToZero, at: " + eleven + "}"), []string{"BROKEN sleep", "another tool", start}},
		{"a stop that hangs", sleep("stop: {reason: Idle, pending: true, at: " + eleven + "}"), []string{"WARNING sleep", "should have finished"}},
		{"a failed start", sleep("stop: {reason: Idle, at: " + eleven + "}, lastRequest: {uid: a, action: Wake, at: " + eleven + ", error: a webhook refuses it}"),
			[]string{"BROKEN sleep The start", "a webhook refuses it", start}},
	} {
		routing := sleepingRouting(t, "", tc.status)
		reportHas(t, tc.name, append(diagnoseSleep(routing, now), diagnoseStop(routing, now)), tc.want...)
	}
}

func TestMistakesInAWorkloadsLabel(t *testing.T) {
	const seen = "sleep: {workloads: [{kind: Deployment, name: web, replicas: 1}]}"
	with := func(routing string) labels.Set { return labels.Set{v1alpha1.LabelSleepsWith: routing} }
	ours, fix := labels.Set{"app": "shop"}, "kubectl -n ana label --overwrite deployment web workspacerouting.io/sleeps-with=shop"
	for _, tc := range []struct {
		name, spec, status string
		own, pods          labels.Set
		want               []string
	}{
		{"right", "", seen, with("shop"), ours, nil},
		{"on both", "", seen, with("shop"), with("shop"), nil},
		{"not meant to sleep", "", "", nil, ours, nil},
		{"never", "sleepAfter: never", "", nil, ours, nil},
		{"another workspace's", "sleepAfter: 1h", "", with("typo"), labels.Set{"app": "other"}, nil},
		{"shared with another routing", "", "", with("other"), ours, nil},
		{"no rights", "", "", with("shop"), ours, []string{"WARNING", "sleep.enabled", "sleep.kinds"}},
		{"on the template", "", "", nil, with("shop"), []string{"pod template", fix}},
		{"a typo", "", "", with("shpo"), ours, []string{`"shpo"`, fix}},
		{"forgotten", "sleepAfter: 1h", "", nil, ours, []string{"lacks the label", fix}},
	} {
		w := workspace{routing: sleepingRouting(t, tc.spec, tc.status), routings: make([]v1alpha1.WorkspaceRouting, 2)}
		w.routings[0].Name, w.routings[1].Name = "shop", "other"
		reportHas(t, tc.name, []finding{w.diagnoseWorkload(workloadLabels{"Deployment", "web", tc.own, tc.pods})}, tc.want...)
	}
}
