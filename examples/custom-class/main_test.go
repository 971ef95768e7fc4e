package main

import (
	"strings"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/solvertest"
)

func TestFenced(t *testing.T) {
	if err := solvertest.Check(fenced{}); err != nil {
		t.Error(err)
	}
}

func TestTheRouterNamespaceIsChecked(t *testing.T) {
	const key = "class.fenced.router_namespace"
	if err := solvertest.CheckWith(fenced{}, map[string]string{key: "edge"}); err != nil {
		t.Error(err)
	}
	if err := solvertest.CheckWith(fenced{}, map[string]string{key: "two words"}); err == nil || !strings.Contains(err.Error(), key) {
		t.Errorf("want an error about %s, got %v", key, err)
	}
}

func TestOnlyTheRouterNamespaceGetsIn(t *testing.T) {
	plan, err := fenced{}.Solve(&solver.Input{Routing: &v1alpha1.WorkspaceRouting{}, WorkspaceID: "shop", Settings: map[string]string{routerNamespace: "edge"}})
	if err != nil {
		t.Fatal(err)
	}
	from := plan.Objects[0].(*networkingv1.NetworkPolicy).Spec.Ingress[0].From
	if len(from) != 1 || from[0].NamespaceSelector.MatchLabels["kubernetes.io/metadata.name"] != "edge" {
		t.Errorf("the policy lets in %v", from)
	}
}
