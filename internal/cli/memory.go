package cli

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
)

const (
	// The heap is nearly all cache. Go's default would hold as much again in reserve.
	minGCPercent = 20
	// A small heap gets this much room all the same, or collecting would take a fifth of the CPU time.
	headroom     = 12 << 20
	maxGCPercent = 400
)

// fitMemory tells the runtime of the container's limit, and sizes its reserve for a server that holds a cache.
// GOMEMLIMIT and GOGC in the environment win.
func fitMemory(log logr.Logger) {
	if limit, err := memlimit.Set(); err == nil && limit < math.MaxInt64 {
		log.Info("Keeping within the memory limit", "MiB", limit>>20)
	}
	if os.Getenv("GOGC") == "" {
		paceGC(struct{}{})
	}
}

// paceGC runs again after each collection.
func paceGC(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), paceGC, struct{}{})
}

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*headroom/max(liveBytes, 1), minGCPercent), maxGCPercent))
}
