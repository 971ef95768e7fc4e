package solvertest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/cluster"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
	"github.com/workspace-routing/workspace-routing/pkg/solver/solvertest"
)

func TestOurSolversPass(t *testing.T) {
	for _, s := range []solver.Solver{basic.New(), cluster.New(), cluster.NewTLS(), oauth.New(), oidc.New()} {
		if err := solvertest.Check(s); err != nil {
			t.Errorf("%s: %v", s.Class().Name, err)
		}
	}
}

type spoiled struct {
	solver.Solver
	spoil func(*solver.Input, *solver.Plan)
}

func (s spoiled) Solve(in *solver.Input) (*solver.Plan, error) {
	plan, err := s.Solver.Solve(in)
	if len(in.Endpoints) > 0 && plan.PodAdditions != nil {
		s.spoil(in, plan)
	}
	return plan, err
}

func TestMistakesAreCaught(t *testing.T) {
	passes := 0
	for want, spoil := range map[string]func(*solver.Input, *solver.Plan){
		"panicked":          func(*solver.Input, *solver.Plan) { panic("bug") },
		"leaves it out":     func(_ *solver.Input, p *solver.Plan) { delete(p.Exposures, "8080/tcp") },
		"not a port":        func(_ *solver.Input, p *solver.Plan) { p.Exposures["8080/tcp"].Backend.Service = "kubernetes" },
		"protect exactly":   func(_ *solver.Input, p *solver.Plan) { p.Exposures["editor a"].Protected = false },
		"only a public":     func(_ *solver.Input, p *solver.Plan) { p.Exposures["тест"].Publish = solver.PublishRoute },
		"cannot hold":       func(_ *solver.Input, p *solver.Plan) { p.Objects = append(p.Objects, &corev1.Pod{}) },
		"changed its input": func(in *solver.Input, _ *solver.Plan) { in.Routing.Spec.PodSelector["x"] = "y" },
		"around the login":  func(_ *solver.Input, p *solver.Plan) { p.Services[1].Spec.Ports[0].TargetPort = intstr.FromInt32(3100) },
		"would lose a port": func(_ *solver.Input, p *solver.Plan) { p.Services[1].Spec.Ports[0].TargetPort = intstr.FromInt32(1) },
		"different plans": func(_ *solver.Input, p *solver.Plan) {
			passes++
			p.PodAdditions.Containers[0].Args = []string{fmt.Sprint(passes)}
		},
		"used twice": func(_ *solver.Input, p *solver.Plan) {
			p.Objects = append(p.Objects, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "fixed"}})
		},
		"restart the pod": func(in *solver.Input, p *solver.Plan) {
			p.PodAdditions.Containers[0].Args = []string{in.Routing.Spec.Access.Owner}
		},
	} {
		if err := solvertest.Check(spoiled{oidc.New(), spoil}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

type configurable struct {
	spoiled
	settings []config.Setting
}

func (c configurable) Settings() []config.Setting { return c.settings }

func TestSettings(t *testing.T) {
	mode := config.Setting{Name: "mode", Default: "good", Check: func(value string) error {
		if value == "invalid" {
			return errors.New("will not do")
		}
		return nil
	}}
	obey := spoiled{oidc.New(), func(in *solver.Input, _ *solver.Plan) {
		switch in.Settings["mode"] {
		case "good":
		case "scribble":
			in.Settings["more"] = "x"
		default:
			panic("mode " + in.Settings["mode"])
		}
	}}
	if err := solvertest.Check(configurable{obey, []config.Setting{mode}}); err != nil {
		t.Errorf("with the default: %v", err)
	}
	for _, tc := range []struct {
		settings    []config.Setting
		value, want string
	}{
		{[]config.Setting{mode}, "bad", "panicked: mode bad"},
		{[]config.Setting{mode}, "scribble", "changed its input"},
		{[]config.Setting{mode}, "invalid", "class.oidc.mode: will not do"},
		{nil, "good", "class oidc has no settings"},
		{[]config.Setting{mode, mode}, "good", "used twice"},
		{[]config.Setting{mode, {Name: "two words"}}, "good", "no ConfigMap can hold"},
	} {
		err := solvertest.CheckWith(configurable{obey, tc.settings}, map[string]string{"class.oidc.mode": tc.value})
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("want an error with %q, got %v", tc.want, err)
		}
	}
}
