package clusterconfig

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/eks"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/router"
)

// checkBalancers sets Config.WhyNoNewRoutes. It goes by the router behind the class, since naming another profile in the
// ConfigMap does not change what that router does, and by the named profile only if the class is not recognised.
func (l *Loaded) checkBalancers(ctx context.Context, c client.Reader) error {
	name := l.Cluster.Router
	if name == router.Generic {
		name = l.Config.Router
	}
	profile := router.Named(name).On(string(l.Config.Platform))
	if profile.BalancerPerRoute == "" {
		return nil
	}
	if profile.GroupsByClassParams {
		switch group, err := readGroup(ctx, c, l.Class); {
		case apierrors.IsForbidden(err):
			// The RBAC of an earlier release lacks the permission, and an upgrade of the image alone has to keep serving.
			l.ParamsForbidden = err
			return nil
		case err != nil || group != "":
			return err
		}
	}
	l.Config.WhyNoNewRoutes = fmt.Sprintf("router %s makes a paid load balancer for each Ingress, so no new Ingress is made; ask your admin to %s", name, profile.BalancerPerRoute)
	return nil
}

// readGroup returns the group in EKS Auto Mode's IngressClassParams of a class. It is empty if they or the class are missing.
func readGroup(ctx context.Context, c client.Reader, class Class) (string, error) {
	if apierrors.IsForbidden(class.Missing) {
		return "", class.Missing
	}
	ref, kind := class.Parameters, kinds.IngressClassParams
	if ref == nil || ptr.Deref(ref.APIGroup, "") != kind.Group || ref.Kind != kind.Kind {
		return "", nil
	}
	var params eks.IngressClassParams
	err := c.Get(ctx, client.ObjectKey{Name: ref.Name}, &params)
	return params.Spec.Group.Name, client.IgnoreNotFound(err)
}
