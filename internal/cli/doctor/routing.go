package doctor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// workspace is a routing, with the lists that the checks of all its endpoints use. Reading either list may have failed.
type workspace struct {
	routing *v1alpha1.WorkspaceRouting
	// routings are all routings in the namespace, and pods are the routing's pods that are not being deleted.
	routings             []v1alpha1.WorkspaceRouting
	pods                 []corev1.Pod
	routingsErr, podsErr error
}

// Examine prints a report on a routing, and returns an error if any check finds it broken. The key may name its DevWorkspace.
func (d *Doctor) Examine(ctx context.Context, key client.ObjectKey) error {
	routing, err := d.findRouting(ctx, key)
	if err != nil {
		return err
	}
	d.trustDefaultInstallation(ctx)
	status.FillLegacyServices(&routing.Status)
	var routings v1alpha1.WorkspaceRoutingList
	var pods corev1.PodList
	w := &workspace{routing: routing}
	w.routingsErr = d.Client.List(ctx, &routings, client.InNamespace(key.Namespace))
	w.podsErr = d.Client.List(ctx, &pods, client.InNamespace(key.Namespace), client.MatchingLabels(routing.Spec.PodSelector))
	w.routings, w.pods = routings.Items, slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })

	d.printf("WorkspaceRouting %s\n", client.ObjectKeyFromObject(routing))
	checks := []check{known("controller", diagnoseController(routing, d.Solvers)), known("login", diagnoseOpenAccess(routing)), known("access", d.checkPolicy(ctx, routing))}
	if name := inject.FromStatus(routing).Account; name != "" {
		var account corev1.ServiceAccount
		err := d.Client.Get(ctx, w.key(name), &account)
		checks = append(checks, known("account", w.diagnoseSharedAccount(account.Annotations, err)))
	}
	if !d.run(ctx, checks...) {
		return errors.New("the controller is not serving the routing as its spec asks")
	}
	if isRunning, err := d.examineSleep(ctx, w); !isRunning {
		return err
	}

	var endpoints []*endpoint
	var failed int
	for _, component := range slices.Sorted(maps.Keys(routing.Status.ExposedEndpoints)) {
		for _, exposed := range routing.Status.ExposedEndpoints[component] {
			d.printf("Endpoint %q\n", exposed.Name)
			e := &endpoint{site: site{Doctor: d, rawURL: exposed.URL}, workspace: w, ExposedEndpoint: exposed}
			endpoints = append(endpoints, e)
			if !d.run(ctx, e.checks()...) {
				failed++
			}
		}
	}
	passesTraffic := d.examineTraffic(ctx, w, endpoints)
	if err := exitError(&routing.Status, failed, len(endpoints)); err != nil || passesTraffic {
		return err
	}
	return errors.New("the router does not pass every kind of traffic")
}

func (w *workspace) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: w.routing.Namespace, Name: name}
}

type endpoint struct {
	site
	*workspace
	v1alpha1.ExposedEndpoint
	// wasRequested means that every check before the HTTP request has passed.
	wasRequested bool
}

func (e *endpoint) checks() []check {
	checks := []check{
		known("routing", diagnoseEndpoint(e.ExposedEndpoint)), known("login", diagnoseOpenEndpoint(e.routing, e.ExposedEndpoint)), {"router", e.checkRoute}, {"Service", e.checkService},
		known("pods", e.diagnosePods()), known("readiness", e.diagnoseReadiness()), {"pod additions", e.checkAdditions}, {"NetworkPolicy", e.checkNetworkPolicies},
	}
	// An endpoint without a route has only an in-cluster URL, which cannot be reached from here.
	if len(e.Routes) == 0 {
		return checks
	}
	return slices.Concat(checks, e.networkChecks(), []check{{"HTTP", e.checkHTTP}})
}

func (e *endpoint) checkService(ctx context.Context) finding {
	if e.Service == nil {
		return brokenf(repairAdvice, "the status names no Service")
	}
	var service corev1.Service
	err := e.Client.Get(ctx, e.key(e.Service.Name), &service)
	return e.diagnoseService(e.Service.Name, e.Service.Port, service.Spec, err)
}

func (e *endpoint) checkAdditions(ctx context.Context) finding {
	found := e.diagnoseAdditions()
	if found.level != passed && found.level != warning || inject.FromStatus(e.routing).Account == "" {
		return found
	}
	var account corev1.ServiceAccount
	if err := e.Client.Get(ctx, e.key(cmp.Or(e.pods[0].Spec.ServiceAccountName, "default")), &account); err != nil {
		return diagnoseError(err)
	}
	return cmp.Or(e.diagnosePodAccount(&account), found)
}
