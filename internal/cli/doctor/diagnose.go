package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
)

const askAdmin = "the controller repairs this by itself; if it lasts, ask your admin whether it is running"

// endpoint is the examination of one endpoint. Earlier links leave what later ones need.
type endpoint struct {
	*Doctor
	v1alpha1.ExposedEndpoint
	routing *v1alpha1.WorkspaceRouting

	pods    []corev1.Pod
	podsErr error
	site    site
}

func (e *endpoint) links() []link {
	links := []link{{"routing", e.checkRouting}}
	if len(e.Routes) > 0 {
		links = append(links, link{"router", e.checkRouter})
	}
	links = append(links, link{"Service", e.checkService}, link{"pods", e.checkPods}, link{"readiness", e.checkReadiness}, link{"pod additions", e.checkAdditions})
	// An in-cluster URL cannot be tried from here.
	if len(e.Routes) == 0 {
		return links
	}
	e.site = site{Doctor: e.Doctor, rawURL: e.URL}
	links = append(links, e.site.links()...)
	return append(links, link{"HTTP", e.checkHTTP})
}

func (e *endpoint) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: e.routing.Namespace, Name: name}
}

func (e *endpoint) checkRouting(context.Context) (string, error) {
	routersFault := e.URL == "" && e.InternalURL != "" && slices.ContainsFunc(e.Routes, func(r v1alpha1.RouteStatus) bool {
		return r.State == v1alpha1.RoutePending || r.State == v1alpha1.RouteRejected
	})
	switch {
	case routersFault:
		return "its route is made", nil
	case e.Phase == v1alpha1.PhaseReady:
		return strings.TrimSpace(cmp.Or(e.URL, e.InternalURL) + " " + e.Message), nil
	case e.Phase == v1alpha1.PhaseFailed:
		return "", brokenf("remove this cause; the routing then recovers by itself", "%s", e.Message)
	default:
		return "", brokenf("the controller keeps trying; if this lasts, show it to your admin", "%s", e.Message)
	}
}

func (e *endpoint) checkRouter(ctx context.Context) (string, error) {
	at := slices.IndexFunc(e.Routes, func(r v1alpha1.RouteStatus) bool { return r.State.CarriesURL() })
	if at < 0 {
		return "", brokenf("show this to your admin, who runs the router", "%s", e.Message)
	}
	route := e.Routes[at]
	kind := kinds.RouteNamed(route.Kind)
	if kind == nil {
		return "", fmt.Errorf("this version of the program does not know kind %s", route.Kind)
	}
	object := kind.New()
	if err := e.Client.Get(ctx, e.key(route.Name), object); apierrors.IsNotFound(err) {
		return "", brokenf(askAdmin, "%s %s does not exist", route.Kind, route.Name)
	} else if err != nil {
		return "", err
	}
	switch verdict := platform.Wrap(object).Admission(); verdict.State {
	case platform.Rejected:
		return "", brokenf("show this to your admin, who runs the router", "%s", verdict.Detail)
	case platform.Accepted:
		return route.Kind + " " + route.Name + " is accepted", nil
	default:
		return route.Kind + " " + route.Name + " exists; the router gives no verdict", nil
	}
}

func (e *endpoint) checkService(ctx context.Context) (string, error) {
	if e.Service == nil {
		return "", brokenf(askAdmin, "the status names no Service")
	}
	name, port := e.Service.Name, e.Service.Port
	var service corev1.Service
	if err := e.Client.Get(ctx, e.key(name), &service); apierrors.IsNotFound(err) {
		return "", brokenf(askAdmin, "Service %s does not exist", name)
	} else if err != nil {
		return "", err
	}
	hasPort := slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	if !hasPort || !maps.Equal(service.Spec.Selector, e.routing.Spec.PodSelector) {
		return "", brokenf(askAdmin, "Service %s has lost port %d or its selector", name, port)
	}
	return fmt.Sprintf("%s has port %d", name, port), nil
}

func (e *endpoint) checkPods(ctx context.Context) (string, error) {
	var list corev1.PodList
	selector := e.routing.Spec.PodSelector
	if e.podsErr = e.Client.List(ctx, &list, client.InNamespace(e.routing.Namespace), client.MatchingLabels(selector)); e.podsErr != nil {
		return "", e.podsErr
	}
	e.pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if len(e.pods) == 0 {
		return "", brokenf("start the workspace's pod, or correct spec.podSelector", "no pod has the labels %s", labels.Set(selector))
	}
	return fmt.Sprintf("%d with the labels %s", len(e.pods), labels.Set(selector)), nil
}

func (e *endpoint) checkReadiness(context.Context) (string, error) {
	if e.podsErr != nil {
		return "", e.podsErr
	}
	for i := range e.pods {
		if slices.ContainsFunc(e.pods[i].Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}) {
			return "pod " + e.pods[i].Name + " is ready", nil
		}
	}
	pod := &e.pods[0]
	why := string(pod.Status.Phase)
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			why = "container " + container.Name + ": " + waiting.Reason
		}
	}
	return "", brokenf("see: kubectl describe pod -n "+pod.Namespace+" "+pod.Name, "pod %s is not ready (%s)", pod.Name, why)
}
