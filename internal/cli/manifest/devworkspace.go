package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

const (
	devWorkspaceKind       = "DevWorkspace"
	devWorkspaceAPIVersion = "workspace.devfile.io/v1alpha2"
	// The DevWorkspace Operator puts this label on a workspace's pod.
	labelDevWorkspaceName = "controller.devfile.io/devworkspace_name"
)

type devWorkspace struct {
	Metadata struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		RoutingClass  string    `json:"routingClass"`
		Template      *template `json:"template"`
		Contributions []struct {
			Name string `json:"name"`
		} `json:"contributions"`
	} `json:"spec"`
}

var templateFields = []string{
	"attributes", "commands", "components", "dependentProjects", "events", "parent", "projects", "starterProjects", "variables",
}

func convertDevWorkspace(d *document, options DevfileOptions) (Routing, []string) {
	if d.GetAPIVersion() != devWorkspaceAPIVersion {
		return Routing{}, []string{fmt.Sprintf("apiVersion: %q must be %s", d.GetAPIVersion(), devWorkspaceAPIVersion)}
	}
	var workspace devWorkspace
	if _, err := decode(d.Object, &workspace); err != nil {
		return Routing{}, []string{describeDecoding("", err)}
	}
	spec, _ := d.Object["spec"].(object)
	written, _ := spec["template"].(object)
	c := converter{prefix: "spec.template.", problems: fieldsBesides(spec, "spec.", "contributions", "routingClass", "started", "template")}
	c.problems = append(c.problems, fieldsBesides(written, c.prefix, templateFields...)...)
	if workspace.Spec.Template == nil {
		return Routing{}, append(c.problems, "spec.template: missing")
	}

	var notes []string
	if len(workspace.Spec.Contributions) > 0 {
		var names []string
		for _, contribution := range workspace.Spec.Contributions {
			names = append(names, contribution.Name)
		}
		notes = append(notes, fmt.Sprintf("spec.contributions: cannot be fetched, so any endpoints of %q are left out", names))
	}
	class := cmp.Or(workspace.Spec.RoutingClass, dwr.Class)
	if own, isOurs := dwr.ClassOf(class); isOurs {
		key := class + dwr.SettingInfix + dwr.SettingSleepAfter
		c.sleepAfter, c.sleepAfterField = strings.TrimSpace(workspace.Metadata.Annotations[key]), "metadata.annotations["+key+"]"
		options.Class = cmp.Or(options.Class, own)
	} else if options.Class == "" {
		notes = append(notes, fmt.Sprintf("spec.routingClass: %q is another controller's, so the default class is used; choose one with --class", class))
	}
	if options.Name == "" {
		c.nameField = "metadata.name"
	}
	options.Name = cmp.Or(options.Name, workspace.Metadata.Name)
	options.Namespace = cmp.Or(options.Namespace, workspace.Metadata.Namespace)
	if len(options.PodSelector) == 0 {
		options.PodSelector = map[string]string{labelDevWorkspaceName: cmp.Or(workspace.Metadata.Name, options.Name)}
	}

	routing, problems := c.convert(d.source, *workspace.Spec.Template, options)
	for _, note := range notes {
		routing.Notes = append(routing.Notes, oneLine(d.source+": "+note))
	}
	return routing, problems
}
