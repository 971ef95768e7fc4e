// Package clusterconfig checks the ConfigMap against a live cluster, for the controller, the injector and doctor.
package clusterconfig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// Name is the name of the controller's ConfigMap.
	Name = "workspace-routing"
	// ClusterIngressName is the name of the ingresses.config.openshift.io object, which has OpenShift's apps domain.
	ClusterIngressName = "cluster"
)

// InvalidError means that the ConfigMap is missing or wrong, as opposed to unreadable.
type InvalidError struct{ message string }

func (e *InvalidError) Error() string { return e.message }

// Loaded is a config together with its inputs. After an error it has only the parts that were read before the error.
type Loaded struct {
	Config    *config.Config
	ConfigMap *corev1.ConfigMap
	Cluster   config.Cluster
	// Class is the router's IngressClass or GatewayClass, as far as it could be read.
	Class Class
	// ParamsForbidden is set if we may not read the IngressClassParams that say whether Ingresses share a load balancer.
	ParamsForbidden error
	// ClusterCAsForbidden is set if TrustDefaultRouter may not read the cluster's CAs.
	ClusterCAsForbidden error
	// FollowsAppsDomain is true if the ConfigMap has no suffix, so that OpenShift's apps domain is used.
	FollowsAppsDomain bool
}

// SameAs reports whether two configs were built from the same inputs.
func (l Loaded) SameAs(other Loaded) bool {
	return maps.Equal(l.ConfigMap.Data, other.ConfigMap.Data) && l.Cluster.AppsDomain == other.Cluster.AppsDomain &&
		l.Config.Router == other.Config.Router && l.Config.WhyNoNewRoutes == other.Config.WhyNoNewRoutes && l.Config.OIDC.CABundle == other.Config.OIDC.CABundle
}

// Load reads and parses the ConfigMap, and takes the settings that it leaves open from the cluster.
func Load(ctx context.Context, c client.Reader, namespace string, apis kube.APIs, solvers render.Solvers) (l Loaded, err error) {
	key := client.ObjectKey{Namespace: namespace, Name: Name}
	l.ConfigMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name}}
	if err := c.Get(ctx, key, l.ConfigMap); apierrors.IsNotFound(err) {
		return l, &InvalidError{"ConfigMap " + key.String() + " does not exist; it holds cluster.routing.suffix and the other settings"}
	} else if err != nil {
		return l, fmt.Errorf("read the ConfigMap: %w", err)
	}

	l.Cluster = config.Cluster{OpenShift: apis.Routes, GatewayAPI: apis.HTTPRoutes, Classes: solvers.Classes(), ClassSettings: solvers.Settings()}
	l.FollowsAppsDomain = apis.Routes && apis.ClusterIngress && strings.TrimSpace(l.ConfigMap.Data["cluster.routing.suffix"]) == ""
	if l.FollowsAppsDomain {
		var ingress configv1.Ingress
		if err := c.Get(ctx, client.ObjectKey{Name: ClusterIngressName}, &ingress); client.IgnoreNotFound(err) != nil {
			return l, fmt.Errorf("read the cluster's apps domain: %w", err)
		}
		l.Cluster.AppsDomain = cmp.Or(ingress.Spec.AppsDomain, ingress.Spec.Domain)
	}

	// The ConfigMap is parsed twice: first to find the class, and then to validate it for the router behind that class.
	if l.Config, err = config.Parse(l.ConfigMap.Data, l.Cluster); err == nil {
		if l.Class, err = readClass(ctx, c, l.Config); err != nil {
			return l, fmt.Errorf("read the router's class: %w", err)
		}
		l.Cluster.Router = router.Recognise(string(l.Config.Platform), l.Class.Controller).Name
		l.Config, err = config.Parse(l.ConfigMap.Data, l.Cluster)
	}
	if err != nil {
		return l, &InvalidError{"ConfigMap " + key.String() + " is invalid:\n" + err.Error()}
	}
	if err := l.checkBalancers(ctx, c); err != nil {
		// A caller takes a config for a complete one.
		l.Config = nil
		return l, fmt.Errorf("read the router's IngressClassParams: %w", err)
	}
	return l, nil
}
