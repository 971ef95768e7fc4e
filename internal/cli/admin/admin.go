// Package admin has what the commands block, unblock and inventory share: reading the installation, and understanding the name
// that an admin has typed.
package admin

import (
	"context"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Installation is a cluster, reached with an admin's credentials.
type Installation struct {
	Client *kube.Client
	// Namespace is the controller's.
	Namespace string
}

// Settings is what could be read of the ConfigMap.
type Settings struct {
	Data map[string]string
	// KnownBy is how the installation knows people.
	KnownBy config.Identity
	// ReadErr says why there is no data.
	ReadErr error
}

// ReadSettings fails only if the namespace certainly has no installation, because a block in any other namespace would be stored
// and have no effect.
func (i Installation) ReadSettings(ctx context.Context) (Settings, error) {
	key := client.ObjectKey{Namespace: i.Namespace, Name: clusterconfig.Name}
	var configMap corev1.ConfigMap
	err := i.Client.Get(ctx, key, &configMap)
	if err == nil {
		return Settings{Data: configMap.Data, KnownBy: identityIn(configMap.Data)}, nil
	}
	if apierrors.IsNotFound(err) {
		if _, err := i.Client.Metadata(ctx, kinds.Deployment, key); apierrors.IsNotFound(err) {
			return Settings{}, fmt.Errorf("namespace %s has no ConfigMap or Deployment %s: name the controller's namespace with -n", i.Namespace, key.Name)
		}
	}
	return Settings{KnownBy: IdentityUnknown, ReadErr: err}, nil
}

// ListBlocks returns every block, including the lifted ones. It writes a note for each that cannot be decoded.
func (i Installation) ListBlocks(ctx context.Context, notes io.Writer) (all []*v1alpha1.WorkspaceBlock, _ error) {
	err := kube.ForEach(ctx, i.Client, kube.Source{Kind: kinds.WorkspaceBlock, Namespace: i.Namespace}, func(b *v1alpha1.WorkspaceBlock, err error) {
		if err != nil {
			fmt.Fprintf(notes, "Note: WorkspaceBlock %s is skipped, because it cannot be read: %q\n", b.Name, err)
		} else {
			all = append(all, b)
		}
	})
	return all, err
}
