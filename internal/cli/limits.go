package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// These limits apply to one run of render or inject. With the limits for each file, they keep the process under 256 MiB.
// docs/render.md lists them.
const (
	maxTotalSize = 6 << 20
	// maxTotalDocuments applies only to inject, which matches every pod against every routing.
	maxTotalDocuments = 10_000
	maxCopies         = 250_000
	maxOutputSize     = 80 << 20
	softMemoryLimit   = 160 << 20
)

// limitMemory sets a soft limit, because by default the garbage collector lets the heap grow to twice its live size.
func limitMemory() (restore func()) {
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, softMemoryLimit))
	return func() { debug.SetMemoryLimit(before) }
}

func checkTotalRoutings(routings []manifest.Routing) error {
	size := 0
	for _, routing := range routings {
		size += routing.Size
	}
	if size > maxTotalSize {
		return fmt.Errorf("too large: the limit is %d MiB of routings in one run; give fewer at a time", maxTotalSize>>20)
	}
	return nil
}

func checkTotalResources(resources []manifest.Resource) error {
	size := 0
	for _, r := range resources {
		size += len(r.JSON)
	}
	switch {
	case size > maxTotalSize:
		return fmt.Errorf("too large: the limit is %d MiB of documents in one run; give fewer at a time", maxTotalSize>>20)
	case len(resources) > maxTotalDocuments:
		return fmt.Errorf("too large: the limit is %d documents and list items in one run; give fewer at a time", maxTotalDocuments)
	}
	return nil
}

// checkCopies limits the entries that rendering repeats for each endpoint: the config's labels and annotations, and the access lists.
func checkCopies(routing manifest.Routing, class config.Class, cfg *config.Config) error {
	endpoints, entries := 0, len(cfg.Labels)+len(cfg.Annotations)
	if class.Login {
		entries += len(routing.Spec.Access.Users) + len(routing.Spec.Access.Groups)
	}
	for _, list := range routing.Spec.Endpoints {
		endpoints += len(list)
	}
	if entries*endpoints > maxCopies {
		return fmt.Errorf("too large: %d endpoints times %d labels, annotations, users and groups pass the limit of %d", endpoints, entries, maxCopies)
	}
	return nil
}
