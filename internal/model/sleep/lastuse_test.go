package sleep

import (
	"math/rand/v2"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

// at returns a time some minutes from now. The minute 0 stands for no time.
func at(minutes int) time.Time {
	if minutes == 0 {
		return time.Time{}
	}
	return start.Add(time.Duration(minutes) * time.Minute)
}

func statusWith(readySince, lastUsed, podsHold int) *v1alpha1.WorkspaceRoutingStatus {
	status := &v1alpha1.WorkspaceRoutingStatus{
		Sleep: &v1alpha1.SleepStatus{}, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, LastTransitionTime: metav1.NewTime(at(readySince))}},
	}
	if lastUsed != 0 {
		status.LastUsedAt = new(metav1.NewTime(at(lastUsed)))
	}
	if podsHold != 0 {
		status.Sleep.Holds = []v1alpha1.Hold{{Until: metav1.NewTime(at(podsHold))}}
	}
	return status
}

func TestWhenUsageIsWritten(t *testing.T) {
	const nothing, now, later = "nothing", "now", "later"
	for _, tc := range []struct {
		name                 string
		stored               *v1alpha1.WorkspaceRoutingStatus
		reported, used, hold int
		want                 string
		wantUsed, wantHold   int
	}{
		{"never used", statusWith(-60, 0, 0), 0, 0, 0, nothing, 0, 0},
		{"the first use", statusWith(-60, 0, 0), 0, -1, 0, now, -1, 0},
		{"the same use", statusWith(-60, -30, 0), -30, -30, 0, nothing, -30, 0},
		{"a sidecar that has restarted", statusWith(-60, -30, 60), -30, 0, 0, nothing, -30, 60},
		{"a use soon after a write", statusWith(-60, -30, 0), -5, -1, 0, later, -1, 0},
		{"a use long after it", statusWith(-60, -16, 0), -16, -1, 0, now, -1, 0},
		{"the controller has restarted", statusWith(-60, -5, 0), 0, -1, 0, later, -1, 0},
		{"the first use after a wake", statusWith(-2, -5, 0), -4, -1, 0, now, -1, 0},
		{"a stored time from a wrong clock", statusWith(-60, 500, 0), 0, -1, 0, now, -1, 0},
		{"the first hold", statusWith(-60, -5, 0), -5, -1, 60, now, -1, 60},
		{"a hold past the cap", statusWith(-60, -5, 0), -5, -1, 600, now, -1, 120},
		{"a hold that a job renews", statusWith(-60, -5, 55), -5, -1, 60, later, -1, 60},
		{"a much longer hold", statusWith(-60, -5, 10), -5, -1, 60, now, -1, 60},
		{"a hold that is ended early", statusWith(-60, -5, 60), -5, -1, -1, now, -1, 0},
		{"a shorter hold at a sidecar that has restarted", statusWith(-60, -5, 60), -5, -1, 10, later, -1, 60},
		{"a hold that has run out", statusWith(-60, -30, -5), -30, -30, -1, nothing, -30, -5},
	} {
		next, got := *tc.stored, nothing
		if AddUsage(&next, delivery.Usage{LastUse: access.Use{Kind: access.UseInput}, LastUsedAt: at(tc.used), OwnHoldUntil: at(tc.hold), HasEndedHold: tc.hold < 0}, 2*time.Hour, start) {
			got = map[bool]string{true: later, false: now}[NextUsageWrite(tc.stored, &next, at(tc.reported)).After(start)]
		}
		if want := statusWith(0, tc.wantUsed, tc.wantHold); got != tc.want || !next.LastUsedAt.Equal(want.LastUsedAt) || !podsHold(next.Sleep).Equal(at(tc.wantHold)) {
			t.Errorf("%s: writes %s, with the use %v and the holds %v", tc.name, got, next.LastUsedAt, next.Sleep.Holds)
		}
	}
}

func TestNoHourHasMoreThanFourWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, chance := range []float64{1, 0.5, 0.1, 0.05} {
		stored, usage, writes := statusWith(-1, 0, 0), delivery.Usage{}, []time.Time{{}, {}, {}, {}}
		for minute := 1; minute < 24*60; minute++ {
			if random.Float64() < chance {
				usage.LastUsedAt = at(minute)
			}
			next, now := *stored, at(minute)
			if AddUsage(&next, usage, time.Hour, now) && !now.Before(NextUsageWrite(stored, &next, writes[len(writes)-1])) {
				if stored, writes = &next, append(writes, now); now.Sub(writes[len(writes)-5]) <= time.Hour {
					t.Fatalf("with a use in %v of the minutes, five writes end at %s", chance, now)
				}
			}
			if stored.LastUsedAt != nil && !stored.LastUsedAt.Time.Equal(usage.LastUsedAt) && now.Sub(writes[len(writes)-1]) > 16*time.Minute {
				t.Fatalf("with a use in %v of the minutes, the use at %s is not reported at %s", chance, usage.LastUsedAt, now)
			}
		}
	}
}
