package main

import (
	"context"
	"fmt"
	"net/http"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sleep comes last, so that lab's idle time passes during the other checks.
func (w walk) sleep(ctx context.Context) error {
	if _, err := w.owner.await(ctx, w.Login, w.page("It went to sleep at")); err != nil {
		return err
	}
	if _, err := w.stranger.await(ctx, w.Lab, want{status: http.StatusNotFound, from: w.Login}); err != nil {
		return err
	}
	if err := w.hasReplicas(ctx, 0); err != nil {
		return err
	}
	if _, err := w.owner.await(ctx, w.Lab, admits(w.owner, w.Lab)); err != nil {
		return err
	}
	return w.hasReplicas(ctx, 1)
}

func (w walk) hasReplicas(ctx context.Context, wanted int32) error {
	var lab appsv1.Deployment
	if err := w.cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "lab"}, &lab); err != nil {
		return err
	}
	if got := *lab.Spec.Replicas; got != wanted {
		return fmt.Errorf("the Deployment lab has %d replicas, and should have %d", got, wanted)
	}
	return nil
}
