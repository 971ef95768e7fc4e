package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// sleep watches the large number of running workspaces, which may all sleep. None of them falls due.
func sleep(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{Sleep: true}, func(ctx context.Context, l *lab) error {
		l.configureLogin()
		l.shape = func(routing *v1alpha1.WorkspaceRouting) {
			withLogin(routing)
			routing.Spec.SleepAfter = "1000h"
		}
		writes := newWriteLog(l.routings)
		sidecars, err := l.startSleepers(ctx)
		if err != nil {
			return err
		}
		if err := l.watchSleepers(ctx, s, sidecars, writes); err != nil {
			return err
		}
		s.add("sleep: error lines", float64(showErrors(l.controller.Log())))
		return l.restartWithSleepers(ctx, s, sidecars, writes)
	})
}

// workloadOf is a Deployment like the example's, which has consented.
func workloadOf(name, namespace string) *appsv1.Deployment {
	pods := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: map[string]string{v1alpha1.LabelSleepsWith: name}},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: pods}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: pods},
			Spec: corev1.PodSpec{
				Containers: []corev1.Container{{
					Name: "editor", Image: "registry.example.com/editor:1", Args: []string{"--bind-addr=127.0.0.1:3100", "--auth=none", "/home/coder"},
					Env: []corev1.EnvVar{{Name: "HOME", Value: "/home/coder"}}, VolumeMounts: []corev1.VolumeMount{{Name: "home", MountPath: "/home/coder"}},
				}},
				Volumes: []corev1.Volume{{Name: "home", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}},
			},
		}},
	}
}

// startSleepers returns the sidecars by routing, once every status has what its sidecar reports.
func (l *lab) startSleepers(ctx context.Context) (map[string]*sidecarStandIn, error) {
	if err := l.startController(ctx); err != nil {
		return nil, err
	}
	sidecars := map[string]*sidecarStandIn{}
	for i := range *large {
		sidecars[nameOf(i)] = &sidecarStandIn{use: []pattern{inUse, neverUsed, usedEarlier, usedEarlier, usedEarlier}[i%5]}
	}
	if err := parallel(ctx, *large, func(i int) error {
		if err := l.Create(ctx, workloadOf(nameOf(i), namespaceOf(i))); err != nil {
			return err
		}
		_, err := l.create(ctx, nameOf(i), namespaceOf(i))
		return err
	}); err != nil {
		return nil, err
	}
	if _, err := l.waits(ctx); err != nil {
		return nil, err
	}
	if err := l.startStandIns(ctx, sidecars); err != nil {
		return nil, err
	}
	if err := await(ctx, "every workspace may sleep and has its last use", func() bool {
		time.Sleep(time.Second)
		return l.checkAwake(sidecars) == nil
	}); err != nil {
		return nil, errors.Join(err, l.checkAwake(sidecars))
	}
	return sidecars, l.drain(ctx)
}

// checkAwake keeps a controller that ignores sleep, or that stops workspaces early, from getting good figures.
func (l *lab) checkAwake(sidecars map[string]*sidecarStandIn) error {
	for _, e := range l.routings.List() {
		status := e.Value.Status
		if status.Phase != v1alpha1.PhaseReady || (status.LastUsedAt == nil) != (sidecars[e.Key.Name].use == neverUsed) ||
			!meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionMaySleep) || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPolicyApplied) {
			return fmt.Errorf("%s is %s, was last used at %v, and has the conditions %v", e.Key.Name, status.Phase, status.LastUsedAt, status.Conditions)
		}
	}
	return nil
}

// writeLog has the times at which a watch has seen each routing change.
type writeLog struct {
	mu    sync.Mutex
	times map[string][]time.Time
}

func newWriteLog(routings *kube.Store[*v1alpha1.WorkspaceRouting]) *writeLog {
	log := &writeLog{times: map[string][]time.Time{}}
	routings.OnChange(func(_, e *kube.Entry[*v1alpha1.WorkspaceRouting]) {
		log.mu.Lock()
		defer log.mu.Unlock()
		if e != nil {
			log.times[e.Key.Name] = append(log.times[e.Key.Name], time.Now())
		}
	})
	return log
}

// tally is the state of the meters at one moment.
type tally struct {
	at                        time.Time
	writes, calls, cpuSeconds float64
	// changes has the times of all changes so far, for each routing that is in use.
	changes map[string][]time.Time
}

func (t tally) changeCount() (count float64) {
	for _, times := range t.changes {
		count += float64(len(times))
	}
	return count
}

// otherWritesSince counts every write that the API server has seen, except those that changed a routing in use.
func (t tally) otherWritesSince(before tally) float64 {
	return t.writes - before.writes - (t.changeCount() - before.changeCount())
}

// tally reads the meters until two readings in a row agree, so that no write is in the API server's count and not yet in the watch.
func (l *lab) tally(ctx context.Context, sidecars map[string]*sidecarStandIn, log *writeLog) (now tally, err error) {
	awaitErr := await(ctx, "no write is under way", func() bool {
		time.Sleep(time.Second)
		before := now
		server, readErr := l.read(ctx)
		cpu, _, usageErr := usage(l.controller.PID())
		now, err = tally{at: time.Now(), writes: server.writes, cpuSeconds: cpu, changes: map[string][]time.Time{}}, errors.Join(readErr, usageErr)
		log.mu.Lock()
		defer log.mu.Unlock()
		for name, sidecar := range sidecars {
			now.calls += float64(sidecar.calls.Load())
			if sidecar.use == inUse {
				now.changes[name] = log.times[name]
			}
		}
		return err != nil || now.writes == before.writes && now.changeCount() == before.changeCount()
	})
	return now, errors.Join(err, awaitErr)
}

// watchSleepers lets the window pass. An interval can begin before the window, with a routing's last write of the set-up.
func (l *lab) watchSleepers(ctx context.Context, s samples, sidecars map[string]*sidecarStandIn, log *writeLog) error {
	before, err := l.tally(ctx, sidecars, log)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(*window):
	}
	after, err := l.tally(ctx, sidecars, log)
	_, peak, usageErr := usage(l.controller.PID())
	if err := errors.Join(err, usageErr, l.checkAwake(sidecars)); err != nil {
		return err
	}
	var counts, intervals []float64
	for name, times := range after.changes {
		first := len(before.changes[name])
		counts = append(counts, float64(len(times)-first))
		for i := first; i < len(times); i++ {
			intervals = append(intervals, times[i].Sub(times[i-1]).Minutes())
		}
	}
	elapsed := after.at.Sub(before.at)
	s.add("sleep: minutes watched", elapsed.Minutes())
	s.add("sleep: writes for all that are unused", after.otherWritesSince(before))
	s.add("sleep: writes for one in use, at least", slices.Min(counts))
	s.add("sleep: writes for one in use, at most", slices.Max(counts))
	if len(intervals) > 0 {
		s.add("sleep: minutes between two of its writes, at least", slices.Min(intervals))
		s.add("sleep: writes an hour at the shortest interval", 60/slices.Min(intervals))
	}
	s.add("sleep: calls a minute to each sidecar", (after.calls-before.calls)/float64(len(sidecars))/elapsed.Minutes())
	s.add("sleep: controller CPU, % of a core", 100*(after.cpuSeconds-before.cpuSeconds)/elapsed.Seconds())
	s.add("sleep: peak MiB", peak)
	return nil
}

// restartWithSleepers counts until the new controller has called every sidecar.
func (l *lab) restartWithSleepers(ctx context.Context, s samples, sidecars map[string]*sidecarStandIn, log *writeLog) error {
	before, err := l.tally(ctx, sidecars, log)
	if err != nil {
		return err
	}
	l.controller.Kill()
	waiting := slices.Collect(maps.Values(sidecars))
	for _, sidecar := range waiting {
		sidecar.calls.Store(0)
	}
	if err := l.startController(ctx); err != nil {
		return err
	}
	if err := await(ctx, "every sidecar has been called", func() bool {
		waiting = slices.DeleteFunc(waiting, func(sidecar *sidecarStandIn) bool { return sidecar.calls.Load() > 0 })
		return len(waiting) == 0
	}); err != nil {
		return err
	}
	if err := l.drain(ctx); err != nil {
		return err
	}
	after, err := l.tally(ctx, sidecars, log)
	_, peak, usageErr := usage(l.controller.PID())
	s.add("sleep: writes for all that are unused, in a restart", after.otherWritesSince(before))
	s.add("sleep: peak MiB after a restart", peak)
	return errors.Join(err, usageErr, l.checkAwake(sidecars))
}
