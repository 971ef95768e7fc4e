package block

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

var ana = access.Identity{User: "ana@example.com"}

type objects = []*v1alpha1.WorkspaceBlock

// stored returns a block that was created at second 1. Its other times are in seconds too, and 0 leaves one out.
func stored(name, user string, blockedAt, unblockedAt int64) *v1alpha1.WorkspaceBlock {
	at := func(second int64) *metav1.Time {
		if second == 0 {
			return nil
		}
		return new(metav1.Unix(second, 0))
	}
	return &v1alpha1.WorkspaceBlock{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "ours", ResourceVersion: "1", Generation: 2, CreationTimestamp: *at(1)},
		Spec:       v1alpha1.WorkspaceBlockSpec{User: user, BlockedAt: at(blockedAt), UnblockedAt: at(unblockedAt)},
	}
}

func describePlan(p plan) (lines []string) {
	second := func(at *metav1.Time) int64 {
		if at == nil {
			return 0
		}
		return at.Unix()
	}
	for _, b := range p.writes {
		lines = append(lines, fmt.Sprint("write ", b.Name, b.GenerateName, " ", b.Spec.User, " ", second(b.Spec.BlockedAt), " ", second(b.Spec.UnblockedAt)))
	}
	if p.awaited != nil {
		lines = append(lines, "await "+p.awaited.Name+p.awaited.GenerateName)
	}
	return lines
}

func TestPlans(t *testing.T) {
	own := naming.Object(ana.User)
	deleting := stored(own, ana.User, 0, 0)
	deleting.DeletionTimestamp = new(metav1.Unix(2, 0))
	for name, tc := range map[string]struct {
		who            access.Identity
		all            objects
		block, unblock []string
	}{
		"never blocked": {
			ana, objects{stored("bo", "bo@example.com", 0, 0)},
			[]string{"write " + own + " ana@example.com 0 0", "await " + own}, nil,
		},
		"blocked with kubectl, in another case": {
			ana, objects{stored("x", " ANA@example.com", 0, 0)},
			[]string{"await x"}, []string{"write x  ANA@example.com 0 100", "await x"},
		},
		"another case is another person, by name": {
			access.Identity{User: ana.User, ByName: true}, objects{stored("x", "ANA@example.com", 0, 0)},
			[]string{"write " + own + " ana@example.com 0 0", "await " + own}, nil,
		},
		"lifted": {
			ana, objects{stored("x", ana.User, 0, 50)},
			[]string{"write x ana@example.com 100 0", "await x"}, []string{"await x"},
		},
		"blocked again within this second": {
			ana, objects{stored("x", ana.User, 100, 0)},
			[]string{"await x"}, []string{"write x ana@example.com 100 101", "await x"},
		},
		"lifted at a time that the clock has gone back from": {
			ana, objects{stored("x", ana.User, 0, 130)},
			[]string{"write x ana@example.com 130 0", "await x"}, []string{"await x"},
		},
		"two in force beside a lifted one": {
			ana, objects{stored("z", ana.User, 0, 120), stored("y", ana.User, 60, 0), stored("x", "Ana@example.com", 0, 0)},
			[]string{"await y"}, []string{"write x Ana@example.com 0 121", "write y ana@example.com 60 121", "await y"},
		},
		"two lifted ones": {
			ana, objects{stored("y", ana.User, 0, 70), stored("x", ana.User, 0, 50)},
			[]string{"write y ana@example.com 100 0", "await y"}, []string{"await y"},
		},
		"the object's name is taken": {
			ana, objects{stored(own, "bo@example.com", 0, 0)},
			[]string{"write " + own + "- ana@example.com 0 0", "await " + own + "-"}, nil,
		},
		"a finalizer holds the deleted block": {
			ana, objects{deleting},
			[]string{"write " + own + "- ana@example.com 0 0", "await " + own + "-"}, []string{"write " + own + " ana@example.com 0 100", "await " + own},
		},
	} {
		now := time.Unix(100, 0)
		if diff := cmp.Diff(tc.block, describePlan(planBlock(tc.who, tc.all, now))); diff != "" {
			t.Errorf("%s: block (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(tc.unblock, describePlan(planUnblock(tc.who, tc.all, now))); diff != "" {
			t.Errorf("%s: unblock (-want +got):\n%s", name, diff)
		}
	}
}

func TestUnblockedAtRisesWhileTheClockStandsStill(t *testing.T) {
	now, all := time.Unix(100, 0), objects{stored("x", ana.User, 0, 0)}
	for want := int64(100); want < 103; want++ {
		all = planUnblock(ana, all, now).writes
		if got := all[0].Spec.UnblockedAt.Unix(); got != want {
			t.Fatalf("unblockedAt is %d, want %d", got, want)
		}
		all = planBlock(ana, all, now).writes
	}
}
