package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// inspectYAML reports duplicate fields and checks the limits, which both have to happen before aliases and merge keys
// are expanded. The parser's own limit on aliases counts only nodes, so it misses aliases of long text.
func inspectYAML(text []byte, duplicate func(error)) error {
	in := inspector{duplicate: duplicate}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return explainSyntax(text, err)
		}
		if err := in.walk(root.Content[0], position{}, nil, ""); err != nil {
			return err
		}
	}
}

// explainSyntax adds the common causes of a syntax error that the parser does not name and that are hard to see in an editor.
func explainSyntax(text []byte, err error) error {
	var hint string
	switch {
	case strings.Contains(err.Error(), "exceeded max depth"):
		// The parser's own limit is higher than maxDepth, but is checked first.
		return errTooDeep
	case bytes.HasPrefix(text, []byte("```")):
		hint = "; remove the Markdown fence"
	case bytes.Contains(text, []byte("\u00a0")):
		hint = "; the file has no-break spaces, which do not count as spaces"
	case bytes.Contains(text, []byte("\n\t")) && !bytes.HasPrefix(text, []byte("{")):
		hint = "; indent with spaces, not tabs"
	}
	return fmt.Errorf("not valid YAML or JSON: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), hint)
}

type inspector struct {
	budget
	duplicate func(error)
	// aliases is the number of aliases that the walk is inside. A duplicate under an alias is reported only at the anchor.
	aliases int
}

// walk follows aliases. The depth limit stops the recursion if an alias is inside its own anchor.
func (in *inspector) walk(node *yaml.Node, at position, path *field.Path, key string) error {
	if node.Kind == yaml.AliasNode {
		in.aliases++
		defer func() { in.aliases-- }()
		node = node.Alias
	}
	if err := in.spend(at, len(key)+len(node.Value)); err != nil {
		return err
	}
	if node.Kind == yaml.MappingNode {
		return in.walkFields(node.Content, at, path)
	}
	for i, item := range node.Content {
		if err := in.walk(item, at.under(""), path.Index(i), ""); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) walkFields(keysAndValues []*yaml.Node, at position, path *field.Path) error {
	firstLines := map[string]int{}
	for pair := range slices.Chunk(keysAndValues, 2) {
		line, key := pair[0].Line, cmp.Or(pair[0].Alias, pair[0])
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: a key is a list or an object; if this is text such as {{name}}, put it in quotes", line)
		}
		child := path.Child(key.Value)
		if err := in.walk(pair[1], at.under(key.Value), child, key.Value); err != nil {
			return err
		}
		if first, seen := firstLines[key.Value]; !seen {
			firstLines[key.Value] = line
		} else if key.Tag != "!!merge" && in.aliases == 0 {
			in.duplicate(fmt.Errorf("line %d: %s: duplicate field, first set on line %d", line, child, first))
		}
	}
	return nil
}
