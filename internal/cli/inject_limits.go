package cli

import (
	"fmt"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
)

// maxTotalDocuments adds to the limits of render, because each pod is held against each routing.
const maxTotalDocuments = 10_000

func checkResources(resources []manifest.Resource) error {
	var size int
	var routings []manifest.Routing
	for _, r := range resources {
		if size += len(r.JSON); r.Routing != nil {
			routings = append(routings, *r.Routing)
		}
	}
	switch {
	case size > maxTotalSize:
		return fmt.Errorf("too large: the limit is %d MiB of documents in one run; give fewer at a time", maxTotalSize>>20)
	case len(resources) > maxTotalDocuments:
		return fmt.Errorf("too large: the limit is %d documents and list items in one run; give fewer at a time", maxTotalDocuments)
	}
	return checkTotal(routings)
}
