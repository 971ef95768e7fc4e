package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

const (
	injectorName = localcluster.Name + "-injector"
	// podPairs leaves twenty above the 99th percentile.
	podPairs = 2000
)

// injector times pods with and without the label, among many routings with a login.
func injector(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		if err := l.fillWithLogins(ctx, *large, func(int, *v1alpha1.WorkspaceRouting) {}); err != nil {
			return err
		}
		process, err := l.startInjector(ctx)
		if err != nil {
			return err
		}
		defer process.Kill()
		if err := l.awaitInjection(ctx, process); err != nil {
			return fmt.Errorf("%w\n%s", err, process.Log())
		}
		before, err := l.webhookDurations(ctx)
		if err != nil {
			return err
		}
		if err := l.timePods(ctx, s); err != nil {
			return err
		}
		after, err := l.webhookDurations(ctx)
		_, peak, usageErr := usage(process.PID())
		if err := errors.Join(err, usageErr); err != nil {
			return err
		}
		calls := float64(after.GetSampleCount() - before.GetSampleCount())
		s.add("injector: by the API server, mean ms", 1000*(after.GetSampleSum()-before.GetSampleSum())/calls)
		// Its first buckets end at 5 and 25 ms, so it has no percentile to set against 10 ms.
		for i, bucket := range after.GetBucket()[:2] {
			within := bucket.GetCumulativeCount() - before.GetBucket()[i].GetCumulativeCount()
			s.add(fmt.Sprintf("injector: by the API server, %% within %2.0f ms", 1000*bucket.GetUpperBound()), 100*float64(within)/calls)
		}
		s.add("injector: peak MiB", peak)
		s.add("injector: error lines", float64(showErrors(process.Log())))
		return nil
	})
}

// startInjector installs the file that we ship, with a URL in place of the Service, and runs the program with its rights.
func (l *lab) startInjector(ctx context.Context) (*localcluster.Process, error) {
	address, _, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := l.install(ctx, "deploy/injector.yaml", injectorName)
	if err != nil {
		return nil, err
	}
	byURL := fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/clientConfig", "value": {"url": "https://%s"}}]`, address)
	if _, err := l.Kubectl(ctx, "", "patch", "mutatingwebhookconfiguration", injectorName, "--type=json", "-p", byURL); err != nil {
		return nil, err
	}
	return localcluster.Run(filepath.Join(l.Dir, "injector.log"), nil, *controllerPath,
		"injector", "--kubeconfig="+kubeconfig, "--listen="+address, "--health-probe-bind-address=0")
}

func (l *lab) awaitInjection(ctx context.Context, process *localcluster.Process) error {
	var exited bool
	err := await(ctx, "a pod gets its sidecar", func() bool {
		_, exited = process.Exited()
		return exited || l.createPod(ctx, labelledPod(0), client.DryRunAll) == nil
	})
	if exited {
		return errors.New("the injector exited")
	}
	return err
}

// timePods alternates a labelled pod with one that comes as that has ended up, so that both meet the same noise and are as large.
func (l *lab) timePods(ctx context.Context, s samples) error {
	took := map[bool][]float64{}
	for i := range podPairs {
		pod := labelledPod(i * *large / podPairs)
		for _, labelled := range []bool{true, false} {
			start := time.Now()
			if err := l.createPod(ctx, pod); err != nil {
				return err
			}
			took[labelled] = append(took[labelled], 1000*time.Since(start).Seconds())
			pod.ObjectMeta = metav1.ObjectMeta{GenerateName: pod.GenerateName, Namespace: pod.Namespace, Annotations: pod.Annotations}
		}
	}
	slices.Sort(took[true])
	slices.Sort(took[false])
	for name, rank := range map[string]int{"the median": podPairs / 2, "the 99th percentile": podPairs * 99 / 100} {
		s.add("injector: ms added at "+name, took[true][rank]-took[false][rank])
		s.add("injector: ms without the label at "+name, took[false][rank])
	}
	return nil
}

func labelledPod(routing int) *corev1.Pod {
	name := nameOf(routing)
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: name + "-", Namespace: namespaceOf(routing), Labels: map[string]string{"app": name, inject.Label: "true"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "tools", Image: "registry.example.com/tools:1"}}},
	}
}

func (l *lab) createPod(ctx context.Context, pod *corev1.Pod, options ...client.CreateOption) error {
	if err := l.Create(ctx, pod, options...); err != nil {
		return err
	}
	if len(pod.Spec.InitContainers)+len(pod.Spec.Containers) != 2 {
		return fmt.Errorf("pod %s has no sidecar", pod.Name)
	}
	return nil
}

// webhookDurations is the API server's own account of the calls that let a pod in. There is no other webhook.
func (l *lab) webhookDurations(ctx context.Context) (*dto.Histogram, error) {
	c, err := rest.HTTPClientFor(l.Config)
	if err != nil {
		return nil, err
	}
	families, err := scrape(ctx, c, strings.TrimSuffix(l.Config.Host, "/")+"/metrics")
	if err != nil {
		return nil, err
	}
	for _, metric := range families["apiserver_admission_webhook_admission_duration_seconds"].GetMetric() {
		if slices.ContainsFunc(metric.GetLabel(), func(label *dto.LabelPair) bool { return label.GetName() == "rejected" && label.GetValue() == "false" }) {
			return metric.GetHistogram(), nil
		}
	}
	return nil, errors.New("the API server has no histogram of the webhook")
}
