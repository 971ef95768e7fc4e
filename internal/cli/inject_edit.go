package cli

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/internal/cli/manifest"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// injection merges the routings in the input into the pods and ServiceAccounts in the input.
type injection struct {
	// routings are keyed by namespace.
	routings map[string][]*solvedRouting
	// used has the routings that select a labelled pod or use a labelled ServiceAccount.
	used     map[*manifest.Routing]bool
	target   inject.Target
	warnings manifest.Problems
}

type solvedRouting struct {
	*manifest.Routing
	source inject.Source
	// unknownClass is reported only if a pod needs the routing, because the class may belong to another controller.
	unknownClass error
}

func (o *injectOptions) newInjection(resources []manifest.Resource, cfg *config.Config) (*injection, error) {
	in := &injection{routings: map[string][]*solvedRouting{}, used: map[*manifest.Routing]bool{}}
	in.target = inject.Target{NativeSidecars: o.nativeSidecar, BeforeAdmission: true}
	var problems manifest.Problems
	firstIn := map[string]string{}
	for _, r := range resources {
		if r.Routing == nil || problems.Full() {
			continue
		}
		key := r.Namespace + "/" + r.Name
		if first, taken := firstIn[key]; taken {
			problems.Add(r.Source, fmt.Sprintf("WorkspaceRouting %s is also in %s", key, first))
			continue
		}
		firstIn[key] = r.Source
		if routing, err := o.solve(r.Routing, cfg); err != nil {
			problems.Add(r.Source, err.Error())
		} else {
			in.routings[r.Namespace] = append(in.routings[r.Namespace], routing)
		}
	}
	for i := range resources {
		if r := &resources[i]; requestsInjection(r) {
			for _, routing := range in.routingsOf(r) {
				in.used[routing.Routing] = true
			}
		}
	}
	return in, problems.Err()
}

func (o *injectOptions) solve(routing *manifest.Routing, cfg *config.Config) (*solvedRouting, error) {
	s, unknownClass := o.solverOf(*routing, cfg)
	if s == nil {
		return &solvedRouting{Routing: routing, unknownClass: unknownClass}, nil
	}
	if err := checkCopies(*routing, s.Class(), cfg); err != nil {
		return nil, err
	}
	source, err := inject.ForNewPod(o.solvers, routing.WorkspaceRouting, cfg)
	return &solvedRouting{Routing: routing, source: source}, err
}

func requestsInjection(r *manifest.Resource) bool {
	if r.Pod != nil {
		return inject.IsRequested(r.Pod.Labels)
	}
	return r.IsAccount && inject.IsRequested(r.Labels)
}

// routingsOf returns the routings that select a pod, or that use a ServiceAccount.
func (in *injection) routingsOf(r *manifest.Resource) (found []*solvedRouting) {
	for _, routing := range in.routings[r.Namespace] {
		selects := r.Pod != nil && inject.Selects(routing.Spec.PodSelector, r.Pod.Labels)
		uses := r.IsAccount && r.Name != "" && routing.source.Account == r.Name
		if selects || uses {
			found = append(found, routing)
		}
	}
	return found
}

func (in *injection) edit(r *manifest.Resource) (*unstructured.Unstructured, error) {
	object, err := r.Object()
	if err != nil {
		return nil, err
	}
	// The URLs depend on the namespace, so the injected object and its routings must not be applied to another one.
	if requestsInjection(r) || in.used[r.Routing] {
		object.SetNamespace(r.Namespace)
	}
	if !requestsInjection(r) {
		if cause := in.whyNotInjected(r, object); cause != "" {
			in.warnings.Add(locationOf(r), "warning: not injected: "+cause)
		}
		return object, nil
	}

	var sources []inject.Source
	for _, routing := range in.routingsOf(r) {
		if routing.unknownClass != nil {
			return nil, fmt.Errorf("WorkspaceRouting %s in %s selects it: %w", routing.Name, routing.Source, routing.unknownClass)
		}
		sources = append(sources, routing.source)
	}
	if r.IsAccount {
		if len(sources) == 0 {
			in.warnings.Add(locationOf(r), "warning: not injected: no WorkspaceRouting of class openshift-oauth in the input uses it; only that class needs the label on a ServiceAccount")
		}
		annotate(object, sources)
		return object, nil
	}
	return object, in.merge(r, object, sources)
}

func annotate(account *unstructured.Unstructured, sources []inject.Source) {
	annotations := inject.Annotate(account.GetName(), account.GetAnnotations(), sources)
	if len(annotations) == 0 {
		annotations = nil
	}
	account.SetAnnotations(annotations)
}

func (in *injection) merge(r *manifest.Resource, workload *unstructured.Unstructured, sources []inject.Source) error {
	if len(sources) == 0 {
		return fmt.Errorf("%w; only the routings in the input count", inject.NoRouting(r.Namespace, r.Pod.Labels))
	}
	// The pod's labels were read through this path, so each field on it is an object.
	pod := workload.Object
	for _, field := range r.Pod.Path {
		pod, _ = pod[field].(map[string]any)
	}
	before, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	result, err := inject.Merge(before, sources, in.target)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		in.warnings.Add(locationOf(r), "warning: "+warning)
	}
	clear(pod)
	return kjson.UnmarshalCaseSensitivePreserveInts(result.Pod, &pod)
}
