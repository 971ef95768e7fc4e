package inventory

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// writeTable gives every row the same number of fields, for awk. Like kubectl, it writes nothing if there are no rows.
func writeTable(out io.Writer, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	slices.SortFunc(rows, compareRows)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// The endpoints come last, so that one long list does not widen every row.
	fmt.Fprintln(table, "NAMESPACE\tNAME\tDEVWORKSPACE\tPHASE\tCLASS\tACCESS\tGROUP\tSHARE\tUNTIL\tENDPOINTS")
	for _, r := range rows {
		until, endpoints := "", "*"
		if !r.until.IsZero() {
			until = r.until.UTC().Format(time.RFC3339)
		}
		if !r.opensAll {
			endpoints = cmp.Or(joinFields(r.endpoints, ","), "-")
		}
		fmt.Fprintf(table, "%s\t%s\n", joinFields([]string{r.namespace, r.name, r.devWorkspace, r.phase, r.class, string(r.basis), r.group, r.share, until}, "\t"), endpoints)
	}
	return table.Flush()
}

// separators matches what would split a field or a list, and the escape character itself.
var separators = regexp.MustCompile(`[\p{Z},%]`)

// joinFields writes each text as one word, and an empty one as a dash.
func joinFields(texts []string, separator string) string {
	words := make([]string, len(texts))
	for i, text := range texts {
		switch text {
		case "-", "*":
			words[i] = fmt.Sprintf("%%%X", text)
		default:
			words[i] = cmp.Or(separators.ReplaceAllStringFunc(client.Printable(text), url.PathEscape), "-")
		}
	}
	return strings.Join(words, separator)
}

// notes says what the table leaves out, and what may be wrong with the query.
func (s *search) notes() (notes []string) {
	addf := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	name := s.who.User
	switch {
	case len(s.rows) == 0 && s.OwnedOnly:
		addf("%q owns no workspace.%s", name, s.spelling.Hint())
	case len(s.rows) == 0:
		addf("found no workspace that %q owns or may open.%s", name, s.spelling.Hint())
	case !s.spelling.IsListed:
		addf("no workspace or share lists %q by name.%s", name, s.spelling.Hint())
	}
	if s.isOpenShiftName {
		addf("%q is taken as an OpenShift user name, as in class %s. In class %s, people are known by email address.", name, naming.OpenShiftOAuthClass, naming.OIDCClass)
	}
	if isBlocked, _ := s.blocks.Of(s.who); isBlocked {
		addf("%q is blocked, and so cannot open any workspace in class %s, even if it is listed. A block has no effect in class %s.", name, naming.OIDCClass, naming.OpenShiftOAuthClass)
	}
	if s.OwnedOnly {
		return notes
	}
	if unmatched := sets.New(s.Groups...).Difference(s.matchedGroups); len(unmatched) > 0 {
		addf("these groups open no workspace, so check their spelling and case: %q", sets.List(unmatched))
	}
	if count := s.othersWithGroups; count > 0 && !isAccount(s.who) {
		subject := map[bool]string{true: "workspace names", false: "workspaces name"}[count == 1]
		addf("%d further %s groups. The cluster does not know a person's groups; add each of theirs with --group.", count, subject)
	}
	addf("anyone can open an endpoint with no login, or use a link that they have been given. Those are not listed.")
	return notes
}
