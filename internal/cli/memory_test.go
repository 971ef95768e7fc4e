package cli

import "testing"

func TestASmallHeapGetsRoomAndALargeOneLittleReserve(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 400, 2: 400, 12: 100, 24: 50, 60: 20, 400: 20} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("%d MiB live: GC at %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
