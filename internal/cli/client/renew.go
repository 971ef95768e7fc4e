package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// renewalTimeout ends a login that nobody completes, since the person at the terminal may have left.
const renewalTimeout = 5 * time.Minute

// withSubject calls send with the subject token. If the stored login has ended and can be renewed, it calls send again with the new one.
func (c *Client) withSubject(send func(subject string) error) error {
	subject, err := c.subject()
	if err == nil {
		err = send(subject)
	}
	if c.renewLogin == nil || !hasLoginEnded(err) {
		return err
	} else if cause := c.renewLogin(subject); cause != nil {
		// The cause is not wrapped, so that a caller who waits for the login service does not take it for a passing fault.
		return fmt.Errorf("%w (a new login has failed: %s)", err, cause.Error())
	}
	if subject, err = c.subject(); err != nil {
		return err
	}
	return send(subject)
}

// hasLoginEnded reports whether only a new login can help. RFC 8693 has the code invalid_request for a subject token that is not valid.
func hasLoginEnded(err error) bool {
	refusal, isRefusal := errors.AsType[*access.ErrorResponse](err)
	return errors.Is(err, errExpired) || isRefusal && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusBadRequest && refusal.Code == "invalid_request")
}

// renewer returns the function for Client.renewLogin. After one failure it starts no more logins, or a program that keeps
// connecting to a local port would open a tab each time.
func renewer(ctx context.Context, options Options) func(ended string) error {
	var mu sync.Mutex
	var failed error
	return func(ended string) error {
		mu.Lock()
		defer mu.Unlock()
		if failed == nil {
			failed = renew(ctx, options, ended)
		}
		return failed
	}
}

// renew holds a lock, so that commands that run at once, as git's do, share one login.
func renew(ctx context.Context, options Options, ended string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, renewalTimeout, fmt.Errorf("it was not completed within %.0f minutes", renewalTimeout.Minutes()))
	defer cancel()
	file, err := configFile(loginLock)
	if err != nil {
		return err
	}
	lock := flock.New(file)
	defer lock.Close()
	isLocked, err := lock.TryLock()
	if !isLocked && err == nil {
		if options.Notify != nil {
			options.Notify("Waiting for the login that another command has started.")
		}
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return err
	}
	if stored, err := Load(options.LoginURL); err != nil || stored.Token != ended && !stored.IsExpired() {
		return err
	}
	login, err := NewLogin(ctx, options)
	if err != nil {
		return err
	}
	login.save = Credential.save
	return options.Approve(ctx, login)
}
