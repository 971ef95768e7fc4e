package doctor

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

// webhookCall is what a dry run has shown about the API server's call to the injector. The zero value means nothing.
type webhookCall struct {
	answered bool
	failure  error
}

// checkInjector reports nothing if there is no injector, which is optional.
func (d *Doctor) checkInjector(ctx context.Context, namespace string) []finding {
	var configuration admissionv1.MutatingWebhookConfiguration
	var call webhookCall
	err := d.Client.Get(ctx, client.ObjectKey{Name: injector.Name}, &configuration)
	if len(configuration.Webhooks) > 0 {
		pod := trialPod(namespace)
		call = readWebhookCall(configuration.Webhooks[0].Name, pod, d.Client.Create(ctx, pod, client.DryRunAll))
	}
	return diagnoseInjector(d.readDeployment(ctx, namespace, injector.Name), err, call)
}

// trialPod asks for the injector. It is in a namespace that every cluster has, but not in ours, which the webhook skips.
func trialPod(ours string) *corev1.Pod {
	namespace := metav1.NamespaceDefault
	if ours == namespace {
		namespace = metav1.NamespacePublic
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "workspace-routing-doctor-", Labels: map[string]string{inject.Label: "true"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "none"}}},
	}
}

// readWebhookCall goes by the error's text, which is the only place where the API server names a webhook. The injector refuses
// a pod that no routing selects, so a pod that is admitted unchanged has not reached it.
func readWebhookCall(webhook string, pod *corev1.Pod, err error) webhookCall {
	if err == nil {
		return webhookCall{answered: pod.Annotations[inject.Annotation] != ""}
	} else if strings.Contains(err.Error(), fmt.Sprintf("failed calling webhook %q", webhook)) {
		return webhookCall{failure: err}
	}
	return webhookCall{answered: strings.Contains(err.Error(), fmt.Sprintf("admission webhook %q denied the request", webhook))}
}

func diagnoseInjector(d *deployment, configurationErr error, call webhookCall) []finding {
	switch isRegistered := !apierrors.IsNotFound(configurationErr); {
	case call.answered:
		return append([]finding{passedf("it answers the API server")}, d.startFailures()...)
	case call.failure != nil:
		failed := brokenf("", "the API server cannot call it, so pods with the label %s are refused\n%v", inject.Label, call.failure)
		if d.isDown() {
			return append([]finding{failed}, diagnoseDeployment(d)...)
		}
		failed.advice = "check that its pods are ready, and that no firewall or NetworkPolicy keeps the API server from their port 9443"
		if d.isMissing() {
			failed.advice = "install the injector again, or run: kubectl delete mutatingwebhookconfiguration " + injector.Name
		}
		return append([]finding{failed}, d.startFailures()...)
	case !isRegistered && d.err == nil:
		return []finding{brokenf("install the injector again", "there is no MutatingWebhookConfiguration %s, so pods get no sidecar", injector.Name)}
	case !isRegistered, configurationErr != nil && d.isMissing():
		return nil
	}
	found := diagnoseDeployment(d)
	if found[0].level == passed {
		found[0].advice = "doctor could not test the API server's call to it, which takes a dry run of a pod in namespace " + trialPod(d.Namespace).Namespace
	}
	return found
}
