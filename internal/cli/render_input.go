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
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// inputOptions are the files and the config that render and inject take in place of a cluster.
type inputOptions struct {
	solvers render.Solvers

	files     []string
	namespace string

	config, suffix, platform, router, gatewayParent string
	openShift                                       bool
}

// addFlags adds the shared flags. The help text uses content to say which objects the files hold.
func (o *inputOptions) addFlags(cmd *cobra.Command, content string) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "file with "+content+", or - for standard input; repeatable")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "namespace of "+content+` that name none (default "default")`)
	flags.StringVar(&o.config, "config", "", "file with the controller's ConfigMap")
	flags.StringVar(&o.suffix, "suffix", "", "domain under which hosts are made; overrides the ConfigMap")
	flags.StringVar(&o.platform, "platform", "", "ingress, route or gateway; overrides the ConfigMap (default ingress, or route with --openshift)")
	flags.StringVar(&o.router, "router", "", "the router to write routes for, such as traefik; overrides the ConfigMap (default generic)")
	flags.StringVar(&o.gatewayParent, "gateway-parent", "", "Gateway as namespace/name or namespace/name/listener; overrides the ConfigMap")
	flags.BoolVar(&o.openShift, "openshift", false, "render for OpenShift; platform route implies it")
	completeWith(cmd, "platform", []string{string(config.PlatformIngress), string(config.PlatformRoute), string(config.PlatformGateway)})
	completeWith(cmd, "router", router.Names())
}

func completeWith(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func noFileArguments(flags string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %q; name a file with %s", args[0], flags)
		}
		return nil
	}
}

func (o *inputOptions) checkDomain() error {
	if o.config == "" && o.suffix == "" {
		return errors.New("hosts need a domain: give --suffix, such as apps.example.com, or --config")
	}
	return nil
}

// completeInput checks the flags, and chooses standard input if there is neither a file nor a devfile.
func (o *inputOptions) completeInput(devfile string) error {
	if devfile == "" && len(o.files) == 0 {
		o.files = []string{manifest.Stdin}
	}
	var problems []error
	if o.namespace != "" && len(validation.IsDNS1123Label(o.namespace)) > 0 {
		problems = append(problems, fmt.Errorf("--namespace: %q is not the name of a namespace", o.namespace))
	}
	paths := append([]string{o.config, devfile}, o.files...)
	if len(slices.DeleteFunc(paths, func(path string) bool { return path != manifest.Stdin })) > 1 {
		problems = append(problems, errors.New("standard input can be read only once; name a file for the other input"))
	}
	return errors.Join(problems...)
}

// readFiles collects the objects of all files. It checks the total after each file, so that memory stays bounded.
func readFiles[T any](paths []string, stdin io.Reader, read func(index int, file manifest.File) ([]T, error), checkTotal func([]T) error) ([]T, error) {
	var all []T
	var problems []error
	for i, path := range paths {
		var found []T
		file, err := manifest.Open(path, stdin)
		if err == nil {
			found, err = read(i, file)
		}
		all, problems = append(all, found...), append(problems, err)
		if err := checkTotal(all); err != nil {
			return nil, errors.Join(append(problems, fmt.Errorf("%s: %w", file.Name, err))...)
		}
	}
	return all, errors.Join(problems...)
}

// readConfig returns nil if no config is given, which is allowed for render -o routing.
func (o *inputOptions) readConfig(stdin io.Reader) (cfg *config.Config, err error) {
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

func (o *inputOptions) solverOf(routing manifest.Routing, cfg *config.Config) (solver.Solver, error) {
	class := o.solvers.ClassOf(routing.WorkspaceRouting, cfg)
	if s := o.solvers.Find(class); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("spec.routingClass: %q is not one of %s", class, strings.Join(o.solvers.Names(), ", "))
}
