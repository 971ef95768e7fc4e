package devworkspace

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

const (
	bySource           = "{kind: DevWorkspaceRouting, name: routing-w1, uid: source, controller: true}"
	byEarlierSource    = "{kind: DevWorkspaceRouting, name: routing-w1, uid: earlier-source, controller: true}"
	byWorkspace        = "{kind: DevWorkspace, name: shop, uid: workspace}"
	byEarlierWorkspace = "{kind: DevWorkspace, name: shop, uid: earlier-workspace}"
	byStranger         = "{kind: Deployment, name: routing-w1, uid: stranger, controller: true}"
)

func routingOwnedBy(t *testing.T, owners ...string) *v1alpha1.WorkspaceRouting {
	return parse[v1alpha1.WorkspaceRouting](t, "{metadata: {name: routing-w1, labels: {"+v1alpha1.LabelWorkspaceID+": w1}, annotations: {"+
		dwr.AnnotationName+": shop}, ownerReferences: ["+strings.Join(owners, ", ")+"]}, spec: {workspaceId: w1}}")
}

// sources returns a source that a DevWorkspace controls, and the same as a restore creates it.
func sources(t *testing.T) (controlled, restored *dwr.DevWorkspaceRouting) {
	controlled = parse[dwr.DevWorkspaceRouting](t, "{metadata: {name: routing-w1, uid: source, "+
		"ownerReferences: [{kind: DevWorkspace, name: shop, uid: workspace, controller: true}]}, spec: {devworkspaceId: w1}}")
	restored = controlled.DeepCopy()
	restored.OwnerReferences = nil
	return controlled, restored
}

func TestMayAdopt(t *testing.T) {
	source, restored := sources(t)
	for _, tc := range []struct {
		name   string
		source *dwr.DevWorkspaceRouting
		owners []string
		want   bool
	}{
		{"kept for the DevWorkspace", source, []string{byWorkspace}, true},
		{"before the garbage collector has acted", source, []string{byEarlierSource, byWorkspace}, true},
		{"a restored routing", source, nil, true},
		{"a restored source", restored, []string{byWorkspace}, true},
		{"about to be collected", source, []string{byEarlierSource}, false},
		{"kept for an earlier DevWorkspace", source, []string{byEarlierWorkspace}, false},
		{"someone else's", source, []string{byStranger, byWorkspace}, false},
	} {
		if got := mayAdopt(tc.source, routingOwnedBy(t, tc.owners...)); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
	}
}

func TestOwnersFor(t *testing.T) {
	source, restored := sources(t)
	workspace := func(metadata, id string) *dwr.DevWorkspace {
		return parse[dwr.DevWorkspace](t, "{metadata: {name: shop, "+metadata+"}, status: {devworkspaceId: "+id+"}}")
	}
	current := workspace("uid: workspace", "w1")
	for _, tc := range []struct {
		name      string
		source    *dwr.DevWorkspaceRouting
		workspace *dwr.DevWorkspace
		owners    []string
		want      string
	}{
		{"new", source, current, nil, "source workspace"},
		{"from an earlier release", source, current, []string{bySource}, "source workspace"},
		{"complete", source, current, []string{byWorkspace, bySource}, "workspace source"},
		{"taken up", source, current, []string{byEarlierSource, byWorkspace}, "workspace source"},
		{"the DevWorkspace cannot be read", source, nil, nil, "source"},
		{"it is being deleted", source, workspace("uid: workspace, deletionTimestamp: '2030-01-01T00:00:00Z'", "w1"), []string{bySource}, "source"},
		{"it has been replaced", source, workspace("uid: later", "w1"), []string{bySource}, "source"},
		{"restored", restored, current, nil, "source workspace"},
		{"restored with no source", nil, current, nil, "workspace"},
		{"restored beside a DevWorkspace with a new id", nil, workspace("uid: later", "w2"), nil, ""},
		{"kept for an earlier DevWorkspace", nil, current, []string{byEarlierWorkspace}, "earlier-workspace"},
		{"someone else's", nil, current, []string{byStranger}, "stranger"},
	} {
		var uids []string
		for _, owner := range ownersFor(routingOwnedBy(t, tc.owners...), tc.source, tc.workspace, true) {
			uids = append(uids, string(owner.UID))
		}
		if got := strings.Join(uids, " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
