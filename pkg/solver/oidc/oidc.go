// Package oidc is the routing class that puts the login service's login in front of secure endpoints.
package oidc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/guard"
	"github.com/workspace-routing/workspace-routing/pkg/solver/pod"
)

// New returns the solver of class oidc.
func New() solver.Solver { return oidc{} }

type oidc struct{}

func (oidc) Class() config.Class {
	return config.Class{Name: naming.OIDCClass, Login: true, Tunnels: true}
}

// Solve is for custom classes that wrap this one. It encodes the policy, without shares, into the plan's last object.
func (o oidc) Solve(in *solver.Input) (_ *solver.Plan, err error) {
	plan, builder := o.SolveWithPolicy(in)
	if builder != nil {
		plan.Objects[len(plan.Objects)-1].(*corev1.Secret).Data[access.PolicyFile], err = json.Marshal(builder.Build(nil))
	}
	return plan, err
}

// SolveWithPolicy is what the controller calls. It leaves the policy in the Secret empty, and returns the policy's builder.
func (oidc) SolveWithPolicy(in *solver.Input) (*solver.Plan, *policy.Builder) {
	settings := in.Config.OIDC
	var refusal string
	if settings.LoginURL == "" || settings.Image == "" {
		refusal = "it needs a login, for which the admin has to set both oidc.login_url and oidc.image"
	} else if owner := in.Routing.Spec.Access.Owner; settings.Identity != config.IdentityName && !strings.Contains(owner, "@") && !strings.HasPrefix(owner, access.AccountPrefix) {
		refusal = fmt.Sprintf("class oidc knows people by email address unless oidc.identity is name, and spec.access.owner is %q", owner)
	}
	port := guard.NewPorts(in).Proxy(access.PortName)
	plan := guard.Plan(in, guard.Options{ProxyPort: func(*solver.Endpoint) corev1.ServicePort { return port }, Refusal: refusal})
	if len(guard.Proxied(in)) == 0 {
		return plan, nil
	}

	for _, e := range guard.Proxied(in) {
		exposure := plan.Exposures[e.Name]
		exposure.AnyProtocol = true
		if _, known := attribute.AppHost(e.Endpoint); !known && exposure.Note == "" {
			exposure.Note = "the attribute appHost is ignored: it has to be public or localhost"
		}
		if _, known := attribute.LoginCallbackPath(e.Endpoint); !known && exposure.Note == "" {
			exposure.Note = "the attribute loginCallbackPath is ignored: it has to be one path of up to 256 characters, such as /saml/acs, with no host, query or wildcard"
		}
		if _, known := attribute.ActivityScript(e.Endpoint); !known && exposure.Note == "" {
			exposure.Note = "the attribute activityScript is ignored: it has to be true or false"
		}
	}

	// Everything that can change is in the Secret, which the kubelet refreshes without restarting the pod.
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: in.ObjectName("login")},
		Data:       map[string][]byte{access.PolicyFile: {}, access.SessionKeyFile: nil},
	}
	plan.Objects = append(plan.Objects, secret)
	if settings.Image == "" {
		return plan, policyBuilder(in, plan)
	}

	volume, mount := pod.SecretVolume("workspace-routing-login", secret.Name, access.Directory)
	// The kubelet empties an optional volume when its Secret is deleted, which closes the sidecar of a pod that outlives its routing.
	volume.Secret.Optional = new(true)
	sidecar := pod.Sidecar(in, access.Container, settings.Image, port)
	sidecar.Command = []string{"/proxy"}
	sidecar.Args = []string{fmt.Sprintf("--listen=:%d", port.Port)}
	sidecar.VolumeMounts = []corev1.VolumeMount{mount}
	plan.PodAdditions = &v1alpha1.PodAdditions{Containers: []corev1.Container{sidecar}, Volumes: []corev1.Volume{volume}}
	return plan, policyBuilder(in, plan)
}

func policyBuilder(in *solver.Input, plan *solver.Plan) *policy.Builder {
	settings := in.Config.OIDC
	builder := &policy.Builder{Routing: in.Routing, Settings: access.Policy{
		LoginURL: settings.LoginURL, KeysURL: cmp.Or(settings.KeysURL, settings.LoginURL+access.KeysPath),
		CABundle: settings.CABundle, SupportURL: settings.SupportURL, SessionSeconds: int64(settings.SessionLifetime.Seconds()),
		HTTPSPort: in.Config.HTTPSPort, Suffixes: append([]string{in.Config.Suffix}, in.Config.AllowedSuffixes...),
	}}
	if settings.MaxSession > settings.SessionLifetime {
		builder.Settings.MaxSessionSeconds = int64(settings.MaxSession.Seconds())
	}
	for _, e := range in.Endpoints {
		switch exposure, routed := plan.Exposures[e.Name], (policy.Endpoint{Endpoint: e.Endpoint, Origins: e.Origins}); {
		case exposure.Publish != solver.PublishRoute:
		case exposure.Protected:
			builder.Endpoints = append(builder.Endpoints, routed)
		default:
			builder.Open = append(builder.Open, routed)
		}
	}
	return builder
}
