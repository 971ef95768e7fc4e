package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// heartbeat is below the 30 s after which the strictest load balancers drop an idle connection.
	heartbeat = 20 * time.Second
	// maxSilence leaves time for the answer to a ping, which is sent after two heartbeats at the latest.
	maxSilence = 70 * time.Second
)

var errSilent = fmt.Errorf("the tunnel broke: nothing has arrived for %.0f s, so the network or the other end is down", maxSilence.Seconds())

// sendHeartbeats sends pongs, which need no reply, so a peer that reads slowly is not taken for dead. A peer that sends none of its
// own gets pings, which every WebSocket library answers. While the local program is not reading, only a failed heartbeat reveals
// a broken connection.
func (r *relay) sendHeartbeats(ctx context.Context, broke chan<- error) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		kind := websocket.PongMessage
		if isReading := len(r.writing) == 0; !r.hasHeard.Swap(false) && isReading {
			kind = websocket.PingMessage
		}
		if err := r.socket.WriteControl(kind, nil, time.Time{}); errors.Is(err, websocket.ErrCloseSent) {
			return
		} else if err != nil {
			broke <- fmt.Errorf("the tunnel broke: %w", err)
			return
		}
	}
}

// awaitPeer gives the next read its time. It is called before each read, so a wait for the local program never counts as silence.
func (r *relay) awaitPeer() {
	r.hasHeard.Store(true)
	// This fails only on a closed connection, which the read reports with a better error.
	_ = r.socket.SetReadDeadline(time.Now().Add(maxSilence))
}

// nextMessage is NextReader with a limit on the peer's silence.
func (r *relay) nextMessage() (kind int, _ io.Reader, _ error) {
	r.awaitPeer()
	kind, message, err := r.socket.NextReader()
	return kind, watchedMessage{message, r}, err
}

// watchedMessage renews the deadline within a message, which can take long on a slow network.
type watchedMessage struct {
	io.Reader
	relay *relay
}

func (m watchedMessage) Read(data []byte) (int, error) {
	m.relay.awaitPeer()
	return m.Reader.Read(data)
}
