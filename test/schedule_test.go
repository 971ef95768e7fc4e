package test

import (
	"flag"
	"path"
	"sync"
	"testing"
	"time"
)

// Go starts parallel tests in no useful order, so a test that takes a minute could start last, or keep others waiting while it
// sleeps. This package therefore applies -parallel itself, in prepare, and exempts the tests that call startFirst.
var (
	// slots has one element for each running test that counts towards -parallel.
	slots chan struct{}
	// running has the names of the tests that have a slot or need none. Their subtests need none either.
	running sync.Map
)

// takeOverParallelLimit makes -parallel the number of slots, and lifts Go's own limit.
func takeOverParallelLimit() error {
	flag.Parse()
	limit := flag.Lookup("test.parallel").Value.(flag.Getter)
	slots = make(chan struct{}, limit.Get().(int))
	return limit.Set("10000")
}

// startFirst lets a test and its subtests run without a slot, from the start of the run. It is for tests that take 15 s or more.
func startFirst(t *testing.T) {
	running.Store(t.Name(), true)
	t.Cleanup(func() { running.Delete(t.Name()) })
}

// takeSlot waits until the test may run, and holds its slot until the test has ended.
func takeSlot(t *testing.T) {
	for name := t.Name(); name != "."; name = path.Dir(name) {
		if _, ok := running.Load(name); ok {
			return
		}
	}
	slots <- struct{}{}
	running.Store(t.Name(), true)
	start := time.Now()
	t.Cleanup(func() {
		// The time that Go reports includes the wait for the slot.
		t.Logf("ran for %.1fs", time.Since(start).Seconds())
		running.Delete(t.Name())
		<-slots
	})
}
