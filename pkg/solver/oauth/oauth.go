// Package oauth is the routing class that puts OpenShift's login in front of secure endpoints.
package oauth

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/guard"
	"github.com/workspace-routing/workspace-routing/pkg/solver/pod"
)

const (
	// No built-in role has this verb, so being an editor of the namespace does not pass the SubjectAccessReview.
	accessVerb     = "open"
	accessResource = "workspaceendpoints"

	// The number of sidecars is limited because each has a RoleBinding that repeats all of the routing's users and groups.
	maxSidecars = 128

	loopbackFlag     = "--http-address=127.0.0.1:%d"
	cookieSecretPath = "/var/run/workspace-routing"
	redirectPrefix   = "serviceaccounts.openshift.io/oauth-redirecturi."
)

// New returns the solver of class openshift-oauth.
func New() solver.Solver { return oauth{} }

type oauth struct{}

func (oauth) Class() config.Class {
	return config.Class{Name: naming.OpenShiftOAuthClass, OpenShiftOnly: true, Login: true}
}

func (oauth) Solve(in *solver.Input) (*solver.Plan, error) {
	proxied, ports := guard.Proxied(in), guard.NewPorts(in)
	loopback := runningLoopbackPorts(in, ports)
	options := guard.Options{ProxyPort: ports.ProxyFor}
	if len(proxied) > maxSidecars {
		options.Refusal = fmt.Sprintf("class openshift-oauth runs a sidecar for each protected endpoint, and a routing may have %d", maxSidecars)
	}
	plan := guard.Plan(in, options)
	if len(proxied) == 0 || options.Refusal != "" {
		return plan, nil
	}

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: in.ObjectName("login")}, Data: map[string][]byte{}}
	cookieVolume, cookieMount := pod.SecretVolume("workspace-routing-login", secret.Name, cookieSecretPath)
	certVolume, certMount := pod.RequestServingCert(in, plan)
	additions := &v1alpha1.PodAdditions{Volumes: []corev1.Volume{cookieVolume, certVolume}, ServiceAccountAnnotations: map[string]string{}}
	plan.Objects, plan.PodAdditions = append(plan.Objects, secret), additions

	// oauth-proxy makes a single SubjectAccessReview, so each endpoint needs its own sidecar.
	for _, e := range proxied {
		port := ports.ProxyFor(e)
		// Each sidecar also has its own cookie secret, or a guest of one endpoint could replay the cookie at another.
		secret.Data[port.Name] = nil

		sidecar := pod.Sidecar(in, "workspace-routing-"+port.Name, in.Config.OpenShiftOAuthImage, port)
		if loopback[sidecar.Name] == 0 {
			loopback[sidecar.Name] = ports.Next()
		}
		// Without this flag, oauth-proxy cuts off a response that takes over 30 s.
		timeout := pod.FromNextStart(in, sidecar.Name, "--upstream-timeout="+in.Config.IdleTimeout.String())
		sidecar.Args = append(arguments(in, e, port, loopback[sidecar.Name]), timeout...)
		sidecar.VolumeMounts = []corev1.VolumeMount{cookieMount, certMount}
		additions.Containers = append(additions.Containers, sidecar)
		for _, origin := range e.Origins {
			additions.ServiceAccountAnnotations[redirectPrefix+naming.Object("workspace", origin)] = origin
		}

		if exposure := plan.Exposures[e.Name]; exposure.Protected {
			exposure.Backend.TLS = true
			plan.Objects = append(plan.Objects, role(in, e), binding(in, e))
		}
	}
	return plan, nil
}

// runningLoopbackPorts reserves the port on which each running oauth-proxy listens for plain HTTP, and returns them by container.
func runningLoopbackPorts(in *solver.Input, ports *guard.Ports) map[string]int32 {
	claimed := map[string]int32{}
	for _, sidecar := range ptr.Deref(in.Running, v1alpha1.PodAdditions{}).Containers {
		for _, argument := range sidecar.Args {
			var port int32
			if _, err := fmt.Sscanf(argument, loopbackFlag, &port); err == nil && ports.Claim(port) {
				claimed[sidecar.Name] = port
			}
		}
	}
	return claimed
}

// arguments returns oauth-proxy's arguments. They contain no free text from the user, so the kubelet finds no $(NAME) to expand.
func arguments(in *solver.Input, e *solver.Endpoint, port corev1.ServicePort, loopbackPort int32) []string {
	return []string{
		"--provider=openshift",
		"--openshift-service-account=" + cmp.Or(in.Routing.Spec.ServiceAccountName, naming.ServiceAccount(in.WorkspaceID)),
		fmt.Sprintf(`--openshift-sar={"namespace":%q,"verb":%q,"resourceAPIGroup":%q,"resource":%q,"resourceName":%q}`,
			in.Routing.Namespace, accessVerb, v1alpha1.GroupVersion.Group, accessResource, accessName(in, e)),
		fmt.Sprintf("--https-address=:%d", port.Port),
		fmt.Sprintf(loopbackFlag, loopbackPort),
		fmt.Sprintf("--upstream=http://127.0.0.1:%d", e.TargetPort),
		"--tls-cert=" + pod.ServingCertPath + "/tls.crt",
		"--tls-key=" + pod.ServingCertPath + "/tls.key",
		"--cookie-secret-file=" + cookieSecretPath + "/" + port.Name,
		// Access is reviewed only at login, so this limits how long a removed user keeps it.
		"--cookie-expire=8h",
		// Passing basic auth would overwrite the Authorization header that the app expects.
		"--pass-basic-auth=false",
		"--skip-provider-button",
	}
}

// accessName is the name of an endpoint's Role, of its RoleBinding, and of the virtual resource that they grant access to.
func accessName(in *solver.Input, e *solver.Endpoint) string { return in.ObjectName("open-" + e.Name) }

func role(in *solver.Input, e *solver.Endpoint) *rbacv1.Role {
	return &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Name: accessName(in, e)},
		Rules: []rbacv1.PolicyRule{{
			APIGroups:     []string{v1alpha1.GroupVersion.Group},
			Resources:     []string{accessResource},
			ResourceNames: []string{accessName(in, e)},
			Verbs:         []string{accessVerb},
		}},
	}
}

func binding(in *solver.Input, e *solver.Endpoint) *rbacv1.RoleBinding {
	binding := &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: accessName(in, e)},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: accessName(in, e)},
	}
	add := func(kind string, names []string) {
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: kind, Name: name})
		}
	}
	access := in.Routing.Spec.Access
	add(rbacv1.UserKind, slices.Concat([]string{access.Owner}, access.Users, e.Access.Users))
	add(rbacv1.GroupKind, slices.Concat(access.Groups, e.Access.Groups))
	return binding
}
