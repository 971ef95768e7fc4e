package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// timers has a grace period of 2m, a settle time of 5s, and retires after 1h. All has been well for a day.
func timers(change func(*Timers)) Timers {
	well := Uptime{true, now.Add(-24 * time.Hour)}
	t := Timers{now, &config.Config{GracePeriod: 2 * time.Minute, SettleTime: 5 * time.Second, RetireAfter: time.Hour}, well, well}
	if change != nil {
		change(&t)
	}
	return t
}

func routerDown(t *Timers)   { t.Router = Uptime{} }
func disconnected(t *Timers) { t.APIServer = Uptime{} }

// parseRoute reads "current|old [state [age]] accepted|rejected|silent|unread".
func parseRoute(t *testing.T, text string) Route {
	words := strings.Fields(text)
	admission := words[len(words)-1]
	route := Route{ID: child.ID{Kind: kinds.Ingress, Name: text}, Current: words[0] == "current", Unread: admission == "unread"}
	route.Admission.State = map[string]platform.State{"accepted": platform.Accepted, "rejected": platform.Rejected}[admission]
	if len(words) > 2 {
		route.Was.State = v1alpha1.RouteState(words[1])
	}
	if len(words) > 3 {
		age, err := time.ParseDuration(words[2])
		if err != nil {
			t.Fatal(err)
		}
		route.Was.Since = &metav1.MicroTime{Time: now.Add(-age)}
	}
	return route
}

func parseRoutes(t *testing.T, list string) (routes []Route) {
	for text := range strings.SplitSeq(list, ",") {
		routes = append(routes, parseRoute(t, text))
	}
	return routes
}

// describe gives each route's next state with the age of its timer, and then the time to wake.
func describe(result Result) string {
	var parts []string
	for _, route := range result.Routes {
		part := string(route.Next.State)
		if route.Next.Since != nil {
			part += fmt.Sprint(" ", now.Sub(route.Next.Since.Time))
		}
		if route.Overdue {
			part += " overdue"
		}
		if route.Obsolete {
			part = "delete"
		}
		parts = append(parts, part)
	}
	if !result.Wake.IsZero() {
		parts = append(parts, fmt.Sprint("wake in ", result.Wake.Sub(now)))
	}
	return strings.Join(parts, ", ")
}

func TestStep(t *testing.T) {
	for _, tc := range []struct {
		name, routes, want string
		stopping           bool
		timers             func(*Timers)
	}{
		{name: "a new route waits", routes: "current silent", want: "Pending 0s, wake in 2m0s"},
		{name: "it keeps its timer", routes: "current Pending 30s silent", want: "Pending 30s, wake in 1m30s"},
		{name: "it becomes overdue", routes: "current Pending 2m silent", want: "Pending 2m0s overdue"},
		{name: "being overdue needs no connection", routes: "current Pending 2m silent", timers: disconnected, want: "Pending 2m0s overdue"},
		{name: "a first route does not settle", routes: "current Pending 1s accepted", want: "Published"},
		{name: "accepted at first sight", routes: "current accepted", want: "Published"},
		{name: "rejected", routes: "current Pending 1s rejected", want: "Rejected 0s, wake in 5s"},
		{name: "a rejection has yet to stand", routes: "current Rejected 4s rejected", want: "Rejected 4s, wake in 1s"},
		{name: "it has stood", routes: "current Rejected 5s rejected", want: "Rejected 5s overdue"},
		{name: "one from the first release has too", routes: "current Rejected rejected", want: "Rejected overdue"},
		{name: "a rejection is withdrawn", routes: "current Rejected silent", want: "Pending 0s, wake in 2m0s"},
		{name: "accepted after all", routes: "current Rejected accepted", want: "Published"},
		{name: "at rest", routes: "current Published accepted", want: "Published"},
		{name: "a rejection takes the URL at once", routes: "current Published rejected", want: "Rejected 0s, wake in 5s"},

		{name: "the router falls silent", routes: "current Published silent", want: "Silent 0s, wake in 2m0s"},
		{name: "within the grace period", routes: "current Silent 119s silent", want: "Silent 1m59s, wake in 1s"},
		{name: "after it", routes: "current Silent 2m silent", want: "Pending 0s, wake in 2m0s"},
		{name: "the router is back", routes: "current Silent 1h accepted", want: "Published"},
		{name: "silence ends in a rejection", routes: "current Silent 1s rejected", want: "Rejected 0s, wake in 5s"},
		{name: "with no grace it is still Silent first", routes: "current Published silent", timers: func(t *Timers) { t.Config.GracePeriod = 0 }, want: "Silent 0s, wake in 0s"},
		{name: "silence never expires in a router outage", routes: "current Silent 1h silent", timers: routerDown, want: "Silent 1h0m0s"},
		{name: "the router's return starts the grace afresh", routes: "current Silent 1h silent", timers: func(t *Timers) { t.Router.Since = now.Add(-time.Minute) }, want: "Silent 1h0m0s, wake in 1m0s"},
		{name: "an outage counts for nothing", routes: "current Silent 1h silent", timers: disconnected, want: "Silent 1h0m0s, wake in 2m0s"},
		{name: "its end starts the grace afresh", routes: "current Silent 1h silent", timers: func(t *Timers) { t.APIServer.Since = now }, want: "Silent 1h0m0s, wake in 2m0s"},

		{name: "unread stays published", routes: "current Published unread", want: "Published"},
		{name: "unread stays silent", routes: "current Silent 1h unread", want: "Silent 1h0m0s"},
		{name: "unread stays rejected", routes: "current Rejected 1h unread", want: "Rejected 1h0m0s overdue"},
		{name: "unread is not deleted", routes: "old Retiring 2h unread, current Published accepted", want: "Retiring 2h0m0s, Published"},

		{name: "a move begins", routes: "old Published accepted, current silent", want: "Published, Pending 0s, wake in 2m0s"},
		{name: "the new route settles", routes: "old Published accepted, current Pending 1s accepted", want: "Published, Settling 0s, wake in 5s"},
		{name: "and goes on settling", routes: "old Published accepted, current Settling 4s accepted", want: "Published, Settling 4s, wake in 1s"},
		{name: "silence ends the settling", routes: "old Published accepted, current Settling 9s silent", want: "Published, Pending 0s, wake in 2m0s"},
		{name: "the URL moves", routes: "old Published accepted, current Settling 5s accepted", want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "with no settle time", routes: "old Published accepted, current accepted", timers: func(t *Timers) { t.Config.SettleTime = 0 }, want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "a silent route hands over", routes: "old Silent 1s silent, current Settling 5s accepted", want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "a rejected holder is not waited for", routes: "old Published rejected, current Pending 1s accepted", want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "the move stalls", routes: "old Published accepted, current Pending 1s rejected", want: "Published, Rejected 0s, wake in 5s"},
		{name: "the edit is undone", routes: "old Published accepted, current Retiring 1s accepted", want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "undone, but it no longer works", routes: "old Published accepted, current Retiring 1s silent", want: "Published, Pending 0s, wake in 2m0s"},
		{name: "an older route steps in", routes: "old Retiring 2h accepted, current Published rejected", want: "Published, Rejected 0s, wake in 5s"},
		{name: "an old route that the status lacks serves", routes: "old accepted, current silent", want: "Published, Pending 0s, wake in 2m0s"},
		{name: "or retires", routes: "old accepted, current accepted", want: "Retiring 0s, Published, wake in 1h0m0s"},
		{name: "with no successor it keeps serving", routes: "old Published accepted", want: "Published"},

		{name: "retirement is due", routes: "old Retiring 1h accepted, current Published accepted", want: "delete, Published"},
		{name: "not yet", routes: "old Retiring 59m accepted, current Published accepted", want: "Retiring 59m0s, Published, wake in 1m0s"},
		{name: "never", routes: "old Retiring 999h accepted, current Published accepted", timers: func(t *Timers) { t.Config.RetireAfter = -1 }, want: "Retiring 999h0m0s, Published"},
		{name: "not while the successor is silent", routes: "old Retiring 2h accepted, current Published silent", want: "Retiring 2h0m0s, Silent 0s, wake in 2m0s"},
		{name: "not before the status has the successor", routes: "old Retiring 2h accepted, current Silent 1s accepted", want: "Retiring 2h0m0s, Published, wake in -1h0m0s"},
		{name: "a route that never had the URL goes", routes: "old Settling 1s accepted, current silent", want: "delete, Pending 0s, wake in 2m0s"},
		{name: "but not without a successor", routes: "old Rejected 1h rejected", want: "Rejected 1h0m0s overdue"},

		{name: "stopping keeps the states", routes: "old Published silent, current Pending 1s accepted", stopping: true, want: "Published, Pending 1s"},
		{name: "stopping frees replaced routes", routes: "old Retiring 1s accepted, old Pending 1s silent, current Published accepted", stopping: true, want: "delete, delete, Published"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := describe(Step(parseRoutes(t, tc.routes), tc.stopping, timers(tc.timers))); got != tc.want {
				t.Errorf("%s\n got: %s\nwant: %s", tc.routes, got, tc.want)
			}
		})
	}
}

func TestStop(t *testing.T) {
	ago := func(d time.Duration) *metav1.MicroTime { return &metav1.MicroTime{Time: now.Add(-d)} }
	for _, tc := range []struct {
		name    string
		stopped bool
		seenAt  *metav1.MicroTime
		timers  func(*Timers)
		want    Stop
	}{
		{"running", false, nil, nil, Stop{}},
		{"started again", false, ago(time.Minute), nil, Stop{}},
		{"first seen", true, nil, nil, Stop{render.Stopping, ago(0), now.Add(2 * time.Minute)}},
		{"within the grace period", true, ago(time.Minute), nil, Stop{render.Stopping, ago(time.Minute), now.Add(time.Minute)}},
		{"after it", true, ago(2 * time.Minute), nil, Stop{Mode: render.Stopped, At: ago(2 * time.Minute)}},
		{"in a router outage", true, ago(time.Hour), routerDown, Stop{Mode: render.Stopped, At: ago(time.Hour)}},
		{"after a restart", true, ago(time.Hour), func(t *Timers) { t.APIServer.Since = now }, Stop{render.Stopping, ago(time.Hour), now.Add(2 * time.Minute)}},
		{"with no grace", true, nil, func(t *Timers) { t.Config.GracePeriod = 0 }, Stop{Mode: render.Stopped, At: ago(0)}},
		{"with no grace and no connection", true, nil, func(t *Timers) { t.Config.GracePeriod, t.APIServer = 0, Uptime{} }, Stop{render.Stopping, ago(0), now.Add(time.Second)}},
	} {
		got := timers(tc.timers).StopState(tc.stopped, tc.seenAt)
		if got.Mode != tc.want.Mode || !got.At.Equal(tc.want.At) || !got.Wake.Equal(tc.want.Wake) {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}
