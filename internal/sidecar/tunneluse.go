package sidecar

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// replyTimeout is how long a packet that may be an SSH keep-alive waits for its reply, before it counts as use.
const replyTimeout = 2 * time.Second

// tunnelMeter calls record for the data in a tunnel that counts as use.
type tunnelMeter struct {
	record func()

	mu                 sync.Mutex
	hasSent, speaksSSH [2]bool
	unanswered         unanswered
	noReply            *time.Timer
}

func (m *tunnelMeter) observe(from side, data []byte) {
	if len(data) == 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Many servers greet whoever connects, which may be doctor or a health check.
	isGreeting := from == appSide && m.hasSent == [2]bool{}
	if !m.hasSent[from] {
		m.hasSent[from], m.speaksSSH[from] = true, bytes.HasPrefix(data, []byte("SSH-2.0-"))
	}
	isUse := !isGreeting
	if m.speaksSSH[clientSide] && m.speaksSSH[appSide] {
		m.unanswered, isUse = m.unanswered.after(from, len(data))
		m.awaitReply()
	}
	if isUse {
		m.record()
	}
}

// awaitReply runs the timer for as long as a packet is unanswered. It must be called with mu held.
func (m *tunnelMeter) awaitReply() {
	switch isWaiting := m.unanswered != (unanswered{}); {
	case isWaiting && m.noReply == nil:
		m.noReply = time.AfterFunc(replyTimeout, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.unanswered, m.noReply = unanswered{}, nil
			m.record()
		})
	case !isWaiting && m.noReply != nil:
		m.noReply.Stop()
		m.noReply = nil
	}
}

// meteredConn is a tunnel's connection to the app. The WebSocket's own heartbeats never reach it.
type meteredConn struct {
	*net.TCPConn
	meter *tunnelMeter
}

func (c meteredConn) Read(data []byte) (int, error) {
	n, err := c.TCPConn.Read(data)
	c.meter.observe(appSide, data[:n])
	return n, err
}

// Write observes the data first, so that the app's reply cannot be observed before it.
func (c meteredConn) Write(data []byte) (int, error) {
	c.meter.observe(clientSide, data)
	return c.TCPConn.Write(data)
}
