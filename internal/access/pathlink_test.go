package access

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"
)

func TestWhichPathsALinkOpens(t *testing.T) {
	for linkPath, tc := range map[string]struct{ opens, refuses string }{
		"/hooks/git": {
			opens: "/hooks/git /hooks/git/ /hooks/git/push /hooks/git/a/b.json /hooks/git/a..b /hooks/git/.well-known /hooks/git/a%20b /hooks/git/caf%C3%A9",
			refuses: `/ /hooks /hooks/ /hooks/github /hooks/git. /hooks/git;x /hooks/git%2f /Hooks/git /hooks/%67it //hooks/git /hooks//git /hooks/git// * hooks/git
				/hooks/git//admin /hooks/git/.. /hooks/git/../ /hooks/git/../../admin /hooks/git/./x /hooks/git/... /hooks/git/%2e%2e/x /hooks/git/.%2E/x
				/hooks/git/..%2fx /hooks/git/..%5cx /hooks/git/..\x /hooks/git/..;/x /hooks/git/..%3b/x /hooks/git/%252e%252e/x /hooks/git/..%20/x /hooks/git/..+/x
				/hooks/git/..%00/x /hooks/git/.%09./x /hooks/git/..%3f /hooks/git/..%23 /hooks/git/%c0%ae%c0%ae/x /hooks/git/%u002e%u002e/x /hooks/git/%
				/hooks/git/%EF%BC%8E%EF%BC%8E/x /hooks/git/%E2%80%A5/x /hooks/git/..%EF%BC%8Fx /hooks/git/x%0d%0aHost:y`,
		},
		"/hooks/": {opens: "/hooks/ /hooks/git", refuses: "/hooks /hooksx /hooks//x /hooks/../x"},
		"/":       {opens: "/ /x /x/", refuses: "// //x /.. /.workspace-routing /.workspace-routing/app /%2eworkspace-routing/app"},
	} {
		link := PathLink{Path: linkPath}
		for want, paths := range map[bool]string{true: tc.opens, false: tc.refuses} {
			for _, requested := range strings.Fields(paths) {
				if link.Opens(requested) != want {
					t.Errorf("a link for %s opens %s: got %t", linkPath, requested, !want)
				}
			}
		}
		if link.Opens("") {
			t.Errorf("a link for %s opens the empty path", linkPath)
		}
	}
}

func TestNoReadingOfAnOpenedPathLeavesTheLink(t *testing.T) {
	random, link, opened := rand.New(rand.NewPCG(1, 2)), PathLink{Path: "/hooks/git"}, 0
	parts := []string{"/", "/", "/", ".", "..", "%2e", "%2E", "%2f", "%5c", "%25", "2e", "%20", ";", "a", "%00", "+", "\\", "%3f"}
	for range 50000 {
		requested := link.Path
		for range random.IntN(8) {
			requested += parts[random.IntN(len(parts))]
		}
		if !link.Opens(requested) {
			continue
		}
		opened++
		// This is a server with every known leniency at once.
		read := requested
		for range 3 {
			read, _ = url.QueryUnescape(read)
		}
		segments := strings.Split(strings.ReplaceAll(read, `\`, "/"), "/")
		for i, segment := range segments {
			segments[i] = strings.TrimSpace(segment[:strings.IndexAny(segment+";", ";?\x00")])
		}
		if cleaned := path.Clean(strings.Join(segments, "/")); !strings.HasPrefix(cleaned+"/", link.Path+"/") {
			t.Fatalf("%s is opened, and can be read as %s", requested, cleaned)
		}
	}
	if opened < 1000 {
		t.Errorf("only %d paths were opened", opened)
	}
}

func TestWhichPathsALinkCanBeFor(t *testing.T) {
	for typed, want := range map[string]string{
		"/": "<nil>", "/hooks/git": "<nil>", "/hooks/git/": "<nil>", "/v1/jobs:run": "<nil>", "/.well-known/x": "<nil>",
		"": "start with a slash", "hooks": "start with a slash", "/a//b": "no empty segment", "/a/../b": "only dots",
		"/hooks/*": "needs no wildcard", "/hooks?a=b": "or query", "/a%2fb": "only ASCII", "/a b": "only ASCII", "/café": "only ASCII",
		"https://shop.example.com/hooks": "not a whole URL", "/.workspace-routing/app": "belong to the login",
		"/" + strings.Repeat("x", MaxLinkPath): "256 characters",
	} {
		if got := fmt.Sprint(CheckLinkPath(typed)); !strings.Contains(got, want) {
			t.Errorf("%.50q: got %s, want %s", typed, got, want)
		}
	}
}

func TestAPathLinkIsNoShare(t *testing.T) {
	now := time.Now()
	link := PathLink{Name: "hook", Digest: LinkDigest("secret"), Path: "/hooks", Until: now.Unix() + 1}
	with := func(links ...PathLink) *Policy {
		return &Policy{Workspace: "team/shop", Endpoints: map[string]Endpoint{"web": {App: App{Port: 80}, PathLinks: links}, "ide": {App: App{Port: 81}}}}
	}
	p, narrower := with(link), link
	narrower.Path = "/hooks/git"
	moved := p.With(Identity{User: "ana"}, &Decision{Workspace: "team/shop", Apps: map[string]AllowedApp{"https://web": {App: App{Port: 82}}}})
	stored, _ := json.Marshal(p)
	blocked := with(link)
	blocked.AddBlock(LinkPrefix+link.Name, StillBlocked)
	for claim, holds := range map[string]bool{
		"it is found":                            len(p.PathLinksWith(link.Digest, "web", now)) == 1,
		"it ends to the second":                  p.PathLinksWith(link.Digest, "web", now.Add(time.Second)) == nil,
		"a block of its holder ends it":          blocked.PathLinksWith(link.Digest, "web", now) == nil,
		"it is for one endpoint":                 p.PathLinksWith(link.Digest, "ide", now) == nil,
		"its holder's session opens nothing":     !p.Admits(LinkHolder(link.Name, link.Digest), "web"),
		"it does not follow to another port":     moved.PathLinksWith(link.Digest, "web", now) == nil,
		"adding it takes nothing away":           p.Covers(with(), now),
		"removing it takes access away":          !with().Covers(p, now),
		"narrowing it takes access away":         !with(narrower).Covers(p, now),
		"it is not stored in the released field": !strings.Contains(string(stored), `"shares"`) && !strings.Contains(string(stored), `"link"`),
	} {
		if !holds {
			t.Errorf("not true: %s", claim)
		}
	}
}
