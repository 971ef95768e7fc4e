package portal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// change runs write only for the owner or a member, and logs and counts failures. Every change to a share goes through it.
func (req request) change(write func(*directory.Workspace) error) error {
	w, err := req.workspaceToChange()
	if err == nil {
		err = req.inTurn(w.Workspace, write)
	}
	if err != nil {
		req.Changes.WithLabelValues(changeRefused).Inc()
		req.Log.Info("Change refused", "user", req.who.User, "workspace", req.nameInPath(), "cause", err.Error())
	}
	return err
}

func (req request) workspaceToChange() (*directory.Workspace, error) {
	switch w, view, err := req.workspace(); {
	case err != nil:
		return nil, err
	case view.Role == access.RoleGuest:
		return nil, access.Refused(http.StatusForbidden, "only the workspace's owner, %s, can share it, and only the owner and the members can open or close a port", view.Owner)
	case !req.Directory.IsCurrent():
		return nil, errors.New("the workspace's owner may have changed, since the watch's connection to the API server is down")
	default:
		return w, nil
	}
}

// onlyTheOwnerCan refuses a member a change that concerns anyone but the workspace's own people.
func (req request) onlyTheOwnerCan(w *directory.Workspace, action string) error {
	view, _ := w.View(req.who)
	return access.Refused(http.StatusForbidden, "only the workspace's owner, %s, can %s; a member can open and close a port that is for the workspace's own people", view.Owner, action)
}

// inTurn waits for this replica's other changes to a workspace, and gives write the workspace as those have left it.
func (req request) inTurn(workspace string, write func(*directory.Workspace) error) error {
	unlock, err := req.changing.lock(req.r.Context(), workspace)
	if err != nil {
		return err
	}
	defer unlock()
	w, err := req.workspaceToChange()
	if err != nil {
		return err
	}
	return write(w)
}

func (req request) createShare(wanted access.NewShare, formKey string) (made access.ListedShare, err error) {
	err = req.change(func(w *directory.Workspace) (err error) {
		made, err = req.create(w, wanted, formKey)
		if apierrors.IsAlreadyExists(err) {
			// Another replica has had a repeat of this request. The second try finds its result.
			if w, err = req.workspaceToChange(); err == nil {
				made, err = req.create(w, wanted, formKey)
			}
		}
		return err
	})
	return made, err
}

func (req request) create(w *directory.Workspace, wanted access.NewShare, formKey string) (made access.ListedShare, _ error) {
	isOwner := w.IsOwnedBy(req.who)
	if !isOwner && wanted.IsForOthers() {
		return made, req.onlyTheOwnerCan(w, "share it with others")
	}
	draft, err := w.Draft(wanted, formKey, req.Origin)
	if err != nil {
		return made, access.Refused(http.StatusBadRequest, "%v", err)
	} else if !isOwner && !w.LimitToMember(&draft) {
		return made, req.onlyTheOwnerCan(w, "change the host that the app sees at a port that is shared")
	}
	if !draft.Exists {
		err = req.add(draft)
	}
	if err == nil {
		err = req.remove(w, draft.Replaces)
	}
	if err == nil && wanted.Path != "" {
		// Unlike other shares, this one works only once the sidecar's policy has it.
		req.await(func(w *directory.Workspace) bool { return w.HasApplied(draft.Share.Name) })
	}
	if err == nil {
		w, _, err = req.workspace()
	}
	if err != nil {
		return made, err
	}
	return w.Listed(draft), nil
}

func (req request) add(draft directory.Draft) error {
	// The user needs to see the message of a quota or of an admission policy.
	if err := req.Directory.Create(req.writeContext(), draft.Share); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return access.Refused(http.StatusForbidden, "the cluster has refused it: %.500s", err.Error())
	} else if apierrors.IsBadRequest(err) && draft.Share.Spec.Path != "" {
		return access.Refused(http.StatusForbidden, "the cluster has refused it; an admin may have to upgrade the CRD of WorkspaceShare for links to a path: %.500s", err.Error())
	} else if err != nil {
		return err
	}
	w, err := req.Directory.Get(req.writeContext(), client.ObjectKey{Namespace: draft.Share.Namespace, Name: draft.Share.Spec.Routing})
	if w == nil {
		return cmp.Or[error](err, errNotFound)
	} else if !w.HasRoomFor(draft) {
		// Another replica has used the last place meanwhile.
		return cmp.Or[error](req.Directory.Delete(req.writeContext(), draft.Share), access.Refused(http.StatusBadRequest, "%v", directory.ErrTooMany))
	}
	made := w.Listed(draft)
	req.Changes.WithLabelValues(changeMade).Inc()
	req.Log.Info("Share made", "user", req.who.User, "workspace", w.Workspace, "share", made.Name, "target", made.Target,
		"users", made.Users, "groups", made.Groups, "link", made.IsLink, "path", made.Path, "until", draft.Share.Spec.ExpiresAt.UTC())
	return nil
}

// writeContext outlasts the request. A browser abandons the first request of a double click, which must not leave a change half done.
func (req request) writeContext() context.Context { return context.WithoutCancel(req.r.Context()) }

var errNothingToRevoke = access.Refused(http.StatusNotFound, "the workspace has no share, shared endpoint or open port of that name; it may have ended already")

// revoke deletes the share with the given name, or all shares of an endpoint or a port. It reports whether the controller had
// delivered them all, and so will also report when their removal has arrived.
func (req request) revoke(name string) (wereApplied bool, err error) {
	err = req.change(func(w *directory.Workspace) error {
		shares := w.SharesToRevoke(name)
		if len(shares) == 0 {
			return errNothingToRevoke
		}
		if !w.IsOwnedBy(req.who) {
			if shares = w.RevocableByMember(shares); len(shares) == 0 {
				return req.onlyTheOwnerCan(w, "take back a share, or close a port that is shared")
			}
		}
		wereApplied = !slices.ContainsFunc(shares, func(s *v1alpha1.WorkspaceShare) bool { return !w.HasApplied(s.Name) })
		return req.remove(w, shares)
	})
	return wereApplied, err
}

func (req request) remove(w *directory.Workspace, shares []*v1alpha1.WorkspaceShare) error {
	for _, s := range shares {
		if err := req.Directory.Delete(req.writeContext(), s); err != nil {
			return err
		}
		req.Changes.WithLabelValues(changeRevoked).Inc()
		req.Log.Info("Share taken back", "user", req.who.User, "workspace", w.Workspace, "share", s.Name)
	}
	isGone := func(w *directory.Workspace) bool {
		return !slices.ContainsFunc(shares, func(s *v1alpha1.WorkspaceShare) bool { return w.HasApplied(s.Name) })
	}
	if !isGone(w) {
		req.await(isGone)
	}
	return nil
}

// deliveryPolls last about 2 s in all. They are few, because a large routing is read from the API server each time.
var deliveryPolls = wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Steps: 10}

// await gives the controller a moment to deliver a change, so that the response normally needs no warning.
func (req request) await(isDelivered func(*directory.Workspace) bool) {
	// After a time-out or an error, the response tells the user how things stand.
	_ = wait.ExponentialBackoffWithContext(req.r.Context(), deliveryPolls, func(context.Context) (bool, error) {
		w, _, err := req.workspace()
		return err == nil && isDelivered(w), err
	})
}

func bodyError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return access.Refused(http.StatusRequestEntityTooLarge, "the request is larger than %d KiB", maxFormBytes>>10)
	}
	return access.Refused(http.StatusBadRequest, "the request cannot be read: %.200s", err.Error())
}

func readJSON[T any](r *http.Request) (body T, _ error) {
	decoder := json.NewDecoder(r.Body)
	// If a misspelt "for" or "until" were ignored, a share would last longer than intended.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, bodyError(err)
	}
	return body, nil
}

func (req request) postShare() error {
	wanted, err := readJSON[access.NewShare](req.r)
	if err != nil {
		return err
	}
	made, err := req.createShare(wanted, "")
	if err == nil {
		web.WriteJSON(req.w, http.StatusCreated, made)
	}
	return err
}

func (req request) deleteShare() error {
	_, err := req.revoke(req.r.PathValue("share"))
	if err == nil {
		req.w.WriteHeader(http.StatusNoContent)
	}
	return err
}
