package portal

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	changeMade      = "made"
	changeTakenBack = "taken_back"
	changeRefused   = "refused"
)

// Changes are the ways in which a request for one can end.
var Changes = []string{changeMade, changeTakenBack, changeRefused}

// change is the only way to a write. It lets the owner alone through, and keeps the record of refusals.
func (v visit) change(do func(*directory.Workspace) error) error {
	w, view, err := v.workspace()
	switch {
	case err != nil:
	case !w.IsOwnedBy(v.who):
		err = refused(http.StatusForbidden, "only the workspace's owner, %s, can change who has access", view.Owner)
	case !v.Directory.IsCurrent():
		err = errors.New("the workspace may have another owner by now, since we have lost contact with the API server")
	default:
		err = do(w)
	}
	if err != nil {
		v.Changes.WithLabelValues(changeRefused).Inc()
		v.Log.Info("Change refused", "user", v.who.User, "workspace", fmt.Sprintf("%.64s/%.253s", v.r.PathValue("namespace"), v.r.PathValue("name")), "cause", err.Error())
	}
	return err
}

func (v visit) share(asked access.NewShare) (made access.ListedShare, err error) {
	err = v.change(func(w *directory.Workspace) (err error) {
		made, err = v.create(w, asked)
		return err
	})
	return made, err
}

func (v visit) create(w *directory.Workspace, asked access.NewShare) (made access.ListedShare, _ error) {
	draft, err := w.Draft(asked, v.Origin)
	if err != nil {
		return made, refused(http.StatusBadRequest, "%v", err)
	}
	// A quota or an admission policy has something to say to the owner.
	if err := v.Directory.Create(v.r.Context(), draft.Share); apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return made, refused(http.StatusForbidden, "the cluster has refused it: %.500s", err.Error())
	} else if err != nil {
		return made, err
	}
	made = draft.Entry()
	v.Changes.WithLabelValues(changeMade).Inc()
	v.Log.Info("Share made", "user", v.who.User, "workspace", w.Workspace, "share", made.Name, "target", made.Target,
		"users", made.Users, "groups", made.Groups, "link", made.IsLink, "until", made.Until)
	return made, nil
}

// takeBack takes a share's name, or a port's number.
func (v visit) takeBack(name string) error {
	return v.change(func(w *directory.Workspace) error {
		shares := w.SharesToEnd(name)
		if len(shares) == 0 {
			return refused(http.StatusNotFound, "the workspace has no share or open port %.100q; it may have ended already", name)
		}
		for _, s := range shares {
			if err := v.Directory.Delete(v.r.Context(), s); err != nil {
				return err
			}
			v.Changes.WithLabelValues(changeTakenBack).Inc()
			v.Log.Info("Share taken back", "user", v.who.User, "workspace", w.Workspace, "share", s.Name)
		}
		return nil
	})
}

func unreadable(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refused(http.StatusRequestEntityTooLarge, "the request is larger than %d KiB", maxFormBytes>>10)
	}
	return refused(http.StatusBadRequest, "the request cannot be read: %.200s", err.Error())
}

func (v visit) postShare() error {
	var asked access.NewShare
	decoder := json.NewDecoder(v.r.Body)
	// A misspelt end would make a share last longer than it was meant to.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil {
		return unreadable(err)
	}
	made, err := v.share(asked)
	if err == nil {
		web.WriteJSON(v.w, http.StatusCreated, made)
	}
	return err
}

func (v visit) deleteShare() error {
	err := v.takeBack(v.r.PathValue("share"))
	if err == nil {
		v.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// form is what the owner has typed. It is shown again with a refusal, so that nothing is lost.
type form struct{ Do, Target, Users, Groups, For string }

// What a form can ask for.
const (
	doShare    = "share"
	doLink     = "link"
	doOpen     = "open"
	doTakeBack = "take-back"
)

func (f form) newShare() access.NewShare {
	asked := access.NewShare{Target: f.Target, For: f.For, Link: f.Do == doLink}
	if f.Do == doShare {
		// A group's name may hold commas, as those from LDAP do.
		asked.Users, asked.Groups = strings.FieldsFunc(f.Users, func(r rune) bool { return strings.ContainsRune(",;\n", r) }), strings.Split(f.Groups, "\n")
	}
	return asked
}

func (v visit) postChange() error {
	if err := v.r.ParseForm(); err != nil {
		return unreadable(err)
	}
	field := v.r.PostForm.Get
	f := form{Do: field("do"), Target: field("target"), Users: field("users"), Groups: field("groups"), For: field("for")}
	var made access.ListedShare
	var err error
	switch f.Do {
	case doTakeBack:
		err = v.takeBack(f.Target)
	case doShare, doLink, doOpen:
		made, err = v.share(f.newShare())
	default:
		return refused(http.StatusBadRequest, "the form does not say what to do")
	}
	switch failure, told := errors.AsType[*access.ErrorResponse](err); {
	case told && failure != errUnknown:
		return v.renderWorkspace(failure.Status, content{Form: f, Problem: sentence(failure.Description)})
	case err != nil:
		return err
	case made.IsLink:
		// A redirect would have to carry the secret.
		return v.renderWorkspace(http.StatusOK, content{Link: made})
	}
	web.Redirect(v.w, v.r.URL.EscapedPath())
	return nil
}

func (v visit) showWorkspace() error { return v.renderWorkspace(http.StatusOK, content{}) }

func (v visit) renderWorkspace(status int, c content) error {
	w, view, err := v.workspace()
	if err != nil {
		return err
	}
	c.Workspace, c.Caps, c.CannotShare = view, w.Caps(), sentence(w.WhyNoShares())
	return v.render(status, view.Name, "manage", c)
}
