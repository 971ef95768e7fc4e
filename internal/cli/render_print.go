package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func printDocuments(out io.Writer, objects []solver.Object) error {
	var documents [][]byte
	for _, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		delete(fields, "status")
		document, err := yaml.Marshal(fields)
		if err != nil {
			return err
		}
		documents = append(documents, document)
	}
	_, err := out.Write(bytes.Join(documents, []byte("---\n")))
	return err
}

func printRenderedURLs(out io.Writer, renderings []renderedRouting) error {
	rows := []string{"NAMESPACE\tROUTING\tENDPOINT\tURL\tINTERNAL URL\tNOTE"}
	for _, r := range renderings {
		for _, e := range r.endpoints {
			url, internal := "-", e.InternalURL(r.Namespace, e.Service(true))
			switch e.Publish {
			case solver.PublishRoute:
				url = e.URL(e.Origin)
			case solver.PublishInCluster:
				url = internal
			case solver.PublishNothing:
			}
			rows = append(rows, strings.Join([]string{r.Namespace, r.Name, e.Name, url, internal, cmp.Or(e.Note, "-")}, "\t"))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(table, strings.Join(rows, "\n"))
	return errors.Join(err, table.Flush())
}
