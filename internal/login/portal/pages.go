package portal

import (
	"cmp"
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

var (
	//go:embed portal.html
	markup string
	//go:embed portal.css
	style string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"connect": access.ConnectCommand, "names": access.People.Names, "sentence": sentence,
		"manage": func(w access.ListedWorkspace) string { return managePath + w.Namespace + "/" + w.Name },
		// A port that has just been opened has no URL yet, so its hyperlink leads to the waiting page.
		"linkTo": func(w access.ListedWorkspace, e access.ListedEndpoint) string {
			switch {
			case strings.HasPrefix(e.URL, "http"):
				return e.URL
			case e.OnDemand:
				return waitPath + "/" + w.Namespace + "/" + w.Name + "/" + e.Name
			}
			return ""
		},
		"bookmark": func(w access.ListedWorkspace, target string) string {
			return access.OpenPath + w.Namespace + "/" + w.Name + "/" + url.PathEscape(target)
		},
	}).Parse(markup))
)

// ActionHome is the hyperlink to the list of the user's workspaces.
var ActionHome = web.Action{Label: "My workspaces", URL: "/"}

type templateData struct {
	User, Origin, SupportURL string

	access.Listing
	Search string

	Workspace            access.ListedWorkspace
	Limits               config.Shares
	CannotShare, Problem string
	Form                 form
	Link                 access.ListedShare
}

// PageURL returns the URL of the list's page at an offset from the current page.
func (data templateData) PageURL(offset int) string {
	query := url.Values{access.ParamPage: {strconv.Itoa(data.Page + offset)}}
	if data.Search != "" {
		query.Set(access.ParamSearch, data.Search)
	}
	return "/?" + query.Encode()
}

// HasUnappliedShare reports whether a share works although the controller has not reported delivering it. The page could not
// show whether taking that share back has taken effect.
func (data templateData) HasUnappliedShare() bool {
	return slices.ContainsFunc(data.Workspace.Shares, func(s access.ListedShare) bool { return s.Problem == "" && !s.Applied })
}

type option struct {
	Value, Label string
	Chosen       bool
}

// Durations returns the options of a form's "How long" field, up to the admin's maximum.
func (data templateData) Durations(action string) (options []option) {
	limit := data.Limits.MaxDuration
	chosen := min(8*time.Hour, limit).String()
	if data.Form.Do == action {
		chosen = data.Form.For
	}
	usual := []time.Duration{time.Hour, 8 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}
	for _, d := range append(slices.DeleteFunc(usual, func(d time.Duration) bool { return d >= limit }), limit) {
		options = append(options, option{d.String(), directory.FormatDuration(d), d.String() == chosen})
	}
	return options
}

// Targets returns the targets that a form can share. The main endpoint comes last, so that nobody shares an editor by mistake.
func (data templateData) Targets(action string) (options []option) {
	var main []option
	for _, e := range data.Workspace.Endpoints {
		if !e.Protected || e.Tunnel && action == doLink {
			continue
		}
		if o := (option{e.Name, e.Label(), data.Form.Do == action && data.Form.Target == e.Name}); e.Main {
			main = append(main, o)
		} else {
			options = append(options, o)
		}
	}
	return append(options, main...)
}

func (req request) render(status int, title, name string, data templateData) error {
	data.User, data.Origin, data.SupportURL = req.who.User, req.Origin, req.Settings().OIDC.SupportURL
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, name, data); err != nil {
		return err
	}
	req.show(web.Page{Status: status, Title: title, Body: template.HTML(body.String()), Style: style})
	return nil
}

func (req request) show(page web.Page) {
	// A polling waiting page gets only the new title, and reloads itself because the title has changed.
	if req.isPoll() {
		web.WriteJSON(req.w, http.StatusOK, web.Progress{Title: page.Title})
		return
	}
	if page.Task != nil {
		page.Task.Page = pollURL(req.r.URL)
	}
	web.Site{SupportURL: req.Settings().OIDC.SupportURL}.Write(req.w, req.r, page)
}

func (req request) showError(err error) {
	switch failure := req.errorResponse(err); {
	case failure == nil:
	case req.isPoll() && failure.Status >= http.StatusInternalServerError:
		// An error status makes the waiting page keep polling until the login service has recovered.
		web.WriteError(req.w, failure)
	case failure == errNotFound:
		req.show(web.Page{
			Status: failure.Status, Title: "There is nothing here for you",
			Text:    "There is no workspace at this address, or it is not shared with you. You are logged in as " + req.who.User + ".",
			Actions: []web.Action{ActionHome, {Label: "Switch account", URL: req.SwitchAccountURL("/")}},
		})
	default:
		req.show(web.Page{Status: failure.Status, Title: "That did not work", Text: sentence(failure.Description), Actions: []web.Action{ActionHome}})
	}
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

func pageStopped(view access.ListedWorkspace, startURL string) web.Page {
	page := web.Page{
		Status: http.StatusServiceUnavailable, Title: view.Name + " is stopped", Actions: []web.Action{ActionHome},
		Text: "This page goes on by itself when the workspace is running again.", Task: &web.Task{Name: web.TaskWaitForWorkspace}, Icon: web.IconIdle,
	}
	if startURL != "" {
		page.Actions = []web.Action{{Label: "Start it", URL: startURL, NewTab: true}, ActionHome}
	}
	return page
}

// pageStarting is the waiting page of a workspace that is not stopped. address is empty until the target has a URL.
func pageStarting(view access.ListedWorkspace, target *directory.Target, address string) web.Page {
	page := web.Page{
		Status: http.StatusServiceUnavailable, Title: view.Name + " is starting", Actions: []web.Action{ActionHome},
		Text: "This page goes on by itself as soon as it answers.", Task: &web.Task{Name: web.TaskWaitForWorkspace, Next: address},
	}
	if target.OnDemand {
		page.Title = "Opening port " + target.Name
		page.Detail = "A workspace that was started before ports could be opened needs a restart first."
	}
	switch {
	case address != "":
		page.Actions = []web.Action{{Label: "Try it now", URL: address}, ActionHome}
	case target.Problem != "" || !target.OnDemand && view.Phase == string(v1alpha1.PhaseFailed):
		page.Title, page.Icon = target.Label()+" of "+view.Name+" has no address", web.IconError
		page.Text = cmp.Or(view.Explanation, "The cluster has refused it.")
		if view.Role != access.RoleGuest {
			page.Detail = sentence(cmp.Or(target.Problem, view.Detail))
		}
	}
	return page
}

func pageTunnel(view access.ListedWorkspace, target *directory.Target) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: target.Name + " of " + view.Name + " is not a web page", Actions: []web.Action{ActionHome},
		Text: "It is a TCP port. Log in with workspace-routing auth login, and then run:", Copy: access.ConnectCommand(target.ListedEndpoint),
	}
}

func pageConfirmPort(view access.ListedWorkspace, port string, lifetime time.Duration, address string) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "Open port " + port + " of " + view.Name + "?",
		Text: "It gets an address of its own, for you and the workspace's other people. " +
			"It closes when you say so, when the workspace stops, or after " + directory.FormatDuration(lifetime) + ".",
		Actions: []web.Action{{Label: "Open the port", URL: address, Post: true}, ActionHome},
	}
}
