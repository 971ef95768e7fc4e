package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const platformKey = "cluster.routing.platform"

func validateCommand(solvers render.Solvers) *cobra.Command {
	var files []string
	var openShift bool
	cmd := &cobra.Command{
		Use:   "validate [FILE...]",
		Short: "Check a ConfigMap file, without a cluster",
		Long: "Check the controller's ConfigMap as the API server and the controller would, and list the problems.\n" +
			"The file may hold other objects too. With no file, or -, standard input is read.",
		Example: "  workspace-routing validate config.yaml\n" +
			"  kubectl -n workspace-routing get configmap workspace-routing -o yaml | workspace-routing validate",
		RunE: func(cmd *cobra.Command, args []string) error {
			defer limitMemory()()
			paths := slices.Concat(args, files)
			if len(paths) == 0 {
				paths = []string{manifest.Stdin}
			}
			// OpenShift would supply the apps domain, and any value serves for validation.
			cluster := config.Cluster{OpenShift: openShift, AppsDomain: "apps.example.com", Classes: solvers.Classes(), ClassSettings: solvers.Settings()}
			var problems []error
			for _, path := range paths {
				configMap, err := readConfigMapFile(path, cmd.InOrStdin())
				if configMap != nil {
					_, invalid := parseOffline(configMap, nil, cluster)
					err = errors.Join(err, invalid)
				}
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: valid\n", configMap.Source)
				}
				problems = append(problems, err)
			}
			return errors.Join(problems...)
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "file with the ConfigMap, or - for standard input; repeatable")
	cmd.Flags().BoolVar(&openShift, "openshift", false, "check for OpenShift, where the suffix may be left out; platform route implies it")
	return cmd
}

func readConfigMapFile(path string, stdin io.Reader) (*manifest.ConfigMap, error) {
	file, err := manifest.Open(path, stdin)
	if err != nil {
		return nil, err
	}
	return file.ConfigMap()
}

// keyFlag is a flag that overrides a key of the ConfigMap.
type keyFlag struct{ name, value string }

// parseOffline parses a ConfigMap, assuming a cluster that has the APIs for its platform.
// The flags override the keys that they are listed under. Each problem names its flag or its file.
func parseOffline(configMap *manifest.ConfigMap, flags map[string]keyFlag, cluster config.Cluster) (*config.Config, error) {
	data := map[string]string{}
	maps.Copy(data, configMap.Data)
	for key, flag := range flags {
		if flag.value != "" {
			data[key] = flag.value
		}
	}
	cluster.GatewayAPI = true
	cluster.OpenShift = cluster.OpenShift || strings.EqualFold(strings.TrimSpace(data[platformKey]), string(config.PlatformRoute))
	if !cluster.OpenShift {
		cluster.AppsDomain = ""
	}
	cfg, err := config.Parse(data, cluster)
	if err == nil {
		return cfg, nil
	}

	var problems manifest.Problems
	for line := range strings.SplitSeq(err.Error(), "\n") {
		key, cause, _ := strings.Cut(line, ": ")
		switch flag, hasFlag := flags[key]; {
		case flag.value != "" || hasFlag && configMap.Source == "":
			problems.Add("--"+flag.name, cause)
		case hasFlag && data[key] == "":
			problems.Add(configMap.Source, fmt.Sprintf("%s (or give --%s)", line, flag.name))
		default:
			problems.Add(configMap.Source, line)
		}
	}
	return nil, problems.Err()
}
