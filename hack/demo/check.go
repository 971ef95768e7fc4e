package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/oauth2-proxy/mockoidc"
)

// visitor is a person with a program that keeps cookies and follows redirects.
type visitor struct {
	email  string
	client *http.Client
}

// answer is where a request ended.
type answer struct {
	status int
	url    *url.URL
	header http.Header
	body   string
}

// checkLogins opens the sample as each account.
func (d demo) checkLogins(ctx context.Context, urls origins) error {
	fmt.Println("Logging in")
	visitors := map[string]visitor{}
	for _, a := range accounts {
		jar, err := cookiejar.New(nil)
		if err != nil {
			return err
		}
		visitors[a.Email] = visitor{a.Email, &http.Client{Jar: jar, Transport: d.router.Transport(), Timeout: time.Minute}}
	}
	for _, step := range []struct {
		who, name, origin string
		status            int
		// from is who has to answer. A refusal comes from the login service, so that the workspace never learns of it.
		from string
	}{
		{owner, "editor", urls.Editor, http.StatusOK, urls.Editor},
		{owner, "preview", urls.Preview, http.StatusOK, urls.Preview},
		{owner, "API", urls.API, http.StatusOK, urls.API},
		{guest, "preview", urls.Preview, http.StatusOK, urls.Preview},
		{guest, "editor", urls.Editor, http.StatusForbidden, d.loginURL()},
		{stranger, "editor", urls.Editor, http.StatusForbidden, d.loginURL()},
		{stranger, "preview", urls.Preview, http.StatusForbidden, d.loginURL()},
	} {
		got, err := visitors[step.who].open(ctx, step.origin)
		if err != nil {
			return err
		}
		fmt.Printf("  %-22s opens the %-8s %d %s\n", step.who, step.name, got.status, http.StatusText(got.status))
		if got.status != step.status || "https://"+got.url.Host != step.from || !strings.Contains(got.body, step.who) {
			return fmt.Errorf("want %d from %s, with the name %s; got from %s:\n%s", step.status, step.from, step.who, got.url.Host, got.body)
		}
	}

	for _, step := range []struct {
		who    string
		status int
		body   string
	}{
		{owner, http.StatusOK, `{"text":"hello","user":"` + owner + `"}`},
		{stranger, http.StatusUnauthorized, "not logged in"},
	} {
		header := http.Header{"Origin": {urls.Editor}, "Content-Type": {"application/json"}}
		got, err := visitors[step.who].send(ctx, http.MethodPost, urls.API, header, `{"text":"hello"}`)
		if err != nil {
			return err
		}
		fmt.Printf("  %-22s posts to the API   %d %s\n", step.who, got.status, http.StatusText(got.status))
		if readers := got.header.Values("Access-Control-Allow-Origin"); got.status != step.status || !strings.Contains(got.body, step.body) || strings.Join(readers, ",") != urls.Editor {
			return fmt.Errorf("want %d with %s, for the editor's page to read; got for %v:\n%s", step.status, step.body, readers, got.body)
		}
	}
	return nil
}

// open follows a link, and chooses the visitor's account if the provider asks.
func (v visitor) open(ctx context.Context, address string) (answer, error) {
	header := http.Header{"Accept": {"text/html"}}
	got, err := v.send(ctx, http.MethodGet, address, header, "")
	if err != nil || got.url.Path != mockoidc.AuthorizationEndpoint {
		return got, err
	}
	return v.send(ctx, http.MethodGet, got.url.String()+"&"+url.Values{paramAccount: {v.email}}.Encode(), header, "")
}

func (v visitor) send(ctx context.Context, method, address string, header http.Header, body string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header = header.Clone()
	response, err := v.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Request.URL, response.Header, string(text)}, err
}
