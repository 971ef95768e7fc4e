package injector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	// routingWait is how long a pod waits for a routing that is applied just after it. Together with limitRangeTimeout, it has
	// to stay below the API server's webhook timeout of 10 s.
	routingWait       = 5 * time.Second
	limitRangeTimeout = 3 * time.Second
	// maxLimitRanges bounds the work for one pod.
	maxLimitRanges = 32
)

// admit handles an admission request. It has no side effects, so a dry run needs no special handling.
func (i *injector) admit(ctx context.Context, request admission.Request) admission.Response {
	var pod metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// The MutatingWebhookConfiguration has the same filters, but someone may have edited it.
	isNewPod := request.Operation == admissionv1.Create && request.Kind.Kind == kinds.Pod.Kind && request.SubResource == ""
	if !isNewPod || !inject.IsRequested(pod.Labels) || request.Namespace == i.Namespace {
		return admission.Allowed("")
	}

	target := inject.Target{NativeSidecars: i.nativeSidecars.Load(), LimitRanges: i.limitRanges(ctx, request.Namespace)}
	var response admission.Response
	var err error
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, routingWait, true, func(context.Context) (bool, error) {
		var retry bool
		response, retry, err = i.merge(ctx, request, pod.Labels, target)
		return !retry, nil
	})
	if err != nil {
		ctrllog.FromContext(ctx).Info("Refused a pod", "cause", err.Error())
		return admission.Denied(err.Error())
	}
	return response
}

// limitRanges returns none if they cannot be read. The API server enforces them anyway, and most sidecars fit as they are.
func (i *injector) limitRanges(ctx context.Context, namespace string) []corev1.LimitRange {
	ctx, cancel := context.WithTimeout(ctx, limitRangeTimeout)
	defer cancel()
	var list corev1.LimitRangeList
	if err := i.client.List(ctx, &list, client.InNamespace(namespace), client.Limit(maxLimitRanges)); err != nil {
		ctrllog.FromContext(ctx).Info("Cannot read the namespace's LimitRanges, so the sidecar is not fitted to them", "cause", err.Error())
	}
	return list.Items
}

// merge returns the patch for a pod. With an error, retry reports whether the cause may be temporary.
func (i *injector) merge(ctx context.Context, request admission.Request, labels map[string]string, target inject.Target) (_ admission.Response, retry bool, _ error) {
	// Each namespace has one pod merged at a time, so that a namespace with large routings cannot exhaust memory.
	i.namespaceLocks.LockKey(request.Namespace)
	defer func() { _ = i.namespaceLocks.UnlockKey(request.Namespace) }()
	// A stale cache could hold an old spec that has no sidecar, when the current spec needs one.
	if !i.routings.Connection().Up || ctx.Err() != nil {
		return admission.Response{}, true, errors.New("the injector cannot watch the WorkspaceRoutings; its log has the cause")
	}
	routings, err := i.routings.forPod(ctx, request.Namespace, labels)
	if err != nil || len(routings) == 0 {
		return admission.Response{}, err == nil, cmp.Or(err, inject.NoRouting(request.Namespace, labels))
	}
	sources := make([]inject.Source, len(routings))
	for n, routing := range routings {
		if sources[n], err = inject.ForNewPod(i.Solvers, routing, i.config.Load()); err != nil {
			return admission.Response{}, errors.Is(err, inject.ErrNotReady), err
		}
	}
	result, err := inject.Merge(request.Object.Raw, sources, target)
	if err != nil {
		return admission.Response{}, false, err
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, result.Pod).WithWarnings(result.Warnings...), false, nil
}
