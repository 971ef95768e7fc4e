package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// These are for one run. With the limits of each file they keep it under 256 MiB. docs/render.md lists them.
const (
	maxTotalSize      = 6 << 20
	maxTotalEndpoints = 50_000
	maxCopies         = 250_000
	maxOutputSize     = 64 << 20
	softMemoryLimit   = 160 << 20
)

// limitMemory makes the collector work harder near the limit, where it would let the heap double.
func limitMemory() (restore func()) {
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, softMemoryLimit))
	return func() { debug.SetMemoryLimit(before) }
}

func checkTotal(routings []manifest.Routing) error {
	var size, endpoints int
	for _, routing := range routings {
		size += routing.Size
		endpoints += countEndpoints(routing)
	}
	switch {
	case size > maxTotalSize:
		return fmt.Errorf("too large: the limit is %d MiB of routings in one run; give fewer at a time", maxTotalSize>>20)
	case endpoints > maxTotalEndpoints:
		return fmt.Errorf("too large: the limit is %d endpoints in one run; give fewer routings at a time", maxTotalEndpoints)
	}
	return nil
}

// checkCopies bounds what may be repeated for each endpoint: the config's labels and annotations, and who may log in.
func checkCopies(routing manifest.Routing, class config.Class, cfg *config.Config) error {
	entries := len(cfg.Labels) + len(cfg.Annotations)
	if class.Login {
		entries += len(routing.Spec.Access.Users) + len(routing.Spec.Access.Groups)
	}
	if endpoints := countEndpoints(routing); entries*endpoints > maxCopies {
		return fmt.Errorf("too large: %d endpoints times %d labels, annotations, users and groups pass the limit of %d", endpoints, entries, maxCopies)
	}
	return nil
}

func countEndpoints(routing manifest.Routing) (count int) {
	for _, endpoints := range routing.Spec.Endpoints {
		count += len(endpoints)
	}
	return count
}
