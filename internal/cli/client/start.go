package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// request posts to one of the paths that the controller has to answer. isAnswered is false if it has not done so yet.
func (c *Client) request(ctx context.Context, w access.ListedWorkspace, suffix, body string) (_ access.ListedWorkspace, isAnswered bool, _ error) {
	last := callAPIForReply[access.ListedWorkspace](ctx, c, http.MethodPost, pathOf(w)+suffix, body)
	err := last.err
	if unexpected, ok := errors.AsType[*unexpectedResponse](err); ok && (unexpected.status == http.StatusNotFound || unexpected.status == http.StatusMethodNotAllowed) {
		err = fmt.Errorf("the login service at %s is too old to start, stop or keep a workspace awake; ask your admin to upgrade it", c.LoginURL)
	}
	return last.result, last.status == http.StatusOK, err
}

// Start asks for a workspace to be started, and returns its state just after that.
func (c *Client) Start(ctx context.Context, w access.ListedWorkspace) (access.ListedWorkspace, error) {
	after, _, err := c.request(ctx, w, access.StartSuffix, "")
	// The login service refuses if it could not start the workspace, even one that is running.
	if statusOf(err) == http.StatusConflict && w.IsWell() {
		return w, nil
	}
	return after, err
}

// Stop asks for a workspace to be stopped, and returns its state just after that.
func (c *Client) Stop(ctx context.Context, w access.ListedWorkspace) (access.ListedWorkspace, error) {
	after, _, err := c.request(ctx, w, access.StopSuffix, "")
	if statusOf(err) == http.StatusConflict && w.Reason == access.StateStoppedBySpec {
		return w, nil
	}
	return after, err
}

// KeepAwake sets or ends a hold. It fails unless the controller has confirmed that.
func (c *Client) KeepAwake(ctx context.Context, w access.ListedWorkspace, hold access.NewHold) (access.ListedWorkspace, error) {
	body, err := json.Marshal(hold)
	if err != nil {
		return w, err
	}
	after, isAnswered, err := c.request(ctx, w, access.KeepAwakeSuffix, string(body))
	if err == nil && !isAnswered {
		err = errors.New("the controller has not answered yet, so the request is not in force; ask your admin whether it is running, or check later with: workspace-routing open --show " +
			Printable(w.FullName()))
	}
	return after, err
}

// lagPolls is how often a state has to be seen before it counts as a failure. Another replica of the login service may not know
// of the request yet, and then reports the state from before it.
const lagPolls = 4

// Await follows a workspace from a state until isDone, or until waiting no longer helps.
func (c *Client) Await(ctx context.Context, w access.ListedWorkspace, waiting Waiting, isDone func(access.State) bool) (access.ListedWorkspace, error) {
	if isDone(w.State) {
		return w, nil
	} else if w.WaitingHelps {
		waiting.Progress(w.Explanation)
	}
	err := c.follow(ctx, w, waiting, func(current access.ListedWorkspace) (bool, error) {
		if w = current; isDone(w.State) {
			return false, nil
		} else if w.WaitingHelps {
			waiting.Progress(w.Explanation)
		}
		return w.WaitingHelps, errors.New(Describe(w))
	})
	return w, err
}

// follow reads a workspace again and again, until check returns no error. That error says what is missing, and is returned once
// waiting has not helped for lagPolls readings in a row.
func (c *Client) follow(ctx context.Context, w access.ListedWorkspace, waiting Waiting, check func(access.ListedWorkspace) (waitingHelps bool, _ error)) error {
	ctx, cancel := waiting.withTimeout(ctx, time.Now().Add(waiting.Timeout))
	defer cancel()
	stuck := 0
	return poll(ctx, func() (bool, error) {
		current, err := c.Workspace(ctx, w.Namespace+"/"+w.Name)
		if err != nil {
			return !isTransient(err), err
		}
		waitingHelps, err := check(current)
		if waitingHelps {
			stuck = 0
		} else {
			stuck++
		}
		return err == nil || stuck >= lagPolls, err
	})
}

// AwaitStop follows a workspace until it is stopped. If it runs on, the error says why.
func (c *Client) AwaitStop(ctx context.Context, w access.ListedWorkspace, waiting Waiting) (access.ListedWorkspace, error) {
	w, err := c.Await(ctx, w, waiting, func(s access.State) bool { return s.Phase == "Stopped" })
	if err != nil && w.Sleep != nil && w.Sleep.Warning != "" {
		err = fmt.Errorf("%w %s", err, Printable(w.Sleep.Warning))
	}
	return w, err
}

// Describe returns a workspace's name and state, for a terminal.
func Describe(w access.ListedWorkspace) string {
	if w.IsWell() {
		return Printable(w.FullName() + " is running.")
	} else if w.Headline == "" {
		w.Headline = "is " + w.Phase
	}
	return Printable(w.FullName() + " " + w.Headline + ". " + w.Text())
}

// AwaitRouter waits until the router leads to the sidecar of each protected endpoint, which can take a moment after a start.
func (c *Client) AwaitRouter(ctx context.Context, w access.ListedWorkspace) error {
	ctx, cancel := context.WithTimeout(ctx, 3*routerLag)
	defer cancel()
	for _, e := range w.Endpoints {
		origin, err := access.OriginOf(e.URL)
		if err != nil || !e.Protected {
			continue
		}
		if err := poll(ctx, func() (bool, error) {
			err := c.askSidecar(ctx, origin+access.PresencePath, http.Header{})
			return err == nil, err
		}); err != nil {
			return fmt.Errorf("%s cannot be reached from here yet: %w", Printable(origin), err)
		}
	}
	return nil
}

// AwaitPort waits until a port that has just been opened has its address, or until waiting no longer helps.
func (c *Client) AwaitPort(ctx context.Context, w access.ListedWorkspace, name string, waiting Waiting) (port access.ListedEndpoint, _ error) {
	err := c.follow(ctx, w, waiting, func(current access.ListedWorkspace) (bool, error) {
		var isOpen bool
		if port, isOpen = current.Endpoint(name); port.URL != "" {
			return false, nil
		} else if !isOpen {
			return false, NoSuchEndpoint(current, name)
		}
		waitingHelps := port.State.IsWell() || port.State.WaitingHelps
		if waitingHelps {
			waiting.Progress("Waiting for the address of port " + name + ".")
		}
		return waitingHelps, errors.New(Printable("port " + name + " has no address. " + port.State.Text()))
	})
	return port, err
}
