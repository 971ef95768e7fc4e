package main

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	"k8s.io/apimachinery/pkg/util/wait"
)

// visitor is a person with a program that keeps cookies and follows redirects. With no email, they have no account.
type visitor struct {
	email  string
	client *http.Client
}

func (d demo) visitor(email string) visitor {
	// Without options it cannot fail.
	jar, _ := cookiejar.New(nil)
	transport := d.router.Transport()
	transport.ForceAttemptHTTP2 = true
	return visitor{email, &http.Client{Jar: jar, Transport: transport, Timeout: time.Minute}}
}

// answer is where a request ended.
type answer struct {
	status int
	url    *url.URL
	header http.Header
	body   string
}

// find returns the first group of a pattern in the page.
func (a answer) find(pattern string) (string, error) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		return "", fmt.Errorf("no %s in %s:\n%s", pattern, a.url, a.body)
	}
	return html.UnescapeString(match[1]), nil
}

// want is what an answer has to be. From is the start of the URL that gives it.
type want struct {
	status     int
	from       string
	has, lacks []string
}

func (w want) judge(a answer) error {
	sound := a.status == w.status && strings.HasPrefix(a.url.String(), w.from)
	for _, text := range w.has {
		sound = sound && strings.Contains(a.body, text)
	}
	// The login service's pages end with a script that is the same for everyone, and has the text for every state.
	page, _, _ := strings.Cut(a.body, "<script>")
	for _, text := range w.lacks {
		sound = sound && !strings.Contains(page, text)
	}
	if !sound {
		return fmt.Errorf("want %d from %s, with %q and without %q; got %d from %s:\n%s", w.status, w.from, w.has, w.lacks, a.status, a.url, a.body)
	}
	return nil
}

// see opens an address once.
func (v visitor) see(ctx context.Context, address string, w want) (answer, error) {
	got, err := v.open(ctx, address)
	if err != nil {
		return got, err
	}
	return got, w.judge(got)
}

// await opens an address until a change has reached it.
func (v visitor) await(ctx context.Context, address string, w want) (got answer, last error) {
	_ = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		got, last = v.see(ctx, address, w)
		return last == nil, nil
	})
	return got, last
}

// open follows a link, and chooses the visitor's account if the provider asks.
func (v visitor) open(ctx context.Context, address string) (answer, error) {
	header := http.Header{"Accept": {"text/html"}, "Sec-Fetch-Mode": {"navigate"}, "Sec-Fetch-Dest": {"document"}, "Sec-Fetch-Site": {"none"}, "Sec-Fetch-User": {"?1"}}
	got, err := v.send(ctx, http.MethodGet, address, header, "")
	if err != nil || got.url.Path != mockoidc.AuthorizationEndpoint {
		return got, err
	}
	return v.send(ctx, http.MethodGet, got.url.String()+"&"+url.Values{paramAccount: {v.email}}.Encode(), header, "")
}

// submit posts a form to the page that has it.
func (v visitor) submit(ctx context.Context, page answer, form url.Values) (answer, error) {
	header := http.Header{"Accept": {"text/html"}, "Origin": {"https://" + page.url.Host}, "Content-Type": {"application/x-www-form-urlencoded"}}
	return v.send(ctx, http.MethodPost, page.url.String(), header, form.Encode())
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
