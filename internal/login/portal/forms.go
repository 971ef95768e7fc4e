package portal

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// fieldDo is the field that says which form has been sent. Its value is also that form's id.
const fieldDo = "do"

// The values of fieldDo.
const (
	doShare = "share"
	doLink  = "link"
	// doPathLink is not doLink with one more field, which an earlier release's replica would ignore.
	doPathLink = "path-link"
	doOpen     = "open"
	doRevoke   = "take-back"
)

// After a form, the page's query names the share that was made or what was taken back. The page confirms that only if it is so.
const (
	paramMade    = "made"
	paramRemoved = "removed"
	// paramApplied says whether the controller had delivered what was taken back.
	paramApplied = "applied"
	// The page that shows a new link adds paramShown to its own URL. A form with it has only been sent again by a reload, as in WebKit.
	paramShown = "shown"
)

// form holds the submitted fields. After an error the page shows them again, so that the user's input is not lost.
type form struct{ Do, Target, Users, Groups, Path, For, Note, AppHost string }

// EnteredFields returns the fields of one of our forms that a person has filled in.
func EnteredFields(r *http.Request) (fields []web.Field) {
	for _, name := range []string{fieldDo, "target", "users", "groups", "path", "for", "note", "appHost"} {
		if value := r.PostFormValue(name); value != "" {
			fields = append(fields, web.Field{Name: name, Value: value})
		}
	}
	return fields
}

func (f form) newShare() access.NewShare {
	wanted := access.NewShare{Target: f.Target, For: f.For, Link: f.Do == doLink, Note: f.Note, AppHost: f.AppHost}
	switch f.Do {
	case doShare:
		// Only newlines separate groups, because a group's name may contain commas, as in LDAP.
		wanted.Users, wanted.Groups = access.SplitUsers(f.Users), strings.Split(f.Groups, "\n")
	case doPathLink:
		// A blank path is refused, while none would ask for a link to everything.
		wanted.Link, wanted.Path = true, cmp.Or(f.Path, " ")
	case doOpen:
		// A box that is not ticked sends nothing, and an empty value would keep the setting of a port that is open.
		wanted.AppHost = cmp.Or(f.AppHost, attribute.Localhost)
	}
	return wanted
}

func (req request) postForm() error {
	if req.r.URL.Query().Has(paramShown) {
		web.Redirect(req.w, req.r.URL.EscapedPath())
		return nil
	}
	if err := req.r.ParseForm(); err != nil {
		return bodyError(err)
	}
	field := req.r.PostForm.Get
	f := form{
		Do: field(fieldDo), Target: field("target"), Users: field("users"), Groups: field("groups"), Path: field("path"),
		For: field("for"), Note: field("note"), AppHost: field("appHost"),
	}
	var made access.ListedShare
	var outcome url.Values
	var err error
	switch f.Do {
	case doRevoke:
		// If there is nothing to take back, as after a second click, the user has what they asked for.
		var wereApplied bool
		if wereApplied, err = req.revoke(f.Target); errors.Is(err, errNothingToRevoke) {
			err = nil
		}
		outcome = url.Values{paramRemoved: {f.Target}, paramApplied: {strconv.FormatBool(wereApplied)}}
	case doShare, doLink, doPathLink, doOpen:
		made, err = req.createShare(f.newShare(), field("key"))
		outcome = url.Values{paramMade: {made.Name}}
	default:
		return access.Refused(http.StatusBadRequest, "the form does not say what to do")
	}
	switch failure, isPublic := errors.AsType[*access.ErrorResponse](err); {
	case isPublic && failure != errNotFound:
		return req.renderWorkspace(failure.Status, templateData{Form: f, Problem: sentence(failure.Description)})
	case err != nil:
		return err
	case made.IsLink:
		// Render the page directly, because a redirect would have to put the link's secret into a URL.
		return req.renderWorkspace(http.StatusOK, templateData{Made: made})
	}
	web.Redirect(req.w, req.r.URL.EscapedPath()+"?"+outcome.Encode())
	return nil
}

func (req request) showWorkspace() error { return req.renderWorkspace(http.StatusOK, templateData{}) }

func (req request) renderWorkspace(status int, data templateData) error {
	w, view, err := req.workspace()
	if err != nil {
		return err
	}
	data.Workspace, data.Limits, data.CannotShare, data.FormKey = view, w.Limits(), sentence(w.WhyNoShares()), rand.Text()
	data.IsStopped = w.IsStopped()
	if query := req.r.URL.Query(); view.Role != access.RoleGuest && req.r.Method == http.MethodGet {
		if at := slices.IndexFunc(view.Shares, func(s access.ListedShare) bool { return s.Name == query.Get(paramMade) && !s.IsLink }); at >= 0 {
			data.Made = view.Shares[at]
		}
		if removed := query.Get(paramRemoved); removed != "" && len(w.SharesToRevoke(removed)) == 0 && w.TargetNamed(removed) == nil && view.PendingChange == "" {
			data.Removed = &removal{Port: access.PortOf(removed), IsConfirmed: query.Get(paramApplied) == "true" && view.DeliveryProblem == ""}
		}
	}
	return req.render(status, view.Label(), "manage", data)
}
