package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

type renderOptions struct {
	solvers render.Solvers

	files           []string
	devfile, output string
	// routing is for a devfile, but its namespace counts for files too.
	routing manifest.DevfileOptions

	config, suffix, platform, router, gatewayParent string
	openShift                                       bool
}

func renderCommand(solvers render.Solvers) *cobra.Command {
	o := renderOptions{solvers: solvers}
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print what the controller would make, without a cluster",
		Long: "Print the objects or URLs that the controller would make for WorkspaceRoutings, a devfile or a DevWorkspace.\n" +
			"With neither -f nor --devfile, standard input is read.",
		Example: "  workspace-routing render -f routing.yaml --suffix apps.example.com\n" +
			"  workspace-routing render --devfile devfile.yaml --config config.yaml -o urls\n" +
			"  workspace-routing render --devfile devfile.yaml -n team-a -o routing | kubectl apply -f -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; name a file with -f or --devfile", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "file with WorkspaceRoutings, or - for standard input; repeatable")
	flags.StringVar(&o.devfile, "devfile", "", "devfile or DevWorkspace whose container components to expose, or - for standard input")
	flags.StringVarP(&o.output, "output", "o", "yaml", "what to print: yaml (the objects), urls or routing")
	flags.StringVarP(&o.routing.Namespace, "namespace", "n", "", `namespace of routings that name none (default "default")`)
	flags.StringVar(&o.config, "config", "", "file with the controller's ConfigMap")
	flags.StringVar(&o.suffix, "suffix", "", "domain under which hosts are made; overrides the ConfigMap")
	flags.StringVar(&o.platform, "platform", "", "ingress, route or gateway; overrides the ConfigMap (default ingress, or route with --openshift)")
	flags.StringVar(&o.router, "router", "", "the router to write routes for, such as traefik; overrides the ConfigMap (default generic)")
	flags.StringVar(&o.gatewayParent, "gateway-parent", "", "Gateway as namespace/name or namespace/name/listener; overrides the ConfigMap")
	flags.BoolVar(&o.openShift, "openshift", false, "render for OpenShift; platform route implies it")
	flags.StringVar(&o.routing.Name, "name", "", "with --devfile: the routing's name (default from the devfile)")
	flags.StringToStringVar(&o.routing.PodSelector, "pod-selector", nil, "with --devfile: the pod's labels as `key=value,...` (default app=NAME, or the label of a DevWorkspace's pod)")
	flags.StringVar(&o.routing.Class, "class", "", "with --devfile: the routing class (default from the ConfigMap, else basic)")
	flags.StringVar(&o.routing.Owner, "owner", "", "with --devfile: the owner, for a class with a login")

	for name, choices := range map[string][]string{"output": renderOutputs, "platform": renderPlatforms, "router": router.Names(), "class": o.solvers.Names()} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

var (
	renderOutputs   = []string{"yaml", "urls", "routing"}
	renderPlatforms = []string{string(config.PlatformIngress), string(config.PlatformRoute), string(config.PlatformGateway)}
)

// complete checks the flags before anything waits for standard input.
func (o *renderOptions) complete(cmd *cobra.Command) error {
	if o.devfile == "" && len(o.files) == 0 {
		o.files = []string{manifest.Stdin}
	}
	var problems []error
	if !slices.Contains(renderOutputs, o.output) {
		problems = append(problems, fmt.Errorf("--output: %q is not one of %s", o.output, strings.Join(renderOutputs, ", ")))
	}
	if o.output != "routing" && o.config == "" && o.suffix == "" {
		problems = append(problems, errors.New("hosts need a domain: give --suffix, such as apps.example.com, or --config"))
	}
	if namespace := o.routing.Namespace; namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		problems = append(problems, fmt.Errorf("--namespace: %q is not the name of a namespace", namespace))
	}
	for _, name := range []string{"name", "pod-selector", "class", "owner"} {
		if o.devfile == "" && cmd.Flags().Changed(name) {
			problems = append(problems, fmt.Errorf("--%s goes with --devfile; a WorkspaceRouting has its own", name))
		}
	}
	paths := append([]string{o.config, o.devfile}, o.files...)
	if len(slices.DeleteFunc(paths, func(path string) bool { return path != manifest.Stdin })) > 1 {
		problems = append(problems, errors.New("standard input can be read only once; name a file for the other input"))
	}
	return errors.Join(problems...)
}

// run prints nothing unless all is well, so that a pipe into kubectl never applies a part.
func (o *renderOptions) run(cmd *cobra.Command) error {
	defer limitMemory()()
	cfg, badConfig := o.readConfig(cmd.InOrStdin())
	routings, badRoutings := o.readRoutings(cmd.InOrStdin())
	out := &printout{format: o.output}
	if err := errors.Join(badConfig, badRoutings, o.renderAll(routings, cfg, out)); err != nil {
		return err
	}
	for _, note := range out.notes {
		cmd.PrintErrln(note)
	}
	return out.writeTo(cmd.OutOrStdout())
}

// readConfig returns nil if no config is given, which -o routing can do without.
func (o *renderOptions) readConfig(stdin io.Reader) (cfg *config.Config, err error) {
	configMap := &manifest.ConfigMap{}
	if o.config != "" {
		if configMap, err = readConfigMapFile(o.config, stdin); configMap == nil {
			return nil, err
		}
	} else if o.suffix == "" {
		return nil, nil
	}
	cfg, invalid := parseOffline(configMap, map[string]keyFlag{
		"cluster.routing.suffix": {"suffix", o.suffix},
		"cluster.routing.router": {"router", o.router},
		platformKey:              {"platform", o.platform},
		"gateway.parent":         {"gateway-parent", o.gatewayParent},
	}, config.Cluster{OpenShift: o.openShift, Classes: o.solvers.Classes(), ClassSettings: o.solvers.Settings()})
	if err = errors.Join(err, invalid); err != nil {
		return nil, err
	}
	return cfg, nil
}

func (o *renderOptions) readRoutings(stdin io.Reader) ([]manifest.Routing, error) {
	var routings []manifest.Routing
	var problems []error
	paths := o.files
	if o.devfile != "" {
		paths = append(slices.Clip(paths), o.devfile)
	}
	for i, path := range paths {
		file, err := manifest.Open(path, stdin)
		if err == nil && i < len(o.files) {
			var found []manifest.Routing
			found, err = file.Routings(o.routing.Namespace)
			routings = append(routings, found...)
		} else if err == nil {
			var routing manifest.Routing
			if routing, err = file.Devfile(o.routing); err == nil {
				routings = append(routings, routing)
			}
		}
		problems = append(problems, err)
		if err := checkTotal(routings); err != nil {
			return nil, errors.Join(append(problems, fmt.Errorf("%s: %w", file.Name, err))...)
		}
	}
	return routings, errors.Join(problems...)
}

type renderedRouting struct {
	manifest.Routing
	endpoints []*render.Endpoint
	objects   []solver.Object
}

// renderAll holds the objects of one routing at a time. Without a config it passes the routings on as they are.
func (o *renderOptions) renderAll(routings []manifest.Routing, cfg *config.Config, out *printout) error {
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
	class := o.solvers.ClassOf(r.WorkspaceRouting, cfg)
	s := o.solvers.Find(class)
	if s == nil {
		return []string{fmt.Sprintf("spec.routingClass: %q is not one of %s", class, strings.Join(o.solvers.Names(), ", "))}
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
