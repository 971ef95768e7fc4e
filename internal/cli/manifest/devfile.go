package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// DevfileOptions are the settings that a routing needs and a devfile lacks. Every field may be empty.
type DevfileOptions struct {
	// Name defaults to the devfile's name, shortened. For a DevWorkspace, all defaults come from that object.
	Name      string
	Namespace string
	// PodSelector defaults to app=NAME.
	PodSelector  map[string]string
	Class, Owner string
}

// devfile has the fields that the conversion reads. The routing's schema validates the endpoints afterwards.
type devfile struct {
	SchemaVersion string `json:"schemaVersion"`
	Metadata      struct {
		Name string `json:"name"`
	} `json:"metadata"`
	template
}

// template has the fields that a devfile and a DevWorkspace have in common.
type template struct {
	Parent     object            `json:"parent"`
	Variables  map[string]string `json:"variables"`
	Components []object          `json:"components"`
}

// Unknown fields are errors, because a misspelt "container" or "endpoints" would silently give a routing without endpoints.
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

// Devfile returns a routing for the endpoints of the container components of a devfile or a DevWorkspace.
func (f File) Devfile(options DevfileOptions) (Routing, error) {
	var problems Problems
	documents := f.documents(&problems)
	if len(documents) != 1 {
		if problems.Err() == nil {
			problems.Add(f.Name, fmt.Sprintf("holds %d documents, and a devfile is one", len(documents)))
		}
		return Routing{}, problems.Err()
	}
	routing, found := convertDevfile(documents[0], options)
	problems.Add(documents[0].source, found...)
	return routing, problems.Err()
}

func convertDevfile(d *document, options DevfileOptions) (Routing, []string) {
	if err := checkValues(d.Object); err != nil {
		return Routing{}, []string{err.Error()}
	}
	if d.GetKind() == devWorkspaceKind {
		return convertDevWorkspace(d, options)
	}
	var file devfile
	if _, err := decode(d.Object, &file); err != nil {
		// The decoder puts the embedded struct into the path.
		return Routing{}, []string{strings.TrimPrefix(describeDecoding("", err), "template.")}
	}
	switch {
	case file.SchemaVersion == "" && d.GetKind() == routingKind:
		return Routing{}, []string{"schemaVersion: missing; this is a WorkspaceRouting, which render takes with -f"}
	case file.SchemaVersion == "" && d.GetKind() != "":
		return Routing{}, []string{fmt.Sprintf("kind: found %q, and --devfile takes one devfile or one DevWorkspace", d.GetKind())}
	case !strings.HasPrefix(file.SchemaVersion, "2."):
		return Routing{}, []string{"schemaVersion: must be that of a devfile 2, such as 2.3.0"}
	}
	options.Name = cmp.Or(options.Name, shortName(file.Metadata.Name))
	return new(converter).convert(d.source, file.template, options)
}

func (c *converter) convert(source string, t template, options DevfileOptions) (Routing, []string) {
	c.variables, c.endpoints, c.componentPaths = t.Variables, object{}, map[string]string{}
	if t.Parent != nil {
		c.problems = append(c.problems, c.prefix+"parent: cannot be fetched, so its endpoints would be missing; copy its container components into this file and remove parent")
	}
	for i, component := range t.Components {
		c.addComponent(fmt.Sprintf("%scomponents[%d]", c.prefix, i), component)
	}

	selector := object{}
	for key, value := range options.PodSelector {
		selector[key] = value
	}
	if len(selector) == 0 {
		selector["app"] = shortName(options.Name)
	}
	converted := &document{source: source}
	converted.Object = object{"spec": object{
		"podSelector": selector, "routingClass": options.Class, "access": object{"owner": options.Owner}, "endpoints": c.endpoints,
		"sleepAfter": c.sleepAfter,
	}}
	converted.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(routingKind))
	converted.SetName(options.Name)
	converted.SetNamespace(options.Namespace)

	routing, found := admitRouting(converted, "")
	for _, problem := range found {
		c.problems = append(c.problems, c.inUsersTerms(problem))
	}
	return routing, c.problems
}

// shortName turns text into a string that is valid both as an object's name and as a label's value.
func shortName(text string) string {
	// Unicode decomposition can make text many times longer, and only the start is needed.
	plain := accents.ReplaceAllString(norm.NFKD.String(text[:min(len(text), 1024)]), "")
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(plain), "-"), "-")
	return cmp.Or(strings.TrimSuffix(name[:min(len(name), validation.LabelValueMaxLength)], "-"), "workspace")
}

// converter turns the template of a devfile or a DevWorkspace into a routing.
type converter struct {
	// prefix is the template's field path in the document.
	prefix string
	// nameField is the field that the routing's name comes from. It is empty if the name comes from --name.
	nameField string
	// sleepAfter is a DevWorkspace's idle time, and sleepAfterField the annotation that it comes from.
	sleepAfter, sleepAfterField string

	variables      map[string]string
	endpoints      object
	componentPaths map[string]string
	problems       []string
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
	case len(name) > maxKeyPathSize:
		// The name becomes a key in the routing, so the limit on the length of keys applies.
		c.problems = append(c.problems, path+".name: a component's name may have 63 characters")
		return
	case c.componentPaths[name] != "":
		c.problems = append(c.problems, fmt.Sprintf("%s.name: %q is also the name of %s", path, name, c.componentPaths[name]))
		return
	case !isObject:
		c.problems = append(c.problems, path+".container: must be an object")
		return
	}
	c.componentPaths[name] = path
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

// inUsersTerms replaces the routing's field path in a problem with the devfile's field or the flag that the value came from.
func (c *converter) inUsersTerms(problem string) string {
	renames := [][2]string{
		{"metadata.name:", cmp.Or(c.nameField, "--name") + ":"}, {"spec.podSelector", "--pod-selector"}, {"spec.routingClass", "--class"},
		{"spec.access.owner", "--owner"}, {"spec.endpoints:", c.prefix + "components:"}, {"spec.sleepAfter", c.sleepAfterField},
	}
	for name, path := range c.componentPaths {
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
