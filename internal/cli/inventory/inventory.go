// Package inventory lists the workspaces that one person or ServiceAccount owns or may open. Only this file makes requests. The
// others hold the decisions and the texts.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Run writes the table to out. If the shares or the config cannot be read, it writes what it has found and returns an error.
func Run(ctx context.Context, installation admin.Installation, query Query, out, notes io.Writer) error {
	settings, err := installation.ReadSettings(ctx)
	if err != nil {
		return err
	}
	cfg, configErr := parseConfig(settings, installation.Namespace)
	s, err := newSearch(query, settings.KnownBy, cfg, time.Now())
	if err != nil {
		return err
	}
	s.blocks = readBlocks(ctx, installation, notes)
	var byRouting map[client.ObjectKey][]*v1alpha1.WorkspaceShare
	var sharesErr error
	if !query.OwnedOnly {
		byRouting, sharesErr = readShares(ctx, installation.Client, notes)
	}
	err = forEach(ctx, installation.Client, kinds.WorkspaceRouting, func(r *v1alpha1.WorkspaceRouting, err error) {
		if err != nil {
			fmt.Fprintf(notes, "Note: only a part of WorkspaceRouting %s/%s can be read: %q\n", r.Namespace, r.Name, err)
		}
		s.add(r, byRouting[client.ObjectKeyFromObject(r)])
	})
	if apierrors.IsNotFound(err) {
		return errors.New("the cluster has no CRD for WorkspaceRoutings: check that the kubeconfig leads to the right cluster")
	} else if err != nil {
		return err
	}
	if err := writeTable(out, s.rows); err != nil {
		return err
	}
	for _, note := range s.notes() {
		fmt.Fprintln(notes, "Note:", note)
	}
	if err := errors.Join(configErr, sharesErr); err != nil {
		return fmt.Errorf("the list may be incomplete: %w", err)
	}
	return nil
}

// parseConfig returns the settings that decide which shares are in force. With an error, it returns the defaults.
func parseConfig(settings admin.Settings, namespace string) (*config.Config, error) {
	cfg, err := config.ParseForLogin(settings.Data)
	name := "ConfigMap " + namespace + "/" + clusterconfig.Name
	if settings.ReadErr != nil {
		return cfg, fmt.Errorf("%s cannot be read, so the name is taken exactly as typed and shares are judged by the default settings: %w", name, settings.ReadErr)
	} else if err != nil {
		defaults, _ := config.ParseForLogin(nil) // The defaults are valid.
		return defaults, fmt.Errorf("%s is invalid, so shares are judged by the default settings:\n%w", name, err)
	}
	return cfg, nil
}

// readBlocks only writes a note if it fails, because a block can only take access away.
func readBlocks(ctx context.Context, installation admin.Installation, notes io.Writer) revocation.Blocks {
	all, err := installation.ListBlocks(ctx, notes)
	if apierrors.IsNotFound(err) {
		fmt.Fprintln(notes, "Note: the cluster has no CRD for WorkspaceBlocks, so nobody is blocked.")
	} else if err != nil {
		fmt.Fprintf(notes, "Note: blocks are not taken into account, because they cannot be listed: %v\n", err)
	}
	var blocks []revocation.Block
	for _, b := range all {
		blocks = append(blocks, revocation.BlockOf(b))
	}
	return revocation.NewBlocks(blocks...)
}

// readShares keeps a summary of every share, because a routing's limits make each share depend on the older ones.
func readShares(ctx context.Context, c *kube.Client, notes io.Writer) (map[client.ObjectKey][]*v1alpha1.WorkspaceShare, error) {
	byRouting := map[client.ObjectKey][]*v1alpha1.WorkspaceShare{}
	err := forEach(ctx, c, kinds.WorkspaceShare, func(s *v1alpha1.WorkspaceShare, err error) {
		if key := (client.ObjectKey{Namespace: s.Namespace, Name: s.Spec.Routing}); s.DeletionTimestamp == nil {
			byRouting[key] = append(byRouting[key], shares.Summarize(s, err))
		}
	})
	if apierrors.IsNotFound(err) {
		fmt.Fprintln(notes, "Note: the cluster has no CRD for WorkspaceShares, so there are no shares.")
		err = nil
	}
	return byRouting, err
}

// forEach visits the objects of a kind in all namespaces, with one in memory at a time.
func forEach[O client.Object](ctx context.Context, c *kube.Client, kind *kinds.Kind, visit func(O, error)) error {
	err := kube.ForEach(ctx, c, kube.Source{Kind: kind}, visit)
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w\nAsk a cluster admin for the verb list on %s in all namespaces", err, kind.Resource)
	} else if err != nil {
		return fmt.Errorf("list %s: %w", kind.Resource, err)
	}
	return nil
}
