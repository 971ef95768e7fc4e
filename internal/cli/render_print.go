package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

var errOutputTooLarge = fmt.Errorf("too large: the limit is %d MiB of output; give fewer routings at a time", maxOutputSize>>20)

// bufferedOutput keeps the output in memory until all of the input is known to be valid.
type bufferedOutput struct {
	format string
	notes  []string
	// chunks needs less memory than one buffer, which is copied whenever it grows.
	chunks [][]byte
	size   int
}

func (b *bufferedOutput) Write(text []byte) (int, error) {
	if b.size += len(text); b.size > maxOutputSize {
		return 0, errOutputTooLarge
	}
	b.chunks = append(b.chunks, bytes.Clone(text))
	return len(text), nil
}

func (b *bufferedOutput) add(r renderedRouting) error {
	b.notes = append(b.notes, r.Notes...)
	switch b.format {
	case "urls":
		return b.addURLs(r)
	case "routing":
		return b.addDocument(r.WorkspaceRouting)
	}
	if len(r.objects) == 0 {
		b.notes = append(b.notes, fmt.Sprintf("%s: no objects: routing %s is stopped or exposes no endpoint", r.Source, r.Name))
	}
	for _, object := range r.objects {
		if err := b.addDocument(object); err != nil {
			return err
		}
	}
	return nil
}

func (b *bufferedOutput) addDocument(object solver.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	return b.addFields(fields)
}

func (b *bufferedOutput) addFields(fields map[string]any) error {
	sorted, err := sortKeys(fields)
	if err != nil {
		return err
	}
	if b.size > 0 {
		if _, err := io.WriteString(b, "---\n"); err != nil {
			return err
		}
	}
	// Indenting a string of many lines can make a single document huge, so the encoder has to write through the size limit.
	encoder := yaml.NewEncoder(b)
	if err = encoder.Encode(sorted); err == nil {
		err = encoder.Close()
	}
	if b.size > maxOutputSize {
		return errOutputTooLarge
	}
	return err
}

// sortKeys orders all keys, modifying lists in place. The encoder's own order is random for keys such as 2, 10 and 1a.
func sortKeys(value any) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		sorted := make(yaml.MapSlice, len(value))
		for i, key := range slices.Sorted(maps.Keys(value)) {
			// The encoder does not quote this key.
			if key == "<<" {
				return nil, errors.New(`a key "<<" cannot be printed: YAML would read it as a merge`)
			}
			sorted[i].Key = key
			if sorted[i].Value, err = sortKeys(value[key]); err != nil {
				return nil, err
			}
		}
		return sorted, nil
	case []any:
		for i := range value {
			if value[i], err = sortKeys(value[i]); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func (b *bufferedOutput) addURLs(r renderedRouting) error {
	for _, e := range r.endpoints {
		url, internal := "-", e.InternalURL(r.Namespace, e.Service(true))
		switch e.Publish {
		case solver.PublishRoute:
			url = e.URL(e.Origin)
		case solver.PublishInCluster:
			url = internal
		case solver.PublishNothing:
		}
		if _, err := fmt.Fprintln(b, strings.Join([]string{r.Namespace, r.Name, e.Name, url, internal, cmp.Or(e.Note, "-")}, "\t")); err != nil {
			return err
		}
	}
	return nil
}

func (b *bufferedOutput) print(cmd *cobra.Command) error {
	for _, note := range b.notes {
		cmd.PrintErrln(note)
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if b.format != "urls" {
		b.drainTo(out)
		return out.Flush()
	}
	t := newTable(out)
	t.row("", "NAMESPACE", "ROUTING", "ENDPOINT", "URL", "INTERNAL URL", "NOTE")
	b.drainTo(t)
	return cmp.Or(t.Flush(), out.Flush())
}

// drainTo releases each chunk once it is written, because a table keeps its own copy. The caller's Flush returns any write error.
func (b *bufferedOutput) drainTo(out io.Writer) {
	for i, chunk := range b.chunks {
		_, _ = out.Write(chunk)
		b.chunks[i] = nil
	}
}
