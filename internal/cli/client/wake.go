package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Caller says who wants an endpoint, which decides whether its workspace is woken.
type Caller int

const (
	// Background never wakes a workspace, nor waits for one.
	Background Caller = iota
	// Deliberate always wakes it.
	Deliberate
	// MayReconnect wakes it, unless the attempt looks like a retry after the sleep has cut a connection.
	MayReconnect
)

// Waiting says how to wait for a workspace.
type Waiting struct {
	Timeout time.Duration
	// Progress gets the current state in words, as often as that is polled.
	Progress func(text string)
}

func (w Waiting) withTimeout(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, deadline, fmt.Errorf("gave up after %s, which --timeout changes", w.Timeout))
}

// errPending makes the library repeat an attempt.
var errPending = errors.New("not done yet")

// poll calls attempt until it is done or ctx ends. An attempt that is not done can return an error that says what it waits for.
func poll(ctx context.Context, attempt func() (done bool, _ error)) error {
	var last error
	delays := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 1.5, MaxInterval: 500 * time.Millisecond}
	result, ended := backoff.Retry(ctx, func() (result, again error) {
		switch done, err := attempt(); {
		case err != nil && ctx.Err() != nil:
			// An attempt that has been cut short says less than the one before it.
		case done:
			return err, nil
		default:
			last = err
		}
		return nil, errPending
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0))
	if ended != nil && last != nil {
		return fmt.Errorf("%w: %w", ended, last)
	}
	return cmp.Or(ended, result)
}

// isTransient reports whether a call to the login service may succeed if it is repeated.
func isTransient(err error) bool {
	_, isUnreachable := errors.AsType[*url.Error](err)
	status := statusOf(err)
	return isUnreachable || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// notRunning returns the login service's refusal if its cause is that the workspace is not running, and otherwise an empty one.
func notRunning(err error) access.ErrorResponse {
	if failure, ok := errors.AsType[*access.ErrorResponse](err); ok && failure.NotRunning != "" {
		return *failure
	}
	return access.ErrorResponse{}
}

// wake gets a new token. If the workspace is asleep or starting, it first wakes it and waits, as far as the caller may.
// wasDown is false if the workspace was running, or if its state is not known.
func (e *Endpoint) wake(ctx context.Context, caller Caller) (wasDown bool, _ error) {
	deadline := time.Now().Add(e.waiting.Timeout)
	ctx, cancel := e.waiting.withTimeout(ctx, deadline)
	defer cancel()
	// Only one of a pool's connections polls, so that they stay within the login service's rate limit.
	select {
	case e.waking <- struct{}{}:
		defer func() { <-e.waking }()
	case <-ctx.Done():
		return true, context.Cause(ctx)
	}

	err := e.renew(ctx, false)
	switch state := notRunning(err); {
	case state.NotRunning == "" && (err != nil || e.Problem() == ""):
		return false, err
	case caller == Background || state.NotRunning == access.NotRunningStopped:
		return err != nil, err
	case state.NotRunning == access.NotRunningAsleep:
		if err := e.admitWake(caller, state); err != nil {
			return true, err
		}
		wasDown = true
	}

	err = poll(ctx, func() (bool, error) {
		err := e.renew(ctx, true)
		if state := notRunning(err); state.NotRunning == access.NotRunningStarting {
			wasDown = true
			e.waiting.Progress(state.Description)
			return false, err
		}
		return !isTransient(err), err
	})
	if notRunning(err).NotRunning == access.NotRunningStopped {
		// A program's next attempt must not try the failed start again.
		_ = e.history.record(time.Now())
		return true, err
	} else if err == nil && wasDown {
		e.answerBy.Store(&deadline)
	}
	return wasDown, err
}

// admitWake refuses a program's retry, and records it so that the quiet time begins again.
func (e *Endpoint) admitWake(caller Caller, asleep access.ErrorResponse) error {
	if now := time.Now(); caller == MayReconnect {
		if isReconnect(e.history.lastAt(now), asleep.AsleepSince, now) {
			_ = e.history.record(now)
			return fmt.Errorf("%s\nThis attempt has not woken it, because it looks like a program that reconnects by itself. "+
				"To wake it all the same, run: workspace-routing token %s", asleep.Description, e.Origin)
		}
		// A time this old refuses nothing. It shows whether the coming connection can be recorded.
		if err := e.history.record(now.Add(-quietTime)); err != nil {
			e.waiting.Progress("Warning: a program that reconnects by itself will wake this workspace too, because its attempts cannot be recorded: " + err.Error())
		}
	}
	e.waiting.Progress("The workspace is asleep. Waking it.")
	return nil
}

// routerLag is how long the other replicas of a router may fail after one has answered.
const routerLag = 5 * time.Second

// retryAfterWake repeats a request to a workspace that has just started: its router and its app can lag behind its state.
// At other times it returns false at once.
func (e *Endpoint) retryAfterWake(ctx context.Context, request func(context.Context) error) (tried bool, _ error) {
	deadline := e.answerBy.Load()
	if deadline == nil || time.Now().After(*deadline) {
		return false, nil
	}
	ctx, cancel := e.waiting.withTimeout(ctx, *deadline)
	defer cancel()
	err := poll(ctx, func() (bool, error) {
		err := request(ctx)
		isFinal := err == nil || statusOf(err) != 0 && !isTransient(err) || errors.Is(err, ErrOldSidecar) || errors.Is(err, ErrNoWebSockets)
		if !isFinal {
			e.waiting.Progress("The workspace is running. Waiting for the endpoint to answer.")
		}
		return isFinal, err
	})
	if err == nil {
		e.endRetriesSoon()
	}
	return true, err
}

// endRetriesSoon is called once the endpoint has answered, so that a later failure is reported without a long wait.
func (e *Endpoint) endRetriesSoon() {
	if deadline, soon := e.answerBy.Load(), time.Now().Add(routerLag); deadline != nil && soon.Before(*deadline) {
		e.answerBy.CompareAndSwap(deadline, &soon)
	}
}

// AwaitAnswer waits until the app answers, if the workspace has just been woken.
func (e *Endpoint) AwaitAnswer(ctx context.Context) error {
	_, err := e.retryAfterWake(ctx, func(ctx context.Context) error {
		if e.IsTunnel {
			t, err := e.Dial(ctx)
			if err != nil {
				return err
			}
			return t.Close()
		}
		token, err := e.Token(ctx)
		if err != nil {
			return err
		}
		return e.client.askSidecar(ctx, e.Origin+access.AppStatePath, http.Header{access.TokenHeader: {token}})
	})
	return err
}

// askSidecar requests one of the sidecar's own paths that respond with 204 if all is well.
func (c *Client) askSidecar(ctx context.Context, address string, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return withCAHint(err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	return cmp.Or(Refusal(response), fmt.Errorf("%s answers %d %s; check that its app is running", request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode)))
}

// dialAwake opens a tunnel, and wakes the workspace if that is why it cannot. caller is called only after a failure, since it may
// wait for data.
func (e *Endpoint) dialAwake(ctx context.Context, caller func() Caller) (t *tunnel.Tunnel, _ error) {
	dial := func(ctx context.Context) (err error) {
		t, err = e.Dial(ctx)
		return err
	}
	dialErr := dial(ctx)
	if dialErr == nil {
		e.endRetriesSoon()
		return t, nil
	}
	if wasDown, err := e.wake(ctx, e.limit(caller())); wasDown && err != nil {
		return nil, err
	}
	// This also applies if the workspace was woken before this connection, or by another.
	if tried, err := e.retryAfterWake(ctx, dial); tried {
		return t, err
	}
	return nil, dialErr
}

// limit keeps an endpoint that was opened for Background from waking its workspace later.
func (e *Endpoint) limit(caller Caller) Caller {
	if e.neverWakes {
		return Background
	}
	return caller
}

// callerOf classifies a request to the local proxy. Of a browser's requests, only a person's navigation wakes a workspace.
func callerOf(r *http.Request) Caller {
	switch header := r.Header; {
	case header.Get("Sec-Fetch-User") == "?1" && !web.IsPrefetch(r):
		return Deliberate
	// A WebSocket's handshake may have only Origin.
	case header.Get("Sec-Fetch-Site") != "" || header.Get("Origin") != "":
		return Background
	}
	return MayReconnect
}

// wakeFor wakes the workspace before a request is forwarded, since its body cannot be sent twice. While the workspace answers, this
// does not depend on the login service.
func (e *Endpoint) wakeFor(r *http.Request) error {
	// A workspace that has answered more recently cannot have been idle for long enough.
	if at := e.answeredAt.Load(); at != nil && time.Since(*at) < access.MinIdleTime/2 {
		return nil
	}
	if e.client.askSidecar(r.Context(), e.Origin+access.PresencePath, http.Header{}) != nil {
		if wasDown, err := e.wake(r.Context(), e.limit(callerOf(r))); wasDown && err != nil {
			return err
		}
	}
	return e.AwaitAnswer(r.Context())
}

// noteAnswer remembers a response that cannot be a router's error.
func (e *Endpoint) noteAnswer(status int) {
	if status != http.StatusNotFound && status < http.StatusInternalServerError {
		now := time.Now().Round(0)
		e.answeredAt.Store(&now)
	}
}
