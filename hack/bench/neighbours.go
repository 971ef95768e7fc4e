package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// neighbours times new routings beside a namespace whose webhook hangs, and beside one with the largest routings.
func neighbours(ctx context.Context, s samples) error {
	if err := inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		remove, err := l.Admit(ctx, namespaceOf(1), func(ctx context.Context, _ *admissionv1.AdmissionRequest) (string, error) {
			<-ctx.Done()
			return "", nil
		}, "ingresses")
		defer remove()
		if err != nil {
			return err
		}
		return l.beside(ctx, s, "a namespace that hangs", 1, 10)
	}); err != nil {
		return err
	}
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		return l.beside(ctx, s, "16 of the largest", 20, 128)
	})
}

// beside makes 16 routings in one namespace, and then one a second in another, for longer than a time-out.
func (l *lab) beside(ctx context.Context, s samples, what string, components, endpoints int) error {
	if err := l.startController(ctx); err != nil {
		return err
	}
	if err := parallel(ctx, workers, func(i int) error {
		routing := newRouting(nameOf(i), namespaceOf(1))
		clear(routing.Spec.Endpoints)
		for n := range components * endpoints {
			component := fmt.Sprint("c", n%components)
			routing.Spec.Endpoints[component] = append(routing.Spec.Endpoints[component], v1alpha1.Endpoint{Name: fmt.Sprint("e", n), TargetPort: int32(1 + n)})
		}
		return l.client.Create(ctx, routing)
	}); err != nil {
		return err
	}
	// A watch is one stream, so nobody hears of a new routing until the API server has sent these.
	start := time.Now()
	if err := await(ctx, "a plain watch has them", func() bool { return len(l.routings.List()) == workers }); err != nil {
		return err
	}
	s.add("neighbours: seconds for a plain watch to show "+what, time.Since(start).Seconds())
	for i := range 20 {
		if _, err := l.create(ctx, fmt.Sprint("new-", i), namespaceOf(0)); err != nil {
			return err
		}
		time.Sleep(time.Second)
	}
	waits, err := l.waits(ctx)
	_, peak, usageErr := usage(l.controller.PID())
	if err := errors.Join(err, usageErr); err != nil {
		return err
	}
	s.add("neighbours: longest wait beside "+what, slices.Max(slices.Collect(maps.Values(waits))))
	s.add("neighbours: peak MiB with "+what, peak)
	return nil
}
