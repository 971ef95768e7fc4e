package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// walk takes the guide's tour without a browser.
type walk struct {
	tour
	owner, guest, stranger visitor
}

func (t tour) check(ctx context.Context) error {
	w := walk{t, t.visitor(owner), t.visitor(guest), t.visitor(stranger)}
	fmt.Println("Taking the tour")
	for _, step := range []struct {
		check func(context.Context) error
		shown string
	}{
		{w.logins, "the owner opens everything, the guest the preview, and the stranger nothing"},
		{w.posts, "the editor's page posts to the API, if it is logged in"},
		{w.home, "the home page shows each of them only what is theirs"},
		{w.port, "the editor's link opens a port on demand, for the owner alone"},
		{w.stopped, "a stopped workspace says so to its owner alone, and starts by its link"},
		{w.terminal, "auth login, token and connect work as the guide prints them"},
		{w.share, "a share lets the stranger in"},
		{w.link, "a link needs no account"},
		{w.sleep, "an idle workspace sleeps, and its URL wakes it for its owner and not for a stranger"},
	} {
		start := time.Now()
		if err := step.check(ctx); err != nil {
			return fmt.Errorf("checking that %s: %w", step.shown, err)
		}
		fmt.Printf("  ok %4.1fs  %s\n", time.Since(start).Seconds(), step.shown)
	}
	return nil
}

// admits is an app's answer to someone.
func admits(v visitor, origin string) want {
	return want{status: http.StatusOK, from: origin, has: []string{v.email}}
}

// refuses comes from the login service, so that the workspace never learns of it.
func (w walk) refuses(v visitor) want {
	return want{status: http.StatusForbidden, from: w.Login, has: []string{v.email}}
}

func (w walk) page(has ...string) want { return want{status: http.StatusOK, from: w.Login, has: has} }

func (w walk) logins(ctx context.Context) error {
	for _, step := range []struct {
		who    visitor
		origin string
		want   want
	}{
		{w.owner, w.Editor, admits(w.owner, w.Editor)},
		{w.owner, w.Preview, admits(w.owner, w.Preview)},
		{w.owner, w.API, admits(w.owner, w.API)},
		{w.guest, w.Preview, admits(w.guest, w.Preview)},
		{w.guest, w.Editor, w.refuses(w.guest)},
		{w.stranger, w.Editor, w.refuses(w.stranger)},
		{w.stranger, w.Preview, w.refuses(w.stranger)},
		{w.stranger, w.API, w.refuses(w.stranger)},
	} {
		if _, err := step.who.see(ctx, step.origin, step.want); err != nil {
			return err
		}
	}
	return nil
}

func (w walk) posts(ctx context.Context) error {
	for who, wanted := range map[visitor]want{
		w.owner:    {status: http.StatusOK, from: w.API, has: []string{`{"text":"hello","user":"` + owner + `"}`}},
		w.stranger: {status: http.StatusUnauthorized, from: w.API, has: []string{"not logged in"}},
	} {
		got, err := who.send(ctx, http.MethodPost, w.API, http.Header{"Origin": {w.Editor}, "Content-Type": {"application/json"}}, `{"text":"hello"}`)
		if err != nil {
			return err
		}
		if readers := got.header.Values("Access-Control-Allow-Origin"); strings.Join(readers, ",") != w.Editor {
			return fmt.Errorf("the answer to %s is for %v to read, and not for the editor's page", who.email, readers)
		}
		if err := wanted.judge(got); err != nil {
			return err
		}
	}
	return nil
}

func (w walk) home(ctx context.Context) error {
	for who, texts := range map[visitor]struct{ has, lacks []string }{
		w.owner:    {has: []string{"studio", "Ready", w.Editor, w.Echo, "notebook", "Stopped", w.Dashboard}},
		w.guest:    {[]string{"studio", w.Preview}, []string{w.Editor, w.Echo, "notebook"}},
		w.stranger: {[]string{stranger}, []string{"studio", "notebook"}},
	} {
		if _, err := who.await(ctx, w.Login, want{http.StatusOK, w.Login, texts.has, texts.lacks}); err != nil {
			return err
		}
	}
	return nil
}

// change submits a form on the page that the home page links to for studio.
func (w walk) change(ctx context.Context, form url.Values) (answer, error) {
	page, err := w.owner.see(ctx, w.Login+"/workspaces/"+namespace+"/studio", w.page(`value="`+form.Get("do")+`"`))
	if err == nil {
		page, err = w.owner.submit(ctx, page, form)
	}
	if err != nil {
		return page, err
	}
	return page, w.page().judge(page)
}

func (w walk) share(ctx context.Context) error {
	if _, err := w.change(ctx, url.Values{"do": {"share"}, "target": {"api"}, "users": {stranger}, "for": {"1h"}}); err != nil {
		return err
	}
	if _, err := w.stranger.await(ctx, w.API, admits(w.stranger, w.API)); err != nil {
		return err
	}
	_, err := w.stranger.see(ctx, w.Editor, w.refuses(w.stranger))
	return err
}

func (w walk) link(ctx context.Context) error {
	page, err := w.change(ctx, url.Values{"do": {"link"}, "target": {"preview"}, "for": {"1h"}})
	if err != nil {
		return err
	}
	link, err := page.find(`<code>(` + w.Preview + `[^<]+)`)
	if err == nil {
		_, err = w.visitor("").await(ctx, link, want{status: http.StatusOK, from: w.Preview, has: []string{"<h1>preview"}})
	}
	return err
}

func (w walk) port(ctx context.Context) error {
	port := strconv.Itoa(w.Port)
	editor, err := w.owner.see(ctx, w.Editor, admits(w.owner, w.Editor))
	if err != nil {
		return err
	}
	link, err := editor.find(`href="([^"]+)">localhost:` + port)
	if err != nil {
		return err
	}
	question, err := w.owner.see(ctx, link, w.page("Open port "+port))
	if err != nil {
		return err
	}
	if _, err := w.owner.submit(ctx, question, nil); err != nil {
		return err
	}
	app, err := w.owner.await(ctx, link, want{status: http.StatusOK, has: []string{"<h1>dev server", owner, "localhost:" + port}})
	if err == nil {
		_, err = w.guest.see(ctx, app.url.String(), w.refuses(w.guest))
	}
	return err
}

func (w walk) stopped(ctx context.Context) error {
	address := w.Notebook + "/chapter?page=2"
	for _, hidden := range []string{address, strings.Replace(w.Login, "login", "unknown", 1)} {
		if _, err := w.stranger.await(ctx, hidden, want{http.StatusNotFound, w.Login, []string{"nothing here for you"}, []string{"stopped"}}); err != nil {
			return err
		}
	}
	waiting, err := w.owner.see(ctx, address, want{status: http.StatusServiceUnavailable, from: w.Login, has: []string{"notebook is stopped"}})
	if err != nil {
		return err
	}
	start, err := waiting.find(`href="([^"]+)"[^>]*>Start it`)
	if err != nil {
		return err
	}
	if _, err := w.owner.see(ctx, start, want{status: http.StatusOK, from: w.Dashboard}); err != nil {
		return err
	}
	if _, err := w.owner.await(ctx, address, admits(w.owner, address)); err != nil {
		return err
	}
	// This is what the waiting page asks, to learn where to go on to.
	progress, err := w.owner.send(ctx, http.MethodGet, waiting.url.String(), http.Header{"Accept": {"application/json"}}, "")
	if err != nil {
		return err
	}
	return w.page(`"next":"` + address + `"`).judge(progress)
}
