package tunnel

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
)

// frame encodes a client's frame, which is final unless more follows.
func frame(opcode byte, more bool, payload string) []byte {
	if !more {
		opcode |= 0x80
	}
	wire := []byte{opcode, 0x80 | byte(len(payload))}
	if len(payload) > 125 {
		wire = binary.BigEndian.AppendUint16([]byte{opcode, 0x80 | 126}, uint16(len(payload)))
	}
	// A mask of zeros leaves the payload readable.
	return append(append(wire, 0, 0, 0, 0), payload...)
}

// decodeFrames is a second, lenient reader of the format. It returns the most data that a tunnel may deliver, and
// reports whether the client has sent EOF and then closed normally.
func decodeFrames(wire []byte) (data []byte, isComplete bool) {
	sawEOF := false
	for len(wire) >= 2 {
		opcode, size, rest := wire[0]&0xf, uint64(wire[1]&0x7f), wire[2:]
		switch {
		case size == 126 && len(rest) >= 2:
			size, rest = uint64(binary.BigEndian.Uint16(rest)), rest[2:]
		case size == 127 && len(rest) >= 8:
			size, rest = binary.BigEndian.Uint64(rest), rest[8:]
		}
		if len(rest) < 4 {
			break
		}
		mask, payload := rest[:4], bytes.Clone(rest[4:][:min(size, uint64(len(rest)-4))])
		for i := range payload {
			payload[i] ^= mask[i%4]
		}
		wire = rest[4+len(payload):]
		switch {
		case opcode == websocket.CloseMessage:
			return data, sawEOF && len(payload) >= 2 && binary.BigEndian.Uint16(payload) == websocket.CloseNormalClosure
		case opcode == websocket.TextMessage:
			sawEOF = true
		case !sawEOF && (opcode == websocket.BinaryMessage || opcode == 0):
			data = append(data, payload...)
		}
	}
	return data, false
}

// recordedConn reads from a recording, and discards what is written to it.
type recordedConn struct {
	net.Conn
	recording io.Reader
}

func (c recordedConn) Read(data []byte) (int, error) {
	// On the fake clock, this lets the other direction finish first.
	time.Sleep(time.Millisecond)
	return c.recording.Read(data)
}
func (recordedConn) Write(data []byte) (int, error)   { return len(data), nil }
func (recordedConn) Close() error                     { return nil }
func (recordedConn) SetDeadline(time.Time) error      { return nil }
func (recordedConn) SetWriteDeadline(time.Time) error { return nil }
func (recordedConn) SetReadDeadline(time.Time) error  { return nil }

// replay relays what a client has sent after its handshake.
func replay(t *testing.T, wire []byte) (delivered []byte, err error) {
	r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET / HTTP/1.1\r\nHost: tunnel\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: " + Subprotocol + "\r\n\r\n")))
	check(t, err)
	var got bytes.Buffer
	// The test also fails if a goroutine of the tunnel never ends.
	synctest.Test(t, func(t *testing.T) {
		tunnel, acceptErr := Accept(hijackable{httptest.NewRecorder(), recordedConn{recording: bytes.NewReader(wire)}}, r)
		check(t, acceptErr)
		err = tunnel.Relay(t.Context(), stream{strings.NewReader(""), &got})
	})
	return got.Bytes(), err
}

var (
	eofFrame   = frame(websocket.TextMessage, false, endOfData)
	closeFrame = frame(websocket.CloseMessage, false, "\x03\xe8")
	wellFormed = slices.Concat(frame(websocket.BinaryMessage, true, "one "), frame(websocket.PingMessage, false, "ping"), frame(0, false, "two "),
		frame(websocket.BinaryMessage, false, strings.Repeat("x", 300)), eofFrame, closeFrame)
)

// Without this, FuzzFrames would pass for a tunnel that refuses everything.
func TestARecordedTunnelIsDelivered(t *testing.T) {
	if got, err := replay(t, wellFormed); err != nil || string(got) != "one two "+strings.Repeat("x", 300) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzFrames(f *testing.F) {
	data := frame(websocket.BinaryMessage, false, "data")
	for _, seed := range [][]byte{
		nil, wellFormed, wellFormed[:60], slices.Concat(data, closeFrame), slices.Concat(data, eofFrame), slices.Concat(eofFrame, data, closeFrame),
		slices.Concat(data, eofFrame, frame(websocket.CloseMessage, false, "\x03\xf3reset")),
		slices.Concat(frame(websocket.BinaryMessage, true, "unfinished"), eofFrame, closeFrame),
		[]byte("\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff\x01\x02\x03\x04endless"), []byte("\x82\x08unmasked"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		got, err := replay(t, wire)
		sent, isComplete := decodeFrames(wire)
		if !bytes.HasPrefix(sent, got) {
			t.Errorf("delivered %q, but the client sent %q", got, sent)
		}
		if err == nil && (!isComplete || len(got) < len(sent)) {
			t.Errorf("a transfer of %d of %d bytes looks complete; the client completed it: %t", len(got), len(sent), isComplete)
		}
	})
}
