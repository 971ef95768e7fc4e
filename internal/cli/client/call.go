package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	maxResponseBytes = 32 << 20
	maxPatience      = 30 * time.Second
)

// token gets a token for an endpoint's origin or bookmark. It wakes the workspace only if wake is set.
func (c *Client) token(ctx context.Context, resource string, wake bool) (issued access.TokenResponse, err error) {
	form := url.Values{"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "resource": {resource}}
	if wake {
		form.Set(access.ParamWake, "true")
	}
	err = c.withSubject(func(subject string) (err error) {
		form.Set("subject_token", subject)
		issued, err = c.exchange(ctx, form)
		return err
	})
	return issued, err
}

func (c *Client) exchange(ctx context.Context, form url.Values) (access.TokenResponse, error) {
	return call[access.TokenResponse](ctx, c, http.MethodPost, access.TokenPath, formHeader(), form.Encode())
}

func formHeader() http.Header {
	return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
}

// impatient returns a client that neither repeats a call nor starts a login.
func (c *Client) impatient() *Client {
	copied := *c
	copied.patience, copied.renewLogin = 0, nil
	return &copied
}

// unexpectedResponse is the error for a response that is not in the login service's format.
type unexpectedResponse struct {
	loginURL string
	status   int
}

func (e *unexpectedResponse) Error() string {
	return fmt.Sprintf("%s answered %d %s; it is down, is not a login service, or is too old for this command", e.loginURL, e.status, http.StatusText(e.status))
}

// statusOf returns the status of the login service's response that an error stands for, or 0.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*access.ErrorResponse](err); ok {
		return failure.Status
	} else if unexpected, ok := errors.AsType[*unexpectedResponse](err); ok {
		return unexpected.status
	}
	return 0
}

// reply is the outcome of one request. retryAfter is 0 unless the login service has asked for the request to be repeated.
type reply[T any] struct {
	result     T
	status     int
	retryAfter time.Duration
	err        error
}

func call[T any](ctx context.Context, c *Client, method, path string, header http.Header, body string) (T, error) {
	last := callForReply[T](ctx, c, method, path, header, body)
	return last.result, last.err
}

// callForReply repeats a request as Retry-After says, within the client's patience.
func callForReply[T any](ctx context.Context, c *Client, method, path string, header http.Header, body string) (last reply[T]) {
	notify := backoff.WithNotify(func(_ error, delay time.Duration) {
		if c.notify != nil {
			c.notify(fmt.Sprintf("The login service cannot answer now. Trying again after %s.", delay))
		}
	})
	_, _ = backoff.Retry(ctx, func() (done bool, _ error) {
		if last = send[T](ctx, c, method, path, header, body); last.retryAfter == 0 || c.patience == 0 {
			return true, nil
		}
		return false, &backoff.RetryAfterError{Duration: last.retryAfter}
	}, backoff.WithMaxElapsedTime(c.patience), notify)
	if last.retryAfter > maxPatience {
		last.err = fmt.Errorf("%w; try again in %s", last.err, last.retryAfter.Round(time.Second))
	}
	return last
}

func send[T any](ctx context.Context, c *Client, method, path string, header http.Header, body string) reply[T] {
	request, err := http.NewRequestWithContext(ctx, method, c.LoginURL+path, strings.NewReader(body))
	if err != nil {
		return reply[T]{err: err}
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return reply[T]{err: fmt.Errorf("reach the login service: %w", withCAHint(err))}
	}
	defer response.Body.Close()
	r := reply[T]{status: response.StatusCode, retryAfter: retryAfter(response)}
	decoder, failure := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)), &access.ErrorResponse{Status: r.status}
	switch {
	case r.status == http.StatusNoContent, r.status < http.StatusMultipleChoices && decoder.Decode(&r.result) == nil:
	case decoder.Decode(failure) == nil && failure.Description != "":
		failure.Description, failure.AsleepSince = Printable(failure.Description), onLocalClock(failure.AsleepSince, response)
		r.err = failure
	default:
		r.err = &unexpectedResponse{c.LoginURL, r.status}
	}
	return r
}

// retryAfter returns the delay that a 429 or a 503 asks for, but at least a second. It is 0 if the response asks for none.
func retryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	} else if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second)
	} else if at, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		return max(time.Until(onLocalClock(at, response)), time.Second)
	}
	return 0
}

// onLocalClock converts a time in a response from the cluster's clock to this machine's, which may be wrong by any amount.
func onLocalClock(t time.Time, response *http.Response) time.Time {
	sent, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil || t.IsZero() {
		return t
	}
	return time.Now().Round(0).Add(t.Sub(sent))
}
