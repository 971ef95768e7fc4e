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
		// A port that has just been opened has no address yet, so its link leads to the page that waits for one.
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

// ActionHome leads to the list of a person's workspaces.
var ActionHome = web.Action{Label: "My workspaces", URL: "/"}

// content is what the templates are given.
type content struct {
	User, Origin, SupportURL string

	access.Listing
	Search string

	Workspace            access.ListedWorkspace
	Caps                 config.Shares
	CannotShare, Problem string
	Form                 form
	Link                 access.ListedShare
}

// PageURL leads to another page of the list.
func (c content) PageURL(step int) string {
	query := url.Values{access.ParamPage: {strconv.Itoa(c.Page + step)}}
	if c.Search != "" {
		query.Set(access.ParamSearch, c.Search)
	}
	return "/?" + query.Encode()
}

type choice struct {
	Value, Label string
	Chosen       bool
}

// Durations are those that a form offers, under the admin's cap.
func (c content) Durations(do string) (choices []choice) {
	most := c.Caps.MaxDuration
	chosen := min(8*time.Hour, most).String()
	if c.Form.Do == do {
		chosen = c.Form.For
	}
	for _, d := range append(slices.DeleteFunc([]time.Duration{time.Hour, 8 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}, func(d time.Duration) bool { return d >= most }), most) {
		choices = append(choices, choice{d.String(), directory.Spell(d), d.String() == chosen})
	}
	return choices
}

// Targets are what a form can share. The editor is the last thing to share by mistake, so it is not the first choice.
func (c content) Targets(do string) (choices []choice) {
	var main []choice
	for _, e := range c.Workspace.Endpoints {
		if !e.Protected || e.Tunnel && do == doLink {
			continue
		}
		if option := (choice{e.Name, e.Label(), c.Form.Do == do && c.Form.Target == e.Name}); e.Main {
			main = append(main, option)
		} else {
			choices = append(choices, option)
		}
	}
	return append(choices, main...)
}

func (v visit) render(status int, title, name string, c content) error {
	c.User, c.Origin, c.SupportURL = v.who.User, v.Origin, v.Settings().OIDC.SupportURL
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, name, c); err != nil {
		return err
	}
	v.show(web.Page{Status: status, Title: title, Body: template.HTML(body.String()), Style: style})
	return nil
}

func (v visit) show(page web.Page) {
	// A page that waits has to load again to show this one.
	if v.isPoll() {
		web.WriteJSON(v.w, http.StatusOK, web.Progress{Title: page.Title})
		return
	}
	if page.Task != nil {
		page.Task.Page = waitingAt(v.r.URL)
	}
	web.Site{SupportURL: v.Settings().OIDC.SupportURL}.Write(v.w, v.r, page)
}

func (v visit) showError(err error) {
	switch failure := v.failure(err); {
	case failure == nil:
	case v.isPoll() && failure.Status >= http.StatusInternalServerError:
		// The page that waits outlasts our trouble.
		web.WriteError(v.w, failure)
	case failure == errUnknown:
		v.show(web.Page{
			Status: failure.Status, Title: "There is nothing here for you",
			Text:    "There is no workspace at this address, or it is not shared with you. You are logged in as " + v.who.User + ".",
			Actions: []web.Action{ActionHome, {Label: "Switch account", URL: v.SwitchURL("/")}},
		})
	default:
		v.show(web.Page{Status: failure.Status, Title: "That did not work", Text: sentence(failure.Description), Actions: []web.Action{ActionHome}})
	}
}

// sentence turns an error's text into one.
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

// pageStarting takes the place's address, if it has one yet.
func pageStarting(view access.ListedWorkspace, place *directory.Target, address string) web.Page {
	page := web.Page{
		Status: http.StatusServiceUnavailable, Title: view.Name + " is starting", Actions: []web.Action{ActionHome},
		Text: "This page goes on by itself as soon as it answers.", Task: &web.Task{Name: web.TaskWaitForWorkspace, Next: address},
	}
	if place.OnDemand {
		page.Title = "Opening port " + place.Name
		page.Detail = "A workspace that was started before ports could be opened needs a restart first."
	}
	switch {
	case address != "":
		page.Actions = []web.Action{{Label: "Try it now", URL: address}, ActionHome}
	case place.Problem != "" || !place.OnDemand && view.Phase == string(v1alpha1.PhaseFailed):
		page.Title, page.Icon = place.Label()+" of "+view.Name+" has no address", web.IconError
		if page.Text = cmp.Or(view.Explanation, "The cluster has refused it."); view.Role != access.RoleGuest {
			page.Detail = sentence(cmp.Or(place.Problem, view.Detail))
		}
	}
	return page
}

func pageTunnel(view access.ListedWorkspace, place *directory.Target) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: place.Name + " of " + view.Name + " is not a web page", Actions: []web.Action{ActionHome},
		Text: "It is a TCP port. Log in with workspace-routing auth login, and then run:", Copy: access.ConnectCommand(place.ListedEndpoint),
	}
}

func pageAskForPort(view access.ListedWorkspace, port string, lasts time.Duration, address string) web.Page {
	return web.Page{
		Status: http.StatusOK, Title: "Open port " + port + " of " + view.Name + "?",
		Text: "It gets an address of its own, for you and the workspace's other people. " +
			"It closes when you say so, when the workspace stops, or after " + directory.Spell(lasts) + ".",
		Actions: []web.Action{{Label: "Open the port", URL: address, Post: true}, ActionHome},
	}
}
