package render

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// The first release had no tunnels, and refused a secure tcp endpoint with a message that contains refusedTCP.
// The message that replaces it has the same words, so the endpoint stays refused until a stop clears its status.
const (
	refusedTCP    = "a login cannot protect protocol tcp"
	awaitingStart = "not exposed: it is secure, and " + refusedTCP + " in this pod; stop and start the workspace, and it gets a URL"
)

// hasLegacyRefusal reports whether the first release refused a tcp endpoint and gave its pod no sidecar. Adding a sidecar
// would restart the pod, so the tunnel waits for the next start. A replacement pod gets no sidecar either, because until
// then the controller does not create the Secret that the sidecar mounts.
func (r *renderer) hasLegacyRefusal(e *Endpoint) bool {
	status := &r.Routing.Status
	return policy.SidecarPort(status.PodAdditions) == 0 && slices.ContainsFunc(status.ExposedEndpoints[e.Component], func(was v1alpha1.ExposedEndpoint) bool {
		return was.Name == e.Name && strings.Contains(was.Message, refusedTCP)
	})
}

// keepLegacyVolume keeps the Secret of a running sidecar of class oidc mandatory if an earlier release made it so. Making it
// optional would restart the pod, so that waits for the next start.
func keepLegacyVolume(additions, running *v1alpha1.PodAdditions) {
	if policy.SidecarPort(additions) == 0 || policy.SidecarPort(running) == 0 {
		return
	}
	for _, volume := range additions.Volumes {
		at := slices.IndexFunc(running.Volumes, func(was corev1.Volume) bool { return was.Name == volume.Name && was.Secret != nil })
		if at >= 0 && volume.Secret != nil {
			volume.Secret.Optional = running.Volumes[at].Secret.Optional
		}
	}
}

// HasLegacyVolume reports whether an earlier release made the pod additions, going by what keepLegacyVolume has kept.
func (r *Rendering) HasLegacyVolume() bool {
	volume := r.policyVolume()
	return volume != nil && volume.Optional == nil
}

// amendLegacyPolicy serves a custom class that wraps class oidc. The released solver API gives such a class the policy
// already encoded in a Secret, where the class may have edited it. The result is nil if the Secret holds no valid policy.
func amendLegacyPolicy(secret *corev1.Secret, shares []policy.Share, complete func(*access.Policy)) (p *access.Policy) {
	if json.Unmarshal(secret.Data[access.PolicyFile], &p) != nil || p == nil {
		return nil
	}
	before, _ := json.Marshal(p) // It has just been decoded.
	for _, share := range shares {
		policy.AddShare(p, share)
	}
	complete(p)
	if after, _ := json.Marshal(p); !bytes.Equal(before, after) {
		secret.Data = maps.Clone(secret.Data)
		secret.Data[access.PolicyFile] = after
	}
	return p
}

// recognisesLegacy recognises an object by its name and content, because the first release did not set annotationMadeFor.
func (r *Rendering) recognisesLegacy(object solver.Object) bool {
	planned := r.plannedObject(child.IDOf(object))
	if planned == nil && !hasLegacyName(object) {
		return false
	}
	switch object := object.(type) {
	case *corev1.Service:
		isUnnamed := func(port corev1.ServicePort) bool { return port.Name == "" }
		return maps.Equal(object.Spec.Selector, r.Routing.Spec.PodSelector) && !slices.ContainsFunc(object.Spec.Ports, isUnnamed)
	case *networkingv1.NetworkPolicy:
		return maps.Equal(object.Spec.PodSelector.MatchLabels, r.Routing.Spec.PodSelector)
	case *corev1.Secret:
		return planned == nil || sharesKey(object, planned.(*corev1.Secret))
	case *rbacv1.Role:
		return planned == nil || equality.Semantic.DeepEqual(object.Rules, planned.(*rbacv1.Role).Rules)
	case *rbacv1.RoleBinding:
		return planned == nil || object.RoleRef == planned.(*rbacv1.RoleBinding).RoleRef
	}
	return true
}

// hasLegacyName reports whether an object has the name that the first release would have given it, going by its label and content.
func hasLegacyName(object solver.Object) bool {
	name, id, endpoint := object.GetName(), object.GetLabels()[v1alpha1.LabelWorkspaceID], object.GetAnnotations()[v1alpha1.AnnotationEndpointName]
	if route := platform.Wrap(object); route != nil {
		return slices.ContainsFunc(route.RouterKeys(), func(router string) bool {
			return name == routeName(id, endpoint, route.Host(), router, isProtected(object))
		})
	}
	switch {
	case kinds.Of(object) != kinds.Service:
		in := solver.Input{WorkspaceID: id}
		return name == in.ObjectName("login") || name == in.ObjectName(naming.PurposeOf(name, id))
	case endpoint != "":
		return name == naming.Discoverable(endpoint)
	}
	return name == naming.Object(id)
}
