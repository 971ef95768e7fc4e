package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

func TestDataArrivesIntactBothWays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 1, bufferSize - 1, bufferSize, bufferSize + 1}
	for range 5 {
		sizes = append(sizes, random.IntN(2<<20))
	}
	for i, size := range sizes {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			client, server := open(t)
			ends := []*end{attach(t, client), attach(t, server)}
			data := [][]byte{noise(1, size), noise(2, sizes[(i+3)%len(sizes)])}
			var all sync.WaitGroup
			for at, e := range ends {
				all.Go(func() { e.hearsToTheEnd(t, data[1-at]) })
				all.Go(func() {
					pieces := rand.New(rand.NewPCG(uint64(i), uint64(at)))
					for rest := data[at]; len(rest) > 0; {
						n, err := e.Write(rest[:min(len(rest), 1+pieces.IntN(1<<pieces.IntN(20)))])
						if rest = rest[n:]; err != nil {
							t.Error(err)
							break
						}
					}
					_ = e.CloseWrite()
				})
			}
			all.Wait()
			for at, e := range ends {
				endsWith(t, e.relayed, "")
				if sent, received := e.tunnel.Sent.Load(), e.tunnel.Received.Load(); sent != int64(len(data[at])) || received != int64(len(data[1-at])) {
					t.Errorf("counted %d sent and %d received, want %d and %d", sent, received, len(data[at]), len(data[1-at]))
				}
			}
		})
	}
}

func TestAHalfCloseLeavesTheOtherWayOpen(t *testing.T) {
	fromEitherEnd(t, func(t *testing.T, x, y *Tunnel) {
		a, b := attach(t, x), attach(t, y)
		a.say(t, endOfData)
		check(t, a.CloseWrite())
		b.hearsToTheEnd(t, []byte(endOfData))
		b.say(t, "an answer")
		a.hears(t, "an answer")
		b.say(t, "and more")
		check(t, b.Close())
		a.hearsToTheEnd(t, []byte("and more"))
		endsWith(t, a.relayed, "")
		endsWith(t, b.relayed, "")
	})
}

// fill writes until the tunnel takes no more, and returns how much that was.
func fill(t *testing.T, e *end, data []byte) (written int) {
	t.Helper()
	for written < len(data) {
		check(t, e.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		n, err := e.Write(data[written:])
		if written += n; n == 0 && os.IsTimeout(err) {
			check(t, e.SetWriteDeadline(time.Now().Add(generous)))
			return written
		} else if !os.IsTimeout(err) {
			check(t, err)
		}
	}
	t.Fatalf("the tunnel took %d bytes that nobody read", written)
	return 0
}

// plenty is more than the kernel's buffers hold on the way.
var plenty = sync.OnceValue(func() []byte { return noise(3, 96<<20) })

func TestASlowReaderHoldsBackOnlyItsOwnWriter(t *testing.T) {
	fromEitherEnd(t, func(t *testing.T, x, y *Tunnel) {
		a, b := attach(t, x), attach(t, y)
		written := fill(t, a, plenty())
		b.say(t, "the other way")
		check(t, b.CloseWrite())
		a.hearsToTheEnd(t, []byte("the other way"))
		check(t, a.Close())
		b.hearsToTheEnd(t, plenty()[:written])
		endsWith(t, a.relayed, "")
		endsWith(t, b.relayed, "")
	})
}

func TestNoOtherEndPassesForAWholeTransfer(t *testing.T) {
	for name, c := range map[string]struct {
		cut         func(*end)
		here, there string
	}{
		"the program resets": {func(e *end) { _, _ = e.SetLinger(0), e.Close() }, "was reset", "was reset"},
		"the network breaks": {func(e *end) { _ = e.tunnel.Close() }, "broke", "broke"},
		"access ends":        {func(e *end) { e.cancel(fmt.Errorf("access has ended: %w", context.Canceled)) }, "access has ended", `closed: "access has ended"`},
	} {
		t.Run(name, func(t *testing.T) {
			fromEitherEnd(t, func(t *testing.T, x, y *Tunnel) {
				a, b := attach(t, x), attach(t, y)
				a.say(t, "the start")
				b.hears(t, "the start")
				c.cut(a)
				b.hearsAReset(t)
				endsWith(t, a.relayed, c.here)
				endsWith(t, b.relayed, c.there)
			})
		})
	}
}

func TestAProgramSeesAResetIfItsRelayIsKilled(t *testing.T) {
	x, y := open(t)
	a, b := attach(t, x), attach(t, y)
	a.say(t, "the start")
	b.hears(t, "the start")
	// The kernel does no more than this for a process that has died.
	check(t, b.near.Close())
	b.hearsAReset(t)
}

func TestARoutersNormalCloseIsNotTheEndOfTheData(t *testing.T) {
	for _, afterEnd := range []bool{false, true} {
		x, router := open(t)
		a := attach(t, x)
		if afterEnd {
			check(t, router.socket.WriteMessage(websocket.TextMessage, []byte(endOfData)))
		}
		check(t, router.socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")))
		endsWith(t, a.relayed, errTooEarly.Error())
		if !afterEnd {
			a.hearsAReset(t)
		}
	}
}

func TestAResetInAnUploadIsNoAcknowledgement(t *testing.T) {
	fromEitherEnd(t, func(t *testing.T, x, y *Tunnel) {
		// The write is told of the reset, and the read sees a clean end before that write has returned.
		in, feed := io.Pipe()
		relayed := startRelay(t, y, in, writerFunc(func([]byte) (int, error) {
			_ = feed.Close()
			time.Sleep(10 * time.Millisecond)
			return 0, syscall.ECONNRESET
		}))
		a := attach(t, x)
		a.say(t, "an upload")
		a.hearsAReset(t)
		endsWith(t, a.relayed, "was reset")
		endsWith(t, relayed, "was reset")
	})
}

func TestDataThatCannotBeDeliveredFailsBothEnds(t *testing.T) {
	fromEitherEnd(t, func(t *testing.T, x, y *Tunnel) {
		relayed := startRelay(t, y, strings.NewReader("goodbye"), writerFunc(func([]byte) (int, error) {
			// By now the far end has said that all is well.
			time.Sleep(50 * time.Millisecond)
			return 0, errors.New("broken pipe")
		}))
		a := attach(t, x)
		a.hearsToTheEnd(t, []byte("goodbye"))
		a.say(t, "too late")
		check(t, a.CloseWrite())
		endsWith(t, a.relayed, errUnread.Error())
		endsWith(t, relayed, errUnread.Error())
	})
}

func TestAccessEndsEvenIfNeitherProgramReads(t *testing.T) {
	x, y := open(t)
	a, b := attach(t, x), attach(t, y)
	fill(t, a, plenty())
	fill(t, b, plenty())
	b.cancel(errors.New("access has ended"))
	endsWith(t, b.relayed, "access has ended")
	b.hearsAReset(t)
	a.hearsAReset(t)
	endsWith(t, a.relayed, "the tunnel")
}
