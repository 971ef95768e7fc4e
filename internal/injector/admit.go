package injector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// routingWait is for a routing that is applied just after its pod. The API server gives us 10 s.
const routingWait = 5 * time.Second

// admit writes nothing, so a dry run needs no care.
func (i *injector) admit(ctx context.Context, request admission.Request) admission.Response {
	var pod metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// The webhook's configuration says so too, but anyone may have edited that.
	isNewPod := request.Operation == admissionv1.Create && request.Kind.Kind == kinds.Pod.Kind && request.SubResource == ""
	if !isNewPod || !inject.IsAskedFor(pod.Labels) || request.Namespace == i.Namespace {
		return admission.Allowed("")
	}

	var response admission.Response
	var err error
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, routingWait, true, func(context.Context) (bool, error) {
		var mayChange bool
		response, mayChange, err = i.merge(ctx, request, pod.Labels)
		return !mayChange, nil
	})
	if err != nil {
		ctrllog.FromContext(ctx).Info("Refused a pod", "cause", err.Error())
		return admission.Denied(err.Error())
	}
	return response
}

// merge also says whether an error may pass by itself.
func (i *injector) merge(ctx context.Context, request admission.Request, labels map[string]string) (_ admission.Response, mayChange bool, _ error) {
	// One pod at a time, so that a namespace with large routings cannot fill our memory.
	i.turns.LockKey(request.Namespace)
	defer func() { _ = i.turns.UnlockKey(request.Namespace) }()
	// An old spec may lack the sidecar that the new one needs.
	if !i.routings.Connection().Up || ctx.Err() != nil {
		return admission.Response{}, true, errors.New("the injector has lost sight of the WorkspaceRoutings; its log has the cause")
	}
	routings, err := i.routings.ofPod(ctx, request.Namespace, labels)
	if err != nil || len(routings) == 0 {
		return admission.Response{}, err == nil, cmp.Or(err, inject.NoRouting(request.Namespace, labels))
	}
	sources := make([]inject.Source, len(routings))
	for n, routing := range routings {
		if sources[n], err = inject.ForNewPod(i.Solvers, routing, i.config.Load()); err != nil {
			return admission.Response{}, errors.Is(err, inject.ErrUnanswered), err
		}
	}
	result, err := inject.Merge(request.Object.Raw, sources)
	if err != nil {
		return admission.Response{}, false, err
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, result.Pod).WithWarnings(result.Warnings...), false, nil
}
