package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	removals = 50
	visitor  = "guest@example.com"
)

// removal takes a person off a routing and puts them back, again and again, and times what their WebSocket through Traefik sees.
// Nothing plays the kubelet, so only the controller's calls can reach the sidecar.
func removal(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		return l.asSite(ctx, func(at *site) error {
			url, err := at.addSocketEndpoint(ctx)
			if err != nil {
				return err
			}
			guests, guestErr := at.browserOf(ctx, url, visitor)
			owners, ownerErr := at.browserOf(ctx, url, owner)
			if err := errors.Join(guestErr, ownerErr); err != nil {
				return err
			}
			guests.Jar = frozenJar{guests.Jar}
			bystander, err := openSocket(ctx, owners, url)
			if err != nil {
				return err
			}
			var cuts, entries []float64
			for range removals {
				cut, entry, err := at.removeAndAdd(ctx, guests, url)
				if err != nil {
					return err
				}
				cuts, entries = append(cuts, cut.Seconds()*1000), append(entries, entry.Seconds()*1000)
			}
			s.add("removal: ms until a WebSocket is cut, median", median(cuts))
			s.add("removal: ms until a WebSocket is cut, at most", slices.Max(cuts))
			s.add("removal: ms until an added person gets in, median", median(entries))
			s.add("removal: ms until an added person gets in, at most", slices.Max(entries))
			if bystander.Err() != nil {
				return errors.New("the owner's WebSocket was cut too")
			}
			return nil
		})
	})
}

// frozenJar keeps a session's cookie, which a refusal would delete.
type frozenJar struct{ http.CookieJar }

func (frozenJar) SetCookies(*neturl.URL, []*http.Cookie) {}

// addSocketEndpoint gives the running workspace an app that accepts WebSockets, and lets the guest in. It returns the app's URL.
func (at *site) addSocketEndpoint(ctx context.Context) (url string, _ error) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			return
		}
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			<-socket.CloseRead(ctx).Done()
		}
	}))
	context.AfterFunc(ctx, app.Close)
	before := at.shop.DeepCopy()
	at.shop.Spec.Access.Users = []string{guest}
	at.shop.Spec.Endpoints["sockets"] = v1alpha1.EndpointList{{Name: "socket", TargetPort: int32(app.Listener.Addr().(*net.TCPAddr).Port), Secure: true}}
	if err := at.Patch(ctx, at.shop, client.MergeFrom(before)); err != nil {
		return "", err
	}
	if err := await(ctx, "the new endpoint has its URL", func() bool {
		if at.Get(ctx, client.ObjectKeyFromObject(at.shop), at.shop) == nil && len(at.shop.Status.ExposedEndpoints["sockets"]) > 0 {
			url = at.shop.Status.ExposedEndpoints["sockets"][0].URL
		}
		return url != ""
	}); err != nil {
		return "", err
	}
	return url, at.awaitHealth(ctx, at.sidecar, url)
}

// openSocket returns a context that ends when the WebSocket is cut.
func openSocket(ctx context.Context, browser *http.Client, url string) (context.Context, error) {
	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: browser}) //nolint:bodyclose // The library does.
	if err != nil {
		return nil, err
	}
	return socket.CloseRead(ctx), nil
}

// removeAndAdd returns two times, each counted from just before the request to the API server.
func (at *site) removeAndAdd(ctx context.Context, guests *http.Client, url string) (cut, entry time.Duration, _ error) {
	setUsers := func(list string) (start time.Time, _ error) {
		// The pause keeps the rounds from falling into step with any timer of the programs.
		time.Sleep(rand.N(time.Second))
		start = time.Now()
		return start, at.Patch(ctx, at.shop, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"access":{"users":[%s]}}}`, list)))
	}
	socket, err := openSocket(ctx, guests, url)
	if err != nil {
		return 0, 0, err
	}
	cutAt := make(chan time.Time, 1)
	context.AfterFunc(socket, func() { cutAt <- time.Now() })
	start, err := setUsers("")
	if err != nil {
		return 0, 0, err
	}
	select {
	case end := <-cutAt:
		if cut = end.Sub(start); cut < 0 {
			return 0, 0, errors.New("the WebSocket was cut before the removal")
		}
	case <-time.After(time.Minute):
		return 0, 0, errors.New("the WebSocket is still open a minute after the removal")
	}

	if start, err = setUsers(`"` + visitor + `"`); err != nil {
		return 0, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// This request asks for no page, so it cannot get in by a new login.
	err = await(ctx, "the guest gets in", func() bool {
		_, err := fetch(ctx, guests, http.MethodGet, url, "*/*")
		return err == nil
	})
	return cut, time.Since(start), err
}
