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
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

var errOutputTooLarge = fmt.Errorf("too large: the limit is %d MiB of output; give fewer routings at a time", maxOutputSize>>20)

// printout holds the output back until all of it is known to be sound.
type printout struct {
	format string
	notes  []string
	// chunks spare the copying of one growing buffer.
	chunks [][]byte
	size   int
}

func (p *printout) Write(text []byte) (int, error) {
	if p.size += len(text); p.size > maxOutputSize {
		return 0, errOutputTooLarge
	}
	p.chunks = append(p.chunks, bytes.Clone(text))
	return len(text), nil
}

func (p *printout) add(r renderedRouting) error {
	p.notes = append(p.notes, r.Notes...)
	switch p.format {
	case "urls":
		return p.addURLs(r)
	case "routing":
		return p.addDocument(r.WorkspaceRouting)
	}
	if len(r.objects) == 0 {
		p.notes = append(p.notes, fmt.Sprintf("%s: no objects: routing %s is stopped or exposes no endpoint", r.Source, r.Name))
	}
	for _, object := range r.objects {
		if err := p.addDocument(object); err != nil {
			return err
		}
	}
	return nil
}

func (p *printout) addDocument(object solver.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(fields, "status")
	return p.addFields(fields)
}

func (p *printout) addFields(fields map[string]any) error {
	sorted, err := sortKeys(fields)
	if err != nil {
		return err
	}
	if p.size > 0 {
		if _, err := io.WriteString(p, "---\n"); err != nil {
			return err
		}
	}
	// Indentation multiplies the lines of a string, so even one document has to meet the limit as it is written.
	encoder := yaml.NewEncoder(p)
	if err = encoder.Encode(sorted); err == nil {
		err = encoder.Close()
	}
	if p.size > maxOutputSize {
		return errOutputTooLarge
	}
	return err
}

// sortKeys uses up a value. The encoder's own order goes in a circle for keys such as 2, 10 and 1a, and so differs from run to run.
func sortKeys(value any) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		sorted := make(yaml.MapSlice, len(value))
		for i, key := range slices.Sorted(maps.Keys(value)) {
			// The encoder leaves it without quotes.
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

func (p *printout) addURLs(r renderedRouting) error {
	for _, e := range r.endpoints {
		url, internal := "-", e.InternalURL(r.Namespace, e.Service(true))
		switch e.Publish {
		case solver.PublishRoute:
			url = e.URL(e.Origin)
		case solver.PublishInCluster:
			url = internal
		case solver.PublishNothing:
		}
		if _, err := fmt.Fprintln(p, strings.Join([]string{r.Namespace, r.Name, e.Name, url, internal, cmp.Or(e.Note, "-")}, "\t")); err != nil {
			return err
		}
	}
	return nil
}

func (p *printout) print(cmd *cobra.Command) error {
	for _, note := range p.notes {
		cmd.PrintErrln(note)
	}
	return p.writeTo(cmd.OutOrStdout())
}

func (p *printout) writeTo(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	if p.format != "urls" {
		return cmp.Or(p.writeChunks(buffered), buffered.Flush())
	}
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(table, "NAMESPACE\tROUTING\tENDPOINT\tURL\tINTERNAL URL\tNOTE")
	return cmp.Or(err, p.writeChunks(table), table.Flush(), buffered.Flush())
}

func (p *printout) writeChunks(out io.Writer) error {
	for i, chunk := range p.chunks {
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		p.chunks[i] = nil
	}
	return nil
}
