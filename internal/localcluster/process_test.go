package localcluster

import (
	"context"
	"net"
	"os/exec"
	"sync"
	"testing"
)

func TestAFreeAddressIsFreeWhileProgramsStart(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var starting sync.WaitGroup
	defer starting.Wait()
	defer stop()
	starting.Go(func() {
		for ctx.Err() == nil {
			_ = exec.CommandContext(ctx, "true").Run()
		}
	})
	for range 500 {
		address, _, err := FreeAddress(ctx)
		if err != nil {
			t.Fatal(err)
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}

func TestAFreeAddressIsNotGivenToAnotherProcess(t *testing.T) {
	first, _, err := FreeAddress(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// Another process counts for itself, and may arrive at the same port before a server listens there.
	portsTried.Add(-1)
	second, _, err := FreeAddress(t.Context())
	if err != nil || second == first {
		t.Errorf("after %s, got %s and %v", first, second, err)
	}
}
