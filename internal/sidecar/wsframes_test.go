package sidecar

import (
	"slices"
	"strings"
	"testing"
)

const (
	pingFrame = "\x89\x84mask\x81\x81\x81\x81"
	pongFrame = "\x8a\x00"
	textFrame = "\x81\x82maskhi"
)

func TestOnlyMessagesAreDataInAWebSocket(t *testing.T) {
	// The payloads look like frames of the other kind.
	long, huge := "\x82\x7e\x01\x00"+strings.Repeat("\x89", 256), "\x82\xff\x00\x00\x00\x00\x00\x01\x00\x00mask"+strings.Repeat("\x89", 1<<16)
	frames := []struct {
		bytes  string
		isData bool
	}{
		{pingFrame, false}, {textFrame, true}, {pongFrame, false}, {long, true}, {pingFrame, false}, {huge, true}, {pongFrame, false},
		{"\x01\x01a", true}, {pingFrame, false}, {"\x80\x00", true}, {pongFrame + textFrame + pongFrame, true}, {"\x88\x02\x03\xe8", false},
	}
	for _, pieceSize := range []int{1, 3, 1 << 20} {
		var scanner frameScanner
		for i, frame := range frames {
			found := false
			for piece := range slices.Chunk([]byte(frame.bytes), pieceSize) {
				found = scanner.hasData(piece) || found
			}
			if found != frame.isData {
				t.Errorf("in pieces of %d bytes, frame %d is data: %t", pieceSize, i, found)
			}
		}
	}
}
