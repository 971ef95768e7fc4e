package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type renderOptions struct {
	inputOptions
	devfile, output string
	// routing has the flags that apply only to a devfile.
	routing manifest.DevfileOptions
}

func renderCommand(solvers render.Solvers) *cobra.Command {
	o := renderOptions{inputOptions: inputOptions{solvers: solvers}}
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print what the controller would make, without a cluster",
		Long: "Print the objects or URLs that the controller would make for WorkspaceRoutings, a devfile or a DevWorkspace.\n" +
			"With neither -f nor --devfile, standard input is read.",
		Example: "  workspace-routing render -f routing.yaml --suffix apps.example.com\n" +
			"  workspace-routing render --devfile devfile.yaml --config config.yaml -o urls\n" +
			"  workspace-routing render --devfile devfile.yaml -n team-a -o routing | kubectl apply -f -",
		Args: noFileArguments("-f or --devfile"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	o.addFlags(cmd, "WorkspaceRoutings")
	flags := cmd.Flags()
	flags.StringVar(&o.devfile, "devfile", "", "devfile or DevWorkspace whose container components to expose, or - for standard input")
	flags.StringVarP(&o.output, "output", "o", "yaml", "what to print: yaml (the objects), urls or routing")
	flags.StringVar(&o.routing.Name, "name", "", "with --devfile: the routing's name (default from the devfile)")
	flags.StringToStringVar(&o.routing.PodSelector, "pod-selector", nil, "with --devfile: the pod's labels as `key=value,...` (default app=NAME, or the label of a DevWorkspace's pod)")
	flags.StringVar(&o.routing.Class, "class", "", "with --devfile: the routing class (default from the ConfigMap, else basic)")
	flags.StringVar(&o.routing.Owner, "owner", "", "with --devfile: the owner, for a class with a login")

	completeWith(cmd, "output", renderOutputs)
	completeWith(cmd, "class", o.solvers.Names())
	return cmd
}

var renderOutputs = []string{"yaml", "urls", "routing"}

// complete checks the flags before anything waits for standard input.
func (o *renderOptions) complete(cmd *cobra.Command) error {
	o.routing.Namespace = o.namespace
	var problems []error
	if !slices.Contains(renderOutputs, o.output) {
		problems = append(problems, fmt.Errorf("--output: %q is not one of %s", o.output, strings.Join(renderOutputs, ", ")))
	}
	if o.output != "routing" {
		problems = append(problems, o.checkDomain())
	}
	for _, name := range []string{"name", "pod-selector", "class", "owner"} {
		if o.devfile == "" && cmd.Flags().Changed(name) {
			problems = append(problems, fmt.Errorf("--%s goes with --devfile; a WorkspaceRouting has its own", name))
		}
	}
	return errors.Join(append(problems, o.completeInput(o.devfile))...)
}

// run prints no objects if there is any problem, so that a pipe into kubectl never applies partial output.
func (o *renderOptions) run(cmd *cobra.Command) error {
	defer limitMemory()()
	cfg, badConfig := o.readConfig(cmd.InOrStdin())
	routings, badRoutings := o.readRoutings(cmd.InOrStdin())
	out := &bufferedOutput{format: o.output}
	if err := errors.Join(badConfig, badRoutings, o.renderAll(routings, cfg, out)); err != nil {
		return err
	}
	return out.print(cmd)
}

func (o *renderOptions) readRoutings(stdin io.Reader) ([]manifest.Routing, error) {
	paths := o.files
	if o.devfile != "" {
		paths = append(slices.Clip(paths), o.devfile)
	}
	return readFiles(paths, stdin, func(index int, file manifest.File) ([]manifest.Routing, error) {
		if index < len(o.files) {
			return file.Routings(o.namespace)
		}
		routing, err := file.Devfile(o.routing)
		if err != nil {
			return nil, err
		}
		return []manifest.Routing{routing}, nil
	}, checkTotalRoutings)
}

type renderedRouting struct {
	manifest.Routing
	endpoints []*render.Endpoint
	objects   []solver.Object
}

// renderAll keeps the objects of only one routing in memory at a time. Without a config, it outputs the routings unrendered.
func (o *renderOptions) renderAll(routings []manifest.Routing, cfg *config.Config, out *bufferedOutput) error {
	var problems manifest.Problems
	holders := map[string]*manifest.Routing{}
	claim := func(routing *manifest.Routing, kind, name string) bool {
		key := kind + " " + routing.Namespace + "/" + name
		holder, taken := holders[key]
		if taken {
			problems.Add(routing.Source, fmt.Sprintf("the name of %s is taken by routing %s in %s", key, holder.Name, holder.Source))
		} else {
			holders[key] = routing
		}
		return !taken
	}

	for i := 0; i < len(routings) && !problems.Full(); i++ {
		routing := &routings[i]
		r := renderedRouting{Routing: *routing}
		if cfg != nil {
			if !claim(routing, routing.Kind, routing.Name) {
				continue
			}
			problems.Add(routing.Source, o.render(&r, cfg)...)
			for _, object := range r.objects {
				claim(routing, kinds.Of(object).Kind, object.GetName())
			}
		}
		if err := out.add(r); err != nil {
			problems.Add(routing.Source, err.Error())
			break
		}
	}
	return problems.Err()
}

// render fills in a routing's endpoints and objects, and returns its problems.
func (o *renderOptions) render(r *renderedRouting, cfg *config.Config) []string {
	s, err := o.solverOf(r.Routing, cfg)
	if err != nil {
		return []string{err.Error()}
	}
	if err := checkCopies(r.Routing, s.Class(), cfg); err != nil {
		return []string{err.Error()}
	}
	rendering := render.Render(s, r.WorkspaceRouting, cfg)
	r.endpoints, r.objects = rendering.Endpoints, rendering.All()
	if r.Spec.Stopped {
		r.endpoints, r.objects = nil, rendering.Objects
	}
	for _, object := range r.objects {
		object.GetObjectKind().SetGroupVersionKind(kinds.Of(object).GroupVersionKind)
		render.FillSecrets(object)
	}
	return rendering.Problems()
}
