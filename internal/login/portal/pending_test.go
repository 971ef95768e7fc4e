package portal

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

const (
	notInEffect = "has not taken effect yet"
	twoMinutes  = "two minutes"
)

func confirmReview(f *fixture) {
	f.shop.Status.AppliedShares = []string{"review"}
	f.shop.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionPolicyApplied, Status: metav1.ConditionTrue, ObservedGeneration: 1}}
}

// slowController is a directory in which the status reports a take-back only at the fifth read.
type slowController struct{ *fixture }

func (d slowController) Get(ctx context.Context, key client.ObjectKey) (*directory.Workspace, error) {
	if d.reads == 4 {
		d.shop.Status.AppliedShares = nil
	}
	return d.fixture.Get(ctx, key)
}

func TestATakeBackWaitsBrieflyForTheController(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		confirmReview(f)
		f.portal.Directory = slowController{f}
		f.send("owner", "POST", shopPage, "do=take-back&target=review").hasStatus(http.StatusFound)
		equal(t, "reads until the status has changed", f.reads, 5)
		f.get("owner", shopPage).hides(notInEffect, twoMinutes)

		f = newFixture(t)
		confirmReview(f)
		f.send("owner", "DELETE", shopAPI+"/shares/review", "").hasStatus(http.StatusNoContent)
		for _, address := range []string{shopPage, shopAPI, "/"} {
			f.get("owner", address).shows(notInEffect, "ask an admin")
			f.get("guest", address).hides(notInEffect)
		}
	})
}

func TestThePageSaysWhenATakeBackWouldBeSlow(t *testing.T) {
	t.Parallel()
	run(t, "an older controller", func(_ *testing.T, f *fixture) { f.get("owner", shopPage).shows(twoMinutes) })
	run(t, "a pod that confirms", func(_ *testing.T, f *fixture) {
		confirmReview(f)
		f.get("owner", shopPage).hides(twoMinutes)
	})
	run(t, "a pod that does not", func(_ *testing.T, f *fixture) {
		confirmReview(f)
		f.shop.Status.Conditions[0].Status = metav1.ConditionFalse
		f.get("owner", shopPage).shows(twoMinutes, "cannot reach its pod")
	})
}
