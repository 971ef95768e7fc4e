package devworkspace

import (
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

func TestAwaitReplacement(t *testing.T) {
	const started = "spec: {started: true}"
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	recently, longAgo := now.Add(-time.Second), now.Add(-replacementWait)
	for _, tc := range []struct {
		name, routing, workspace string
		renamed, keepsRunning    bool
		since, wantSince         time.Time
	}{
		{name: "the class has a new name", workspace: started, renamed: true, keepsRunning: true, wantSince: now},
		{name: "still waiting", workspace: started, renamed: true, since: recently, keepsRunning: true, wantSince: recently},
		{name: "no source has come", workspace: started, renamed: true, since: longAgo, wantSince: longAgo},
		{name: "any other deletion of the source", workspace: started, since: recently},
		{name: "the workspace is stopped", renamed: true},
		{name: "it is being deleted", workspace: started + ", metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}", renamed: true},
		{name: "only a source starts a routing", routing: "spec: {stopped: true}", workspace: started, renamed: true},
	} {
		routing, workspace := parse[v1alpha1.WorkspaceRouting](t, "{"+tc.routing+"}"), parse[dwr.DevWorkspace](t, "{"+tc.workspace+"}")
		if since, keepsRunning := awaitReplacement(routing, workspace, tc.renamed, tc.since, now); keepsRunning != tc.keepsRunning || !since.Equal(tc.wantSince) {
			t.Errorf("%s: got %t, waiting since %v", tc.name, keepsRunning, since)
		}
	}
}
