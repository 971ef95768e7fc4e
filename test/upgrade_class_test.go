//go:build upgrade

package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

// wrapped is class oidc under another name, as a program written against the second release may have it.
// It stands for code that we cannot edit, so it uses only that release's API. It puts a label on the policy's Secret.
type wrapped struct{ solver.Solver }

// The test binary is also the program, so the class costs no build of its own.
func init() { solvers = append(solvers, wrapped{oidc.New()}) }

func (w wrapped) Class() config.Class {
	class := w.Solver.Class()
	class.Name = "wrapped"
	return class
}

func (w wrapped) Solve(in *solver.Input) (*solver.Plan, error) {
	inner, err := w.Solver.Solve(in)
	if err != nil {
		return nil, err
	}
	// A plan of its own has only the fields that the release knows.
	plan := &solver.Plan{Services: inner.Services, Objects: inner.Objects, Exposures: inner.Exposures, PodAdditions: inner.PodAdditions}
	for i, object := range plan.Objects {
		if secret, ok := object.(*corev1.Secret); ok {
			if !json.Valid(secret.Data["policy.json"]) {
				return nil, errors.New("the plan's Secret has no policy")
			}
			plan.Objects[i] = secret.DeepCopy()
			plan.Objects[i].SetLabels(map[string]string{"example.com/backup": "true"})
		}
	}
	return plan, nil
}

// upgradeWrappedClass expects the wrapping class to get the policy, shares included, that the release writes for class oidc.
func upgradeWrappedClass(u *upgrade) {
	t, w := u.t, u.begin(noRouter, loginOnPaper)
	end := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	serve := func(class string) *routing {
		w.apply("shop", "routingClass: "+class, owner, endpoints(secure))
		w.await("shop", ready)
		w.createShare("review", "shop", fmt.Sprintf("%s, expiresAt: %q", shareWithBo, end))
		w.awaitShare("review", v1alpha1.ShareReady, "")
		return w.routing("shop")
	}
	before, policy := serve("oidc"), w.policyText()
	contains(t, policy, "ana@example.com", "bo@example.com")

	u.installToday(w)
	// A routing's class is immutable, so the routing is made again. This cluster has no garbage collector.
	w.controller.Kill()
	w.kubectl("", "delete", "wr,wrs,ingresses,services,networkpolicies,secrets", "--all", "--wait=false")
	w.program = os.Args[0]
	w.start()

	// A new routing differs from the release's in three ways: its Secret is optional, its sidecar requests more CPU, and its policy has a version.
	before.Status.PodAdditions.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("50m")
	before.Status.PodAdditions.Volumes[0].Secret.Optional = new(true)
	equal(t, "the pod additions", serve("wrapped").Status.PodAdditions, before.Status.PodAdditions)
	equal(t, "the class's own label", w.awaitChildren(kinds.Secret, "shop", 1)[0].GetLabels()["example.com/backup"], "true")
	equal(t, "the policy", policyVersion.ReplaceAllString(w.policyText(), ""), policy)
}
