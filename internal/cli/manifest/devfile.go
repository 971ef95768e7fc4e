package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// DevfileOptions is what a routing needs and a devfile does not say. Every field may be empty.
type DevfileOptions struct {
	// Name is by default made from the devfile's name.
	Name      string
	Namespace string
	// PodSelector is by default app=NAME.
	PodSelector  map[string]string
	Class, Owner string
}

// devfile has the parts that matter here. The schema of the routing checks the endpoints.
type devfile struct {
	SchemaVersion string `json:"schemaVersion"`
	Metadata      struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Parent     object            `json:"parent"`
	Variables  map[string]string `json:"variables"`
	Components []object          `json:"components"`
}

// A misspelt container or endpoints would otherwise pass for a devfile without endpoints.
var (
	componentFields = []string{"name", "attributes", "container", "kubernetes", "openshift", "volume", "image", "plugin", "custom"}
	containerFields = []string{
		"annotation", "args", "command", "cpuLimit", "cpuRequest", "dedicatedPod", "endpoints", "env", "image",
		"memoryLimit", "memoryRequest", "mountSources", "sourceMapping", "volumeMounts",
	}
	endpointFields = []string{"name", "targetPort", "exposure", "protocol", "secure", "path", "attributes", "annotation"}

	accents   = regexp.MustCompile(`\p{Mn}`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// Devfile returns a routing for the endpoints of a devfile's container components.
func (f File) Devfile(options DevfileOptions) (Routing, error) {
	documents, problems := f.documents()
	if len(documents) != 1 {
		if len(problems) == 0 {
			return Routing{}, fmt.Errorf("%s: holds %d documents, and a devfile is one", f.Name, len(documents))
		}
		return Routing{}, errors.Join(problems...)
	}
	routing, found := convertDevfile(documents[0], options)
	for _, problem := range found {
		problems = append(problems, documents[0].errorf("%s", problem))
	}
	return routing, errors.Join(problems...)
}

func convertDevfile(d *document, options DevfileOptions) (Routing, []string) {
	var file devfile
	if _, err := decode(d.Object, &file); err != nil {
		return Routing{}, []string{describeDecoding("", err)}
	}
	switch {
	case file.SchemaVersion == "" && d.GetKind() == routingKind:
		return Routing{}, []string{"schemaVersion: missing; this is a WorkspaceRouting, which render takes with -f"}
	case !strings.HasPrefix(file.SchemaVersion, "2."):
		return Routing{}, []string{"schemaVersion: must be that of a devfile 2, such as 2.3.0"}
	}

	c := converter{variables: file.Variables, endpoints: object{}, origins: map[string]string{}}
	if file.Parent != nil {
		c.problems = append(c.problems, "parent: cannot be fetched, so its endpoints would be missing; copy its container components into this file and remove parent")
	}
	for i, component := range file.Components {
		c.addComponent(fmt.Sprintf("components[%d]", i), component)
	}

	name := cmp.Or(options.Name, shortName(file.Metadata.Name))
	selector := object{}
	for key, value := range options.PodSelector {
		selector[key] = value
	}
	if len(selector) == 0 {
		selector["app"] = shortName(name)
	}
	converted := &document{source: d.source}
	converted.Object = object{"spec": object{
		"podSelector": selector, "routingClass": options.Class, "access": object{"owner": options.Owner}, "endpoints": c.endpoints,
	}}
	converted.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(routingKind))
	converted.SetName(name)

	routing, found := admitRouting(converted, options.Namespace)
	for _, problem := range found {
		c.problems = append(c.problems, c.inUsersTerms(problem))
	}
	return routing, c.problems
}

// shortName makes text fit both an object's name and a label's value.
func shortName(text string) string {
	plain := accents.ReplaceAllString(norm.NFKD.String(text), "")
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(plain), "-"), "-")
	return cmp.Or(strings.TrimSuffix(name[:min(len(name), validation.LabelValueMaxLength)], "-"), "workspace")
}

type converter struct {
	variables map[string]string
	endpoints object
	// origins has the path in the devfile of each container, by name.
	origins  map[string]string
	problems []string
	// inserted counts the bytes that came from variables.
	inserted int
}

func (c *converter) addComponent(path string, component object) {
	c.problems = append(c.problems, fieldsBesides(component, path+".", componentFields...)...)
	if component["plugin"] != nil {
		c.problems = append(c.problems, path+".plugin: cannot be fetched, so its endpoints would be missing; replace it with its container components")
	}
	if component["container"] == nil {
		return
	}
	name, _ := component["name"].(string)
	container, isObject := component["container"].(object)
	switch {
	case name == "":
		c.problems = append(c.problems, path+".name: must be a string that is not empty")
		return
	case c.origins[name] != "":
		c.problems = append(c.problems, fmt.Sprintf("%s.name: %q is also the name of %s", path, name, c.origins[name]))
		return
	case !isObject:
		c.problems = append(c.problems, path+".container: must be an object")
		return
	}
	c.origins[name] = path
	c.problems = append(c.problems, fieldsBesides(container, path+".container.", containerFields...)...)

	endpoints, isList := container["endpoints"].([]any)
	for i, value := range endpoints {
		if endpoint, ok := value.(object); ok {
			endpoints[i] = c.endpoint(fmt.Sprintf("%s.container.endpoints[%d]", path, i), endpoint)
		}
	}
	if !isList || len(endpoints) > 0 {
		c.endpoints[name] = container["endpoints"]
	}
}

func (c *converter) endpoint(path string, written object) object {
	c.problems = append(c.problems, fieldsBesides(written, path+".", endpointFields...)...)
	endpoint := object{}
	for _, name := range endpointFields {
		if value, ok := written[name]; ok {
			endpoint[name] = c.substitute(path+"."+name, value)
		}
	}
	endpoint["annotations"] = endpoint["annotation"]
	delete(endpoint, "annotation")
	return endpoint
}

// inUsersTerms points a problem of the routing at the devfile's field or at the flag.
func (c *converter) inUsersTerms(problem string) string {
	renames := [][2]string{
		{"metadata.name", "--name"}, {"spec.podSelector", "--pod-selector"}, {"spec.routingClass", "--class"},
		{"spec.access.owner", "--owner"}, {"spec.endpoints:", "components:"},
	}
	for name, path := range c.origins {
		for _, next := range []string{"[", ":"} {
			to := path + ".container.endpoints" + next
			// The schema and the CEL rules spell a map's key differently.
			renames = append(renames, [2]string{"spec.endpoints." + name + next, to}, [2]string{"spec.endpoints[" + name + "]" + next, to})
		}
	}
	i := slices.IndexFunc(renames, func(rename [2]string) bool { return strings.HasPrefix(problem, rename[0]) })
	if i < 0 {
		return problem
	}
	return strings.Replace(renames[i][1]+problem[len(renames[i][0]):], "].annotations", "].annotation", 1)
}
