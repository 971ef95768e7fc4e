package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
)

// zoned is class basic, with a setting that shows on its Service.
type zoned struct{ solver.Solver }

func (zoned) Settings() []config.Setting {
	return []config.Setting{{Name: "zone", Check: func(value string) error {
		if value != "north" {
			return errors.New("is not a zone")
		}
		return nil
	}}}
}

func (z zoned) Solve(in *solver.Input) (*solver.Plan, error) {
	plan, err := z.Solver.Solve(in)
	if err == nil {
		plan.WorkspaceService().Annotations = map[string]string{"example.com/zone": in.Settings["zone"]}
	}
	return plan, err
}

func TestClassSettingsOffline(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: workspace-routing}\ndata:\n  cluster.routing.suffix: apps.example.com\n  "
	for _, command := range []struct {
		build     func(render.Solvers) *cobra.Command
		args, out string
	}{
		{validateCommand, "", "standard input: valid"},
		{renderCommand, "--config - --devfile testdata/devfile.yaml", "example.com/zone: north"},
	} {
		build := func(render.Solvers) *cobra.Command { return command.build(render.Solvers{zoned{basic.New()}}) }
		if out, problems := runOffline(build, command.args, configMap+"class.basic.zone: north"); !strings.Contains(out, command.out) {
			t.Errorf("want %q, got: %s%s", command.out, out, problems)
		}
		for line, want := range map[string]string{
			"class.basic.zone: up":    "class.basic.zone: is not a zone",
			"class.basic.zome: north": "class.basic.zome: unknown setting; did you mean class.basic.zone?",
			"class.basik.zone: north": `class.basik.zone: "basik" is not a routing class; did you mean class.basic.zone?`,
		} {
			if _, problems := runOffline(build, command.args, configMap+line); problems != "standard input: "+want {
				t.Errorf("want %q, got %q", want, problems)
			}
		}
	}
}
