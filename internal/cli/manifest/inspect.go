package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// inspectYAML finds what shows only before aliases and merge keys are expanded: duplicate fields,
// and whether expanding is safe. The parser's own guard counts nodes, so it misses aliases of long text.
func inspectYAML(text []byte) (duplicates []error, err error) {
	in := inspector{sizes: map[*yaml.Node]int{}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for total := 0; ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return in.duplicates, nil
		} else if err != nil {
			return in.duplicates, explainSyntax(text, err)
		}
		if total += in.measure(&root, nil); total > maxExpandedSize {
			return in.duplicates, fmt.Errorf("too large: its values and aliases expand to more than %d MiB", maxExpandedSize>>20)
		}
	}
}

// explainSyntax names the usual causes, which the parser does not and an editor hides.
func explainSyntax(text []byte, err error) error {
	var hint string
	switch {
	case bytes.HasPrefix(text, []byte("```")):
		hint = "; remove the Markdown fence"
	case bytes.Contains(text, []byte("\u00a0")):
		hint = "; the file has no-break spaces, which do not count as spaces"
	case bytes.Contains(text, []byte("\n\t")) && !bytes.HasPrefix(text, []byte("{")):
		hint = "; indent with spaces, not tabs"
	}
	return fmt.Errorf("not valid YAML or JSON: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), hint)
}

const (
	maxExpandedSize = 2 * maxFileSize
	// Millions of tiny values cost more than their text.
	nodeSize = 8
)

type inspector struct {
	// sizes holds the expanded size of each anchor.
	sizes      map[*yaml.Node]int
	duplicates []error
}

// measure returns about how many bytes a node expands to, and notes duplicates on the way.
func (in *inspector) measure(node *yaml.Node, path *field.Path) int {
	const endless = maxExpandedSize + 1
	if node.Kind == yaml.AliasNode {
		if size, ok := in.sizes[node.Alias]; ok {
			return size
		}
		// The alias is inside its own anchor.
		return endless
	}
	size := len(node.Value) + nodeSize
	firstLines := map[string]int{}
	for i, child := range node.Content {
		childPath := path
		switch {
		case node.Kind == yaml.SequenceNode:
			childPath = path.Index(i)
		case node.Kind == yaml.MappingNode && i%2 == 1:
			key := node.Content[i-1]
			childPath = path.Child(key.Value)
			if first, ok := firstLines[key.Value]; ok && key.Tag != "!!merge" {
				in.duplicates = append(in.duplicates, fmt.Errorf("line %d: %s: duplicate field, first set on line %d", key.Line, childPath, first))
			} else {
				firstLines[key.Value] = key.Line
			}
		}
		size = min(size+in.measure(child, childPath), endless)
	}
	if node.Anchor != "" {
		in.sizes[node] = size
	}
	return size
}
