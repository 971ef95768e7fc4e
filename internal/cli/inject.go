package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

type injectOptions struct {
	inputOptions
	nativeSidecar bool
}

func injectCommand(solvers render.Solvers) *cobra.Command {
	o := injectOptions{inputOptions: inputOptions{solvers: solvers}}
	cmd := &cobra.Command{
		Use:   "inject",
		Short: "Add the sidecar and the URLs to the pods in files, without a cluster",
		Long: "Print the documents again, with the additions of their WorkspaceRoutings in each pod or pod template that has the label\n" +
			inject.Label + `: "true". Without -f, standard input is read.`,
		Example: "  workspace-routing inject -f workspace.yaml --config config.yaml -n team-a | kubectl apply -n team-a -f -\n" +
			"  workspace-routing inject -f routing.yaml -f deployment.yaml --suffix apps.example.com",
		Args: noFileArguments("-f"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(o.checkDomain(), o.completeInput("")); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	o.addFlags(cmd, "WorkspaceRoutings and workloads")
	cmd.Flags().BoolVar(&o.nativeSidecar, "native-sidecar", false, "add the sidecar as an init container that starts first and stops last; needs Kubernetes 1.33")
	return cmd
}

// run prints no documents if there is any problem. It stops at the first step that fails, or a pod whose routing is invalid
// would also be reported as having no routing.
func (o *injectOptions) run(cmd *cobra.Command) error {
	defer limitMemory()()
	cfg, badConfig := o.readConfig(cmd.InOrStdin())
	read := func(_ int, file manifest.File) ([]manifest.Resource, error) { return file.Resources(o.namespace) }
	resources, badResources := readFiles(o.files, cmd.InOrStdin(), read, checkTotalResources)
	if err := errors.Join(badConfig, badResources); err != nil {
		return err
	}
	in, err := o.newInjection(resources, cfg)
	if err != nil {
		return err
	}

	out := &bufferedOutput{}
	var problems manifest.Problems
	for i := 0; i < len(resources) && !problems.Full() && out.size <= maxOutputSize; i++ {
		r := &resources[i]
		object, err := in.edit(r)
		if err == nil {
			err = out.addFields(object.Object)
		}
		if err != nil {
			problems.Add(locationOf(r), err.Error())
		}
	}
	if err := problems.Err(); err != nil {
		return err
	}
	if warnings := in.warnings.Err(); warnings != nil {
		out.notes = []string{warnings.Error()}
	}
	return out.print(cmd)
}

func locationOf(r *manifest.Resource) string {
	return fmt.Sprintf("%s: %s %s", r.Source, r.Kind, cmp.Or(r.Name, "with no name"))
}
