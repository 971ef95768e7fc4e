package sidecar

import (
	"net/http"
	"strings"
	"testing"
)

// The rows were recorded from Firefox ESR 153, Chromium 156 and WebKitGTK 2.50, for an app whose service worker passes requests on.
// A worker that "rebuilds" calls fetch with options, and one that "preloads" uses navigation preload.
func TestCheckSourceBehindAServiceWorker(t *testing.T) {
	const (
		html, anything = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "*/*"
		ownPage        = ideOrigin + "/page"
		worker         = ideOrigin + "/sw.js?v=2"
		otherPage      = otherOrigin + "/"

		refused, allowed = "refused", "allowed"
		// unframed means that the app gets the request, and that only the workspace's own pages can frame the response.
		unframed = "unframed"
	)
	chromium, preload := []string{"Sec-CH-UA", `"Chromium";v="156"`}, []string{"Service-Worker-Navigation-Preload", "true"}
	for _, tc := range []struct {
		// request has the method, and the values of Sec-Fetch-Site, Sec-Fetch-Mode and Sec-Fetch-Dest.
		name, request            string
		origin, referrer, accept string
		more                     []string
		want                     string
		fromWorkspace            bool
	}{
		{"Firefox, own form", "POST same-origin same-origin empty", ideOrigin, ownPage, html, nil, unframed, true},
		{"Firefox, own link or frame", "GET same-origin same-origin empty", "", ownPage, html, nil, unframed, true},
		{"Firefox, own fetch with no referrer", "POST same-origin cors empty", ideOrigin, "", anything, nil, allowed, true},
		{"Firefox, own same-origin fetch with no referrer", "POST same-origin same-origin empty", "null", "", anything, nil, allowed, true},
		{"Firefox, own beacon with no referrer", "POST same-origin no-cors empty", "null", "", anything, nil, allowed, true},
		{"Firefox, own web worker with no referrer", "GET same-origin same-origin empty", "", "", anything, nil, allowed, true},
		{"Firefox, own fetch of HTML with no referrer", "GET same-origin cors empty", "", "", "text/html", nil, allowed, true},
		{"Firefox, own form that bypasses the worker, with no referrer", "POST same-origin navigate document", "null", "", html, nil, allowed, true},
		{"Firefox, sibling's form", "POST same-origin same-origin empty", ideOrigin, previewOrigin + "/", html, nil, unframed, true},
		{"Firefox, foreign form", "POST same-origin same-origin empty", ideOrigin, otherPage, html, nil, refused, false},
		{"Firefox, anyone's form with no referrer", "POST same-origin same-origin empty", "null", "", html, nil, refused, false},
		{"Firefox, foreign link or frame", "GET same-origin same-origin empty", "", otherPage, html, nil, unframed, false},
		{"Firefox, anyone's link or frame with no referrer", "GET same-origin same-origin empty", "", "", html, nil, unframed, false},
		{"Firefox preloads own frame", "GET same-origin navigate iframe", "", ownPage, html, preload, allowed, true},
		{"Firefox preloads a foreign link", "GET same-origin navigate document", "", otherPage, html, preload, allowed, false},
		{"Firefox preloads a foreign frame", "GET same-origin navigate iframe", "", otherPage, html, preload, refused, false},
		{"Firefox preloads anyone's frame with no referrer", "GET same-origin navigate iframe", "", "", html, preload, refused, false},

		{"WebKit, own form", "POST same-origin navigate empty", ideOrigin, ownPage, html, nil, unframed, true},
		{"WebKit, foreign form", "POST same-origin navigate empty", otherOrigin, otherPage, html, nil, refused, false},
		{"WebKit, anyone's form with no referrer", "POST same-origin navigate empty", ideOrigin, worker, html, nil, refused, false},
		{"WebKit, foreign link", "GET same-origin navigate empty", "", otherPage, html, nil, unframed, false},
		{"WebKit, anyone's link with no referrer", "GET same-origin navigate empty", "", worker, html, nil, unframed, false},
		{"WebKit, foreign frame", "GET same-site navigate iframe", "", otherPage, html, nil, refused, false},

		{"Chromium, own form", "POST same-origin navigate empty", ideOrigin, ownPage, html, chromium, unframed, true},
		{"Chromium, own form with no referrer", "POST same-origin navigate empty", "null", "", html, chromium, unframed, true},
		{"Chromium, foreign form", "POST same-site navigate empty", otherOrigin, otherPage, html, chromium, refused, false},
		{"Chromium, foreign form with no referrer", "POST same-site navigate empty", "null", "", html, chromium, refused, false},
		{"Chromium, foreign link or frame", "GET same-site navigate empty", "", otherPage, html, chromium, unframed, false},

		{"any browser rebuilds anyone's form", "POST same-origin same-origin empty", ideOrigin, worker, html, nil, refused, false},
		{"any browser rebuilds anyone's link or frame", "GET same-origin same-origin empty", "", worker, html, nil, unframed, false},
		{"any browser rebuilds own fetch", "POST same-origin cors empty", ideOrigin, worker, anything, nil, allowed, true},
	} {
		words := strings.Fields(tc.request)
		r := newRequest(words[0], "/", append([]string{
			"Sec-Fetch-Site", words[1], "Sec-Fetch-Mode", words[2], "Sec-Fetch-Dest", words[3], "Origin", tc.origin, "Referer", tc.referrer, "Accept", tc.accept,
		}, tc.more...)...)
		scope, got := &requestScope{target: ide}, allowed
		if try(t, checkSource, r, scope).Code == http.StatusForbidden {
			got = refused
		} else if scope.frameAncestors != "" {
			got = unframed
		}
		equal(t, tc.name, got, tc.want)
		equal(t, tc.name+" is from the workspace", scope.isFromWorkspace(r), tc.fromWorkspace)
	}
}

func TestKeepOwnReferrer(t *testing.T) {
	for policy, want := range map[string]string{
		"no-referrer":                "same-origin",
		"origin, No-Referrer":        "origin,same-origin",
		"no-referrer, strict-origin": "same-origin, strict-origin",
		"no-referrer-when-downgrade": "no-referrer-when-downgrade",
	} {
		header := http.Header{"Referrer-Policy": {policy}}
		keepOwnReferrer(header)
		equal(t, policy, header.Get("Referrer-Policy"), want)
	}
}
