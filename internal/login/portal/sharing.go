package portal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	changeMade    = "made"
	changeRevoked = "taken_back"
	changeRefused = "refused"
)

// ChangeOutcomes are the values of the label of Portal.Changes.
var ChangeOutcomes = []string{changeMade, changeRevoked, changeRefused}

// asOwner runs write only if the user owns the workspace, and logs and counts failures. Every write goes through it.
func (req request) asOwner(write func(*directory.Workspace) error) error {
	w, view, err := req.workspace()
	switch {
	case err != nil:
	case !w.IsOwnedBy(req.who):
		err = refused(http.StatusForbidden, "only the workspace's owner, %s, can change who has access", view.Owner)
	case !req.Directory.IsCurrent():
		err = errors.New("the workspace's owner may have changed, since the watch's connection to the API server is down")
	default:
		err = write(w)
	}
	if err != nil {
		req.Changes.WithLabelValues(changeRefused).Inc()
		req.Log.Info("Change refused", "user", req.who.User, "workspace", fmt.Sprintf("%.64s/%.253s", req.r.PathValue("namespace"), req.r.PathValue("name")), "cause", err.Error())
	}
	return err
}

func (req request) createShare(wanted access.NewShare) (made access.ListedShare, err error) {
	err = req.asOwner(func(w *directory.Workspace) (err error) {
		made, err = req.create(w, wanted)
		return err
	})
	return made, err
}

func (req request) create(w *directory.Workspace, wanted access.NewShare) (made access.ListedShare, _ error) {
	draft, err := w.Draft(wanted, req.Origin)
	if err != nil {
		return made, refused(http.StatusBadRequest, "%v", err)
	}
	// The owner needs to see the message of a quota or of an admission policy.
	if err := req.Directory.Create(req.r.Context(), draft.Share); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return made, refused(http.StatusForbidden, "the cluster has refused it: %.500s", err.Error())
	} else if err != nil {
		return made, err
	}
	made = draft.Listed()
	req.Changes.WithLabelValues(changeMade).Inc()
	req.Log.Info("Share made", "user", req.who.User, "workspace", w.Workspace, "share", made.Name, "target", made.Target,
		"users", made.Users, "groups", made.Groups, "link", made.IsLink, "until", made.Until)
	return made, nil
}

// revoke deletes the share with the given name, or all shares of the port with the given number.
func (req request) revoke(name string) error {
	return req.asOwner(func(w *directory.Workspace) error {
		shares := w.SharesToRevoke(name)
		if len(shares) == 0 {
			return refused(http.StatusNotFound, "the workspace has no share or open port %.100q; it may have ended already", name)
		}
		for _, s := range shares {
			if err := req.Directory.Delete(req.r.Context(), s); err != nil {
				return err
			}
			req.Changes.WithLabelValues(changeRevoked).Inc()
			req.Log.Info("Share taken back", "user", req.who.User, "workspace", w.Workspace, "share", s.Name)
		}
		req.awaitRemoval(w, shares)
		return nil
	})
}

// removalPolls last about 2 s in all. They are few, because a large routing is read from the API server each time.
var removalPolls = wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Steps: 10}

// awaitRemoval gives the controller a moment to deliver the removal of some shares, so that the next page normally needs no warning.
func (req request) awaitRemoval(w *directory.Workspace, shares []*v1alpha1.WorkspaceShare) {
	isApplied := func(s *v1alpha1.WorkspaceShare) bool { return w.HasApplied(s.Name) }
	if !slices.ContainsFunc(shares, isApplied) {
		return
	}
	// After a time-out or an error, the next page tells the owner how things stand.
	_ = wait.ExponentialBackoffWithContext(req.r.Context(), removalPolls, func(context.Context) (done bool, err error) {
		w, _, err = req.workspace()
		return err == nil && !slices.ContainsFunc(shares, isApplied), err
	})
}

func bodyError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refused(http.StatusRequestEntityTooLarge, "the request is larger than %d KiB", maxFormBytes>>10)
	}
	return refused(http.StatusBadRequest, "the request cannot be read: %.200s", err.Error())
}

func (req request) postShare() error {
	var wanted access.NewShare
	decoder := json.NewDecoder(req.r.Body)
	// If a misspelt "for" or "until" were ignored, the share would last longer than intended.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&wanted); err != nil {
		return bodyError(err)
	}
	made, err := req.createShare(wanted)
	if err == nil {
		web.WriteJSON(req.w, http.StatusCreated, made)
	}
	return err
}

func (req request) deleteShare() error {
	err := req.revoke(req.r.PathValue("share"))
	if err == nil {
		req.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// form holds the submitted fields. After an error the page shows them again, so that the owner's input is not lost.
type form struct{ Do, Target, Users, Groups, For string }

// The values of a form's "do" field.
const (
	doShare  = "share"
	doLink   = "link"
	doOpen   = "open"
	doRevoke = "take-back"
)

func (f form) newShare() access.NewShare {
	wanted := access.NewShare{Target: f.Target, For: f.For, Link: f.Do == doLink}
	if f.Do == doShare {
		wanted.Users = strings.FieldsFunc(f.Users, func(r rune) bool { return strings.ContainsRune(",;\n", r) })
		// Only newlines separate groups, because a group's name may contain commas, as in LDAP.
		wanted.Groups = strings.Split(f.Groups, "\n")
	}
	return wanted
}

func (req request) postForm() error {
	if err := req.r.ParseForm(); err != nil {
		return bodyError(err)
	}
	field := req.r.PostForm.Get
	f := form{Do: field("do"), Target: field("target"), Users: field("users"), Groups: field("groups"), For: field("for")}
	var made access.ListedShare
	var err error
	switch f.Do {
	case doRevoke:
		err = req.revoke(f.Target)
	case doShare, doLink, doOpen:
		made, err = req.createShare(f.newShare())
	default:
		return refused(http.StatusBadRequest, "the form does not say what to do")
	}
	switch failure, isPublic := errors.AsType[*access.ErrorResponse](err); {
	case isPublic && failure != errNotFound:
		return req.renderWorkspace(failure.Status, templateData{Form: f, Problem: sentence(failure.Description)})
	case err != nil:
		return err
	case made.IsLink:
		// Render the page directly, because a redirect would have to put the link's secret into a URL.
		return req.renderWorkspace(http.StatusOK, templateData{Link: made})
	}
	web.Redirect(req.w, req.r.URL.EscapedPath())
	return nil
}

func (req request) showWorkspace() error { return req.renderWorkspace(http.StatusOK, templateData{}) }

func (req request) renderWorkspace(status int, data templateData) error {
	w, view, err := req.workspace()
	if err != nil {
		return err
	}
	data.Workspace, data.Limits, data.CannotShare = view, w.Limits(), sentence(w.WhyNoShares())
	return req.render(status, view.Name, "manage", data)
}
