package tunnel

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Most connections are idle, so each owns only a small buffer, and borrows a large one while data flows.
const (
	smallBufferSize = 2 << 10
	bufferSize      = 64 << 10
	// BufferMemory limits the bytes in all large buffers of the process, because a peer that does not read keeps one borrowed.
	// A connection that gets none is slower, and still works.
	BufferMemory = 8 << 20
	// loanPeriod is how long a connection may wait for data with a large buffer.
	loanPeriod = 100 * time.Millisecond
)

var (
	buffers  = sync.Pool{New: func() any { return new([bufferSize]byte) }}
	borrowed atomic.Int32
)

// borrowBuffer returns nil if all large buffers are in use.
func borrowBuffer() *[bufferSize]byte {
	if borrowed.Add(1) > BufferMemory/bufferSize {
		borrowed.Add(-1)
		return nil
	}
	return buffers.Get().(*[bufferSize]byte)
}

func returnBuffer(buffer *[bufferSize]byte) {
	buffers.Put(buffer)
	borrowed.Add(-1)
}

// Pump passes a source's data to write until the source ends or either fails. It takes little memory while an idle
// source has a SetReadDeadline method, whose deadline it overwrites.
func Pump(source io.Reader, write func([]byte) error) (readErr, writeErr error) {
	small := make([]byte, smallBufferSize)
	for readErr == nil && writeErr == nil {
		var n int
		if n, readErr = source.Read(small); n > 0 {
			writeErr = write(small[:n])
		}
		if n == len(small) && readErr == nil && writeErr == nil {
			readErr, writeErr = pumpBurst(source, write)
		}
	}
	if errors.Is(readErr, io.EOF) {
		readErr = nil
	}
	return readErr, writeErr
}

// pumpBurst pumps with a large buffer for one loanPeriod, or to the end if the source has no deadlines.
func pumpBurst(source io.Reader, write func([]byte) error) (readErr, writeErr error) {
	large := borrowBuffer()
	if large == nil {
		return nil, nil
	}
	defer returnBuffer(large)
	if connection, ok := source.(interface{ SetReadDeadline(time.Time) error }); ok {
		_ = connection.SetReadDeadline(time.Now().Add(loanPeriod))
		defer connection.SetReadDeadline(time.Time{}) //nolint:errcheck // The next read reports a broken connection.
	}
	for readErr == nil && writeErr == nil {
		var n int
		if n, readErr = source.Read(large[:]); n > 0 {
			writeErr = write(large[:n])
		}
	}
	if errors.Is(readErr, os.ErrDeadlineExceeded) {
		readErr = nil
	}
	return readErr, writeErr
}
