package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
)

const (
	timeForAll    = "seconds until all are Ready"
	requestsEach  = "requests for each routing"
	medianWait    = "median wait, seconds"
	controllerCPU = "controller CPU, ms for each routing"
	serverCPU     = "API server CPU, ms for each routing"
	benchCPU      = "benchmark's CPU, ms for each routing"
	// plainCPU leaves out creating and watching the routings, which the benchmark does on both sides.
	plainCPU = "plain client's CPU, ms for each routing"
)

func nameOf(i int) string { return fmt.Sprint("workspace-", i) }

// rush alternates the floor and the controller.
func rush(ctx context.Context, s samples) error {
	if err := inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error { return l.floor(ctx, s) }); err != nil {
		return err
	}
	if err := inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error { return l.rush(ctx, s, "rush: ", *small, namespaceOf) }); err != nil {
		return err
	}
	s.add("rush: "+plainCPU, s.last("rush: floor "+benchCPU)-s.last("rush: "+benchCPU))
	return nil
}

func crowd(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		return l.rush(ctx, s, "crowd: ", *small, func(int) string { return namespaceOf(0) })
	})
}

// rush starts the controller, and creates routings as fast as 16 clients can.
func (l *lab) rush(ctx context.Context, s samples, part string, count int, namespace func(int) string) error {
	if err := errors.Join(l.startController(ctx), l.drain(ctx)); err != nil {
		return err
	}
	before, err := l.read(ctx)
	cpuBefore, _, usageErr := usage(l.controller.PID())
	ownBefore, _, ownErr := usage(os.Getpid())
	if err := errors.Join(err, usageErr, ownErr); err != nil {
		return err
	}
	start := time.Now()
	if err := parallel(ctx, count, func(i int) error {
		_, err := l.create(ctx, nameOf(i), namespace(i))
		return err
	}); err != nil {
		return err
	}
	waits, err := l.waits(ctx)
	own, _, ownErr := usage(os.Getpid())
	if err := errors.Join(err, ownErr); err != nil {
		return err
	}
	s.add(part+timeForAll, time.Since(start).Seconds())
	s.add(part+benchCPU, 1000*(own-ownBefore)/float64(count))
	s.add(part+medianWait, median(slices.Collect(maps.Values(waits))))

	// What it does after the last Ready counts too.
	if err := l.drain(ctx); err != nil {
		return err
	}
	after, err := l.read(ctx)
	cpu, peak, usageErr := usage(l.controller.PID())
	s.add(part+requestsEach, (after.requests-before.requests)/float64(count))
	s.add(part+"access reviews and new watches for each routing", (after.permissionRequests-before.permissionRequests)/float64(count))
	s.add(part+"conflicts", after.conflicts-before.conflicts)
	s.add(part+"error lines", float64(showErrors(l.controller.Log())))
	s.add(part+controllerCPU, 1000*(cpu-cpuBefore)/float64(count))
	s.add(part+serverCPU, 1000*(after.cpuSeconds-before.cpuSeconds)/float64(count))
	s.add(part+"peak MiB", peak)
	program, programErr := memory(l.controller.PID(), "RssFile:")
	s.add(part+"peak MiB, of which the program file's pages", program)
	return errors.Join(err, usageErr, programErr)
}

// showErrors prints the first few error lines of a log, and counts them all.
func showErrors(log string) (count int) {
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "level=ERROR") {
			continue
		}
		if count++; count <= 10 {
			fmt.Fprint(os.Stderr, line)
		}
	}
	return count
}

func (l *lab) drain(ctx context.Context) error {
	return await(ctx, "the queue is empty", func() bool {
		time.Sleep(500 * time.Millisecond)
		backlog, err := l.backlog(ctx)
		return err == nil && backlog == 0
	})
}

// floor does the controller's writes with a plain client, with the controller's watches open.
func (l *lab) floor(ctx context.Context, s samples) error {
	cfg, err := config.Parse(l.config, config.Cluster{Classes: []config.Class{basic.New().Class()}})
	if err != nil {
		return err
	}
	watcher, err := kube.NewClient(l.Config)
	if err != nil {
		return err
	}
	for _, kind := range []*kinds.Kind{kinds.WorkspaceRouting, kinds.Service, kinds.Ingress, kinds.Secret, kinds.NetworkPolicy} {
		options := kube.Source{Kind: kind}
		if kind != kinds.WorkspaceRouting {
			options.Label = v1alpha1.LabelWorkspaceID
		}
		store := wholeObjects(options)
		store.Start(ctx, watcher)
		if err := store.Wait(ctx); err != nil {
			return err
		}
	}

	ownBefore, _, err := usage(os.Getpid())
	if err != nil {
		return err
	}
	start := time.Now()
	if err := parallel(ctx, *small, func(i int) error {
		routing, err := l.create(ctx, nameOf(i), namespaceOf(i))
		if err != nil {
			return err
		}
		rendering := render.Render(basic.New(), routing, cfg)
		for _, child := range rendering.All() {
			child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(routing, kinds.WorkspaceRouting.GroupVersionKind)})
			rendering.Mark(child)
			if err := l.client.Create(ctx, child); err != nil {
				return err
			}
		}
		return kube.UpdateStatus(ctx, l.client, routing, readyStatus(routing, rendering))
	}); err != nil {
		return err
	}
	_, err = l.waits(ctx)
	own, _, ownErr := usage(os.Getpid())
	s.add("rush: floor "+timeForAll, time.Since(start).Seconds())
	s.add("rush: floor "+benchCPU, 1000*(own-ownBefore)/float64(*small))
	return errors.Join(err, ownErr)
}

// readyStatus is what the controller writes.
func readyStatus(routing *v1alpha1.WorkspaceRouting, rendering *render.Rendering) v1alpha1.WorkspaceRoutingStatus {
	var endpoints []v1alpha1.ExposedEndpoint
	for _, e := range rendering.Endpoints {
		service := e.Service(true)
		exposed := v1alpha1.ExposedEndpoint{Name: e.Name, Phase: v1alpha1.PhaseReady, URL: e.Origin, Service: &service, InternalURL: e.InternalURL(routing.Namespace, service)}
		if e.Route != nil {
			exposed.Routes = []v1alpha1.RouteStatus{{Kind: kinds.Ingress.Kind, Name: e.Route.GetName(), Origin: e.Origin, State: v1alpha1.RoutePublished}}
		}
		endpoints = append(endpoints, exposed)
	}
	return v1alpha1.WorkspaceRoutingStatus{
		Phase: v1alpha1.PhaseReady, ObservedGeneration: 1, RoutingClass: rendering.Class, MainURL: rendering.Main().Origin,
		ExposedEndpoints: map[string][]v1alpha1.ExposedEndpoint{"tools": endpoints},
		Conditions: []metav1.Condition{{
			Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReady, ObservedGeneration: 1, LastTransitionTime: metav1.Now(),
		}},
	}
}
