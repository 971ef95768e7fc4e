package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// table aligns rows in columns. It removes control characters from the cells, since other users may have written them.
type table struct{ *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(indent string, cells ...string) {
	for i := range cells {
		cells[i] = client.Printable(cells[i])
	}
	_, _ = fmt.Fprintln(t, indent+strings.TrimRight(strings.Join(cells, "\t"), "\t")) // Flush returns any write error.
}
