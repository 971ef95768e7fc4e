package sidecar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	maxProbeMessages     = 8
	maxProbeMessageBytes = 256
	// keyHolder names a caller who has signed their own token, in the log and in the quota of guests.
	keyHolder = "system:probe"
)

// serveProbe serves access.ProbePath, which never reaches the app. A probe is counted and cut as a forwarded request is.
func (s *Sidecar) serveProbe(w http.ResponseWriter, r *http.Request, scope *requestScope, key []byte, client *loginClient) {
	if !s.admitProbe(w, r, scope, key, client) {
		return
	}
	scope.policy = nil // As in forward.
	reserved := s.reserve(w, r, scope)
	if reserved == nil {
		return
	}
	defer reserved.release()
	web.Admit(w, r)
	if reserved.isGuest() {
		r = web.LimitSockets(r)
	}

	query := r.URL.Query()
	seconds, _ := strconv.ParseUint(query.Get(access.ParamIdle), 10, 32)
	idle := min(time.Duration(seconds)*time.Second, access.MaxProbeIdle)
	ctx, done := s.connections.Track(r.Context(), scope)
	defer done()
	limit := access.ProbeTime
	kind := access.ProbeKind(query.Get(access.ParamProbe))
	if kind != access.ProbeUpload {
		limit += idle
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer web.Interrupt(ctx, w, abortDelay)()
	switch kind {
	case access.ProbeWebSocket:
		echoMessages(ctx, w, r)
	case access.ProbeUpload:
		receiveUpload(w, r)
	case access.ProbeStream:
		sendStream(ctx, w, idle)
	default:
		web.WriteStatus(w, http.StatusNotFound)
	}
}

// admitProbe ignores cookies, and refuses what a page sends. So neither another site nor the holder of a link can use a probe.
func (s *Sidecar) admitProbe(w http.ResponseWriter, r *http.Request, scope *requestScope, key []byte, client *loginClient) bool {
	token := r.Header.Get(access.ProbeHeader)
	if token == "" || r.Header.Get("Origin") != "" {
		scope.policy.show(w, r, pageOnlyDoctor)
		return false
	}
	if expiry, err := access.VerifyProbe(key, scope.origin, token); err == nil && scope.app.Port != 0 {
		scope.byRoutingKey = true
		scope.session = session{Login: access.Login{Identity: access.Identity{User: keyHolder}}, expiry: expiry}
		return true
	}
	// A caller with a token is never sent to a login.
	return s.tokens.verify(w, r, scope, client, token) && authorise(w, r, scope, s.tokens.logRefusal, nil)
}

func hasLostAccess(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errAccessEnded) }

func echoMessages(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	// If the router has dropped the Upgrade header, this responds with 400 or 426.
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() {
		if hasLostAccess(ctx) {
			_ = socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.ClosePolicyViolation, ""), time.Now().Add(abortDelay))
		}
		socket.Close()
	})()
	socket.SetReadLimit(maxProbeMessageBytes)
	// Pings would be echoed without being counted.
	socket.SetPingHandler(func(string) error { return nil })
	for range maxProbeMessages {
		kind, message, err := socket.ReadMessage()
		if err != nil || socket.WriteMessage(kind, message) != nil {
			return
		}
	}
}

func receiveUpload(w http.ResponseWriter, r *http.Request) {
	digest := sha256.New()
	size, err := io.Copy(digest, http.MaxBytesReader(w, r.Body, access.MaxProbeBytes))
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		web.WriteStatus(w, http.StatusRequestEntityTooLarge)
		return
	}
	// A body that was cut short gets a receipt too, from which the caller learns that.
	web.WriteJSON(w, http.StatusOK, access.UploadReceipt{Bytes: size, SHA256: hex.EncodeToString(digest.Sum(nil))})
}

// sendStream sets no header that asks a router not to buffer, because most apps set none.
func sendStream(ctx context.Context, w http.ResponseWriter, idle time.Duration) {
	send := func(event string) {
		_, _ = io.WriteString(w, event)
		_ = http.NewResponseController(w).Flush()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	web.WriteStatus(w, http.StatusOK)
	send(access.StreamOpen)
	select {
	case <-time.After(idle):
		send(access.StreamDone)
	case <-ctx.Done():
		if hasLostAccess(ctx) {
			send(access.StreamRevoked)
		}
	}
}
