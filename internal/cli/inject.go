package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

type injectOptions struct{ inputOptions }

func injectCommand(solvers render.Solvers) *cobra.Command {
	o := injectOptions{inputOptions{solvers: solvers}}
	cmd := &cobra.Command{
		Use:   "inject",
		Short: "Add the sidecar and the URLs to the pods in files, without a cluster",
		Long: "Print the documents again, with what their WorkspaceRoutings have for each pod or pod template that has the label\n" +
			inject.Label + `: "true". Without -f, standard input is read.`,
		Example: "  workspace-routing inject -f workspace.yaml --config config.yaml -n team-a | kubectl apply -n team-a -f -\n" +
			"  workspace-routing inject -f routing.yaml -f deployment.yaml --suffix apps.example.com",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; name a file with -f", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(o.checkDomain(), o.completeInput("")); err != nil {
				return err
			}
			return o.run(cmd)
		},
	}
	o.addFlags(cmd, "WorkspaceRoutings and workloads")
	return cmd
}

// run prints nothing unless all is well. It stops after a step with problems, since a pod would seem to lack a routing that has one.
func (o *injectOptions) run(cmd *cobra.Command) error {
	defer limitMemory()()
	cfg, badConfig := o.readConfig(cmd.InOrStdin())
	resources, badResources := o.readResources(cmd.InOrStdin())
	if err := errors.Join(badConfig, badResources); err != nil {
		return err
	}
	in, err := o.newInjection(resources, cfg)
	if err != nil {
		return err
	}

	out := &printout{}
	var problems manifest.Problems
	for i := 0; i < len(resources) && !problems.Full() && out.size <= maxOutputSize; i++ {
		r := &resources[i]
		object, err := in.edit(r)
		if err == nil {
			err = out.addFields(object.Object)
		}
		if err != nil {
			problems.Add(placeOf(r), err.Error())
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

func (o *injectOptions) readResources(stdin io.Reader) ([]manifest.Resource, error) {
	var resources []manifest.Resource
	var problems []error
	for _, path := range o.files {
		file, err := manifest.Open(path, stdin)
		if err == nil {
			var found []manifest.Resource
			found, err = file.Resources(o.namespace)
			resources = append(resources, found...)
		}
		problems = append(problems, err)
		if err := checkResources(resources); err != nil {
			return nil, errors.Join(append(problems, fmt.Errorf("%s: %w", file.Name, err))...)
		}
	}
	return resources, errors.Join(problems...)
}

// placeOf names the file, the document and the object.
func placeOf(r *manifest.Resource) string {
	return fmt.Sprintf("%s: %s %s", r.Source, r.Kind, cmp.Or(r.Name, "with no name"))
}
