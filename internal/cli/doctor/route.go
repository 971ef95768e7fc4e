package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const maxEventText = 400

// checkRoute examines the route that provides the endpoint's URL, or else the one that is waiting for the router.
func (e *endpoint) checkRoute(ctx context.Context) finding {
	if len(e.Routes) == 0 {
		return finding{}
	}
	active := slices.IndexFunc(e.Routes, func(r v1alpha1.RouteStatus) bool { return r.State.CarriesURL() })
	// The status lists the route of the present config last.
	route := e.Routes[len(e.Routes)-1]
	if active >= 0 {
		route = e.Routes[active]
	}
	waiting, kind := brokenf(routerAdvice, "%s", e.Message), kinds.RouteNamed(route.Kind)
	if kind == nil && active < 0 {
		return waiting
	} else if kind == nil {
		return brokenf("", "this version of the program does not know kind %s", route.Kind)
	}
	object := kind.New()
	err := e.Client.Get(ctx, e.key(route.Name), object)
	found := waiting
	if active >= 0 {
		found = diagnoseRoute(route, object, err)
	}
	if err != nil || active >= 0 && platform.Wrap(object).Admission().State == platform.Accepted {
		return found
	}
	// An Ingress's status has no place for a refusal, so routers report one in an Event.
	var events corev1.EventList
	err = e.Client.List(ctx, &events, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning})
	return diagnoseWarnings(found, events.Items, err, time.Now())
}

func diagnoseRoute(route v1alpha1.RouteStatus, object solver.Object, err error) finding {
	if apierrors.IsNotFound(err) {
		return brokenf(repairAdvice, "%s %s does not exist", route.Kind, route.Name)
	} else if err != nil {
		return diagnoseError(err)
	}
	switch admission := platform.Wrap(object).Admission(); admission.State {
	case platform.Rejected:
		return brokenf(routerAdvice, "%s", admission.Detail)
	case platform.Accepted:
		return passedf("%s %s is accepted", route.Kind, route.Name)
	default:
		return passedf("%s %s exists; the router has reported no status", route.Kind, route.Name)
	}
}

// diagnoseWarnings adds the latest Warning Event to the finding about a route that the router has not accepted.
func diagnoseWarnings(found finding, events []corev1.Event, err error, now time.Time) finding {
	if err != nil {
		found.text += "\nits Events cannot be read: " + err.Error()
	}
	if len(events) == 0 {
		return found
	}
	latest := slices.MaxFunc(events, func(a, b corev1.Event) int { return lastSeen(&a).Compare(lastSeen(&b)) })
	// Whoever may create Events in the namespace chooses their text, so it is quoted.
	found.text += fmt.Sprintf("\nits latest Warning Event, %s ago, from %q: %q", duration.ShortHumanDuration(max(now.Sub(lastSeen(&latest)), 0)),
		status.Truncate(cmp.Or(latest.Source.Component, latest.ReportingController), maxEventText), status.Truncate(latest.Reason+": "+latest.Message, maxEventText))
	if found.level == passed {
		found.level, found.advice = warning, routerAdvice
	}
	return found
}

// lastSeen returns when an Event last occurred. The two Events APIs fill in different fields.
func lastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
