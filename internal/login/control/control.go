// Package control asks the controller to start, stop, wake and hold workspaces on behalf of users, and keeps the audit trail of that.
package control

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

// submitTimeout limits how long a person waits for an API server that does not respond.
const submitTimeout = 10 * time.Second

const outcomeRefused = "refused"

var outcomes = map[v1alpha1.RequestAction]string{v1alpha1.ActionStart: "start", v1alpha1.ActionWake: "wake", v1alpha1.ActionStop: "stop", v1alpha1.ActionKeepAwake: "keep_awake"}

// Outcomes are the values of the label of Service.Requests.
var Outcomes = append(slices.Sorted(maps.Values(outcomes)), outcomeRefused)

// Directory is the part of directory.Directory that a Service uses.
type Directory interface {
	IsCurrent() bool
	Submit(ctx context.Context, who access.Identity, spec v1alpha1.WorkspaceRequestSpec) (_ *v1alpha1.WorkspaceRequest, isNew bool, _ error)
}

// Service creates WorkspaceRequests.
type Service struct {
	Directory Directory
	Log       logr.Logger
	// Requests counts the requests that were created, by action, and the refusals.
	Requests *prometheus.CounterVec
	// Allow is the rate limit. It takes a key that identifies a person.
	Allow func(person string) bool
}

var errTooOften = &access.ErrorResponse{
	Status: http.StatusTooManyRequests, Code: "slow_down", Description: "you have started, stopped or held workspaces too often in a short time; wait a moment",
}

// Ask passes a user's wish on to the controller, and does not wait for its answer. It returns nil and no error if there is nothing
// to do. An error that the user may read is an ErrorResponse.
func (s *Service) Ask(ctx context.Context, who access.Identity, w *directory.Workspace, wish directory.Wish) (*v1alpha1.WorkspaceRequest, error) {
	request, isNew, err := s.submit(ctx, who, w, wish)
	switch {
	case errors.Is(err, directory.ErrNothingToDo):
		return nil, nil
	case err != nil:
		s.Refuse(who, w.Workspace, wish.Action, err)
	case isNew:
		s.Requests.WithLabelValues(outcomes[wish.Action]).Inc()
		s.Log.Info("Request made", "user", who.User, "workspace", w.Workspace, "action", wish.Action, "hold", wish.Hold, "request", request.Name)
	}
	return request, err
}

// Refuse logs and counts a wish that has led to no request.
func (s *Service) Refuse(who access.Identity, workspace string, action v1alpha1.RequestAction, cause error) {
	s.Requests.WithLabelValues(outcomeRefused).Inc()
	s.Log.Info("Request refused", "user", who.User, "workspace", workspace, "action", action, "cause", cause.Error())
}

func (s *Service) submit(ctx context.Context, who access.Identity, w *directory.Workspace, wish directory.Wish) (_ *v1alpha1.WorkspaceRequest, isNew bool, _ error) {
	spec, err := w.Request(who, wish)
	switch {
	case err != nil:
		return nil, false, err
	case !s.Directory.IsCurrent():
		return nil, false, errors.New("the user may have lost access, since the watch's connection to the API server is down")
	case !s.Allow(directory.ObjectNameOf(who)):
		return nil, false, errTooOften
	}
	// A browser abandons the first request of a double click, and the audit trail must still have the write.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), submitTimeout)
	defer cancel()
	request, isNew, err := s.Directory.Submit(ctx, who, spec)
	if errors.Is(err, directory.ErrTooManyRequests) {
		err = access.Refused(http.StatusConflict, "%v", err)
	}
	return request, isNew, err
}
