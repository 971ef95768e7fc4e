package portal

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// actions are by the last part of the path, which is the same for a workspace's page and for the API.
var actions = map[string]v1alpha1.RequestAction{
	access.StartSuffix: v1alpha1.ActionStart, access.StopSuffix: v1alpha1.ActionStop, access.KeepAwakeSuffix: v1alpha1.ActionKeepAwake,
}

// answerPolls last about 4 s in all. They are few, because a large routing is read from the API server each time.
var answerPolls = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.3, Steps: 19}

// ask passes a wish about the workspace in the request's path on to the controller. holdFor is what the user has typed for a hold.
func (req request) ask(action v1alpha1.RequestAction, holdFor string) (made *v1alpha1.WorkspaceRequest, err error) {
	wish := directory.Wish{Action: action}
	w, _, err := req.workspace()
	if err == nil && action == v1alpha1.ActionKeepAwake {
		if wish.Hold, err = access.ParseDuration(holdFor); err != nil {
			err = access.Refused(http.StatusBadRequest, "the length of the hold: %v", err)
		}
	}
	if err != nil {
		req.Control.Refuse(req.who, req.nameInPath(), action, err)
		return nil, err
	}
	return req.Control.Ask(req.r.Context(), req.who, w, wish)
}

// awaitAnswer gives the controller a moment to answer a request, which may be nil, and to finish a stop. It returns the workspace as it
// is then, or the controller's refusal.
func (req request) awaitAnswer(made *v1alpha1.WorkspaceRequest) (w *directory.Workspace, view access.ListedWorkspace, err error) {
	// After a time-out, the workspace's state says how things stand.
	_ = wait.ExponentialBackoffWithContext(req.writeContext(), answerPolls, func(context.Context) (bool, error) {
		if w, view, err = req.workspace(); err != nil {
			return false, err
		} else if made == nil {
			return !w.HasPendingRequests(), nil
		}
		failure, isAnswered := w.AnswerTo(made)
		if failure != "" {
			err = access.Refused(http.StatusConflict, "the controller has not done that: %s", failure)
		}
		return isAnswered && view.Reason != access.StateStopping, err
	})
	return w, view, err
}

func (req request) postAction(action v1alpha1.RequestAction) (err error) {
	var hold access.NewHold
	if action == v1alpha1.ActionKeepAwake {
		if hold, err = readJSON[access.NewHold](req.r); err != nil {
			return err
		}
	}
	made, err := req.ask(action, hold.For)
	if err != nil {
		return err
	}
	w, view, err := req.awaitAnswer(made)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if w.HasPendingRequests() {
		status = http.StatusAccepted
	}
	web.WriteJSON(req.w, status, view)
	return nil
}

// postButton handles Start, Stop and Keep awake. It redirects, so that a reload asks for nothing.
func (req request) postButton(action v1alpha1.RequestAction) error {
	made, err := req.ask(action, req.r.PostFormValue("for"))
	var view access.ListedWorkspace
	if err == nil && action == v1alpha1.ActionStart {
		// The waiting page shows the controller's answer.
		if _, view, err = req.workspace(); err == nil && view.DefaultTarget() != "" {
			web.Redirect(req.w, access.WaitPath+"/"+view.FullName())
			return nil
		}
	}
	if err == nil {
		_, view, err = req.awaitAnswer(made)
	}
	if failure, isPublic := err.(*access.ErrorResponse); isPublic && failure != errNotFound { //nolint:errorlint // A wrapped error is internal.
		return req.renderWorkspace(failure.Status, templateData{Problem: sentence(failure.Description)})
	} else if err == nil {
		web.Redirect(req.w, managePath+view.FullName())
	}
	return err
}

// showButton handles a GET request for a button's URL, which changes nothing. A login also returns there, if the session had ended.
func (req request) showButton(action v1alpha1.RequestAction) error {
	_, view, err := req.workspace()
	if err == nil && action == v1alpha1.ActionStop && view.CanStop {
		req.show(pageConfirmStop(view))
	} else if err == nil {
		web.Redirect(req.w, managePath+view.FullName())
	}
	return err
}

func pageConfirmStop(view access.ListedWorkspace) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "Stop " + view.Label() + "?",
		Text: "This ends every program in the workspace, and the pages, terminals and tunnels of everyone who is using it. " +
			"Unsaved work is lost, and so are files that are not on a persistent volume.",
		Advice:  "It stays stopped until its owner or a member starts it. A visit does not wake it.",
		Actions: []web.Action{{Label: "Stop it", URL: managePath + view.FullName() + access.StopSuffix, Post: true}, {Label: "Cancel", URL: managePath + view.FullName()}},
	}
	if view.Phase == string(v1alpha1.PhaseStopped) {
		page.Text = "It is asleep, so no program is running."
	}
	var ports []string
	for _, e := range view.Endpoints {
		if e.OnDemand {
			ports = append(ports, e.Name)
		}
	}
	if len(ports) > 0 {
		page.Text += fmt.Sprintf(" These ports close, and their shares end: %s.", strings.Join(ports, ", "))
	}
	if view.Sleep != nil {
		page.Detail = strings.TrimSpace(strings.Join(view.Sleep.Holds, " ") + " " + view.Sleep.Warning)
	}
	return page
}
