package clusterconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Class is the IngressClass or GatewayClass that the config selects. It is empty on platform route.
type Class struct {
	Name, Controller string
	// Parameters are those of an IngressClass, or nil.
	Parameters *networkingv1.IngressClassParametersReference
	// Gateway is the configured Gateway. It is nil on other platforms, or if the Gateway could not be read.
	Gateway *gatewayv1.Gateway
	// Missing says why no class was found. It is a Forbidden error if we lack the permission to read the class.
	Missing error
}

// readClass puts NotFound and Forbidden in Class.Missing. It returns other errors, so a transient one never changes the router.
func readClass(ctx context.Context, c client.Reader, cfg *config.Config) (class Class, err error) {
	switch cfg.Platform {
	case config.PlatformRoute:
	case config.PlatformIngress:
		var list networkingv1.IngressClassList
		if err = c.List(ctx, &list); err == nil {
			class = chooseIngressClass(list.Items, cfg)
		}
	case config.PlatformGateway:
		gateway, gatewayClass := &gatewayv1.Gateway{}, &gatewayv1.GatewayClass{}
		if err = c.Get(ctx, client.ObjectKey{Namespace: cfg.GatewayParent.Namespace, Name: cfg.GatewayParent.Name}, gateway); err == nil {
			class.Gateway, class.Name = gateway, string(gateway.Spec.GatewayClassName)
			err = c.Get(ctx, client.ObjectKey{Name: class.Name}, gatewayClass)
			class.Controller = string(gatewayClass.Spec.ControllerName)
		}
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		class.Missing, err = err, nil
	}
	return class, err
}

// chooseIngressClass returns the class that our Ingresses get: the configured class, or else the cluster's default.
func chooseIngressClass(classes []networkingv1.IngressClass, cfg *config.Config) Class {
	candidates := slices.DeleteFunc(slices.Clone(classes), func(class networkingv1.IngressClass) bool {
		if cfg.IngressClass != "" {
			return class.Name != cfg.IngressClass
		}
		return class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] != "true"
	})
	switch {
	case len(candidates) > 0:
		// If several classes are marked as the default, the API server uses the newest.
		class := slices.MaxFunc(candidates, func(a, b networkingv1.IngressClass) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
		})
		return Class{Name: class.Name, Controller: class.Spec.Controller, Parameters: class.Spec.Parameters}
	case cfg.IngressClass == "gce" || cfg.IngressClass == "gce-internal":
		// GKE serves these two classes without an IngressClass object.
		return Class{Name: cfg.IngressClass, Controller: "k8s.io/ingress-gce"}
	case cfg.IngressClass != "":
		return Class{Missing: fmt.Errorf("there is no IngressClass %s", cfg.IngressClass)}
	}
	return Class{Missing: errors.New("ingress.class is not set, and no IngressClass is the default")}
}
