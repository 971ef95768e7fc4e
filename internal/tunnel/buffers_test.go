package tunnel

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// These tests count the process's buffers, so they must not run beside others.

func TestAnIdleConnectionReturnsItsLargeBuffer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before := borrowed.Load()
		source, feed := net.Pipe()
		var got bytes.Buffer
		ended := make(chan [2]error)
		go func() {
			readErr, writeErr := Pump(source, func(data []byte) error { got.Write(data); return nil })
			ended <- [2]error{readErr, writeErr}
		}()
		sent := noise(1, 3*bufferSize)
		for range 2 {
			_, err := feed.Write(sent)
			check(t, err)
			during := borrowed.Load() - before
			time.Sleep(time.Second)
			if after := borrowed.Load() - before; during != 1 || after != 0 {
				t.Errorf("%d buffers were borrowed during a burst, and %d after it", during, after)
			}
		}
		check(t, feed.Close())
		if errs := <-ended; errs != [2]error{} || !bytes.Equal(got.Bytes(), bytes.Repeat(sent, 2)) {
			t.Errorf("got %d bytes, %v", got.Len(), errs)
		}
	})
}

func TestATunnelWorksWithNoLargeBufferLeft(t *testing.T) {
	for large := borrowBuffer(); large != nil; large = borrowBuffer() {
		defer returnBuffer(large)
	}
	client, server := open(t)
	sent := noise(2, 3*bufferSize)
	var got bytes.Buffer
	clientRelayed, serverRelayed := startRelay(t, client, bytes.NewReader(sent), io.Discard), startRelay(t, server, bytes.NewReader(nil), &got)
	endsWith(t, clientRelayed, "")
	endsWith(t, serverRelayed, "")
	if !bytes.Equal(got.Bytes(), sent) {
		t.Errorf("got %d bytes, want the %d that were sent", got.Len(), len(sent))
	}
}
