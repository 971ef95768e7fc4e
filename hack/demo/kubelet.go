package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const syncPeriod = 500 * time.Millisecond

// kubelet stands in for the workspaces' pods, since this cluster has no nodes. A routing with a login gets
// the real sidecar, whose pod is this machine. One small app is behind every other port. The pod of a routing that has a
// Deployment runs while that has replicas.
type kubelet struct {
	cluster  *localcluster.Cluster
	app      *httptest.Server
	sidecars map[types.UID]sidecar

	cancel  context.CancelFunc
	running wait.Group
}

type sidecar struct {
	*localcluster.Process
	port int
	// services are those whose EndpointSlice leads to the sidecar.
	services sets.Set[client.ObjectKey]
}

func startKubelet(ctx context.Context, cluster *localcluster.Cluster) *kubelet {
	k := &kubelet{cluster: cluster, sidecars: map[types.UID]sidecar{}}
	k.app = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello from the workspace") }))
	ctx, k.cancel = context.WithCancel(ctx)
	k.running.Start(func() { repeat(ctx, k.sync) })
	return k
}

func (k *kubelet) stop() {
	k.cancel()
	k.running.Wait()
	for _, s := range k.sidecars {
		s.Kill()
	}
	k.app.Close()
}

// repeat goes on until ctx ends. It prints an error once, when it has come twice in a row.
func repeat(ctx context.Context, do func(context.Context) error) {
	var last, printed string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var problem string
		if err := do(ctx); err != nil {
			problem = err.Error()
		}
		if problem != "" && problem == last && problem != printed {
			fmt.Fprintln(os.Stderr, "The stand-in for the kubelet:", problem)
			printed = problem
		}
		last = problem
	}, syncPeriod)
}

func (k *kubelet) sync(ctx context.Context) error {
	var routings v1alpha1.WorkspaceRoutingList
	var services corev1.ServiceList
	var deployments appsv1.DeploymentList
	if err := errors.Join(k.cluster.List(ctx, &routings), k.cluster.List(ctx, &services, client.HasLabels{v1alpha1.LabelWorkspaceID}),
		k.cluster.List(ctx, &deployments, client.HasLabels{v1alpha1.LabelSleepsWith})); err != nil {
		return err
	}
	var errs []error
	wanted := map[types.UID]bool{}
	for i := range routings.Items {
		if routing := &routings.Items[i]; sidecarSecret(routing) != "" && !isScaledToZero(routing, deployments.Items) {
			wanted[routing.UID] = true
			errs = append(errs, k.runSidecar(ctx, routing))
		}
	}
	for uid, s := range k.sidecars {
		if !wanted[uid] {
			s.Kill()
			delete(k.sidecars, uid)
			// A Service of the same name comes back at the next start, and must not have a ready pod at once.
			for key := range s.services {
				errs = append(errs, k.cluster.Delete(ctx, &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}))
			}
		}
	}
	for i := range services.Items {
		errs = append(errs, k.back(ctx, &services.Items[i]))
	}
	return errors.Join(errs...)
}

func isScaledToZero(routing *v1alpha1.WorkspaceRouting, deployments []appsv1.Deployment) bool {
	return slices.ContainsFunc(deployments, func(d appsv1.Deployment) bool {
		return d.Namespace == routing.Namespace && d.Labels[v1alpha1.LabelSleepsWith] == routing.Name && *d.Spec.Replicas == 0
	})
}

// sidecarSecret is empty for a routing whose pod would not be running our sidecar.
func sidecarSecret(routing *v1alpha1.WorkspaceRouting) string {
	additions := routing.Status.PodAdditions
	if routing.Spec.Stopped || additions == nil || !slices.ContainsFunc(additions.Containers, func(c corev1.Container) bool { return c.Name == access.Container }) {
		return ""
	}
	return additions.Volumes[0].Secret.SecretName
}

func (k *kubelet) runSidecar(ctx context.Context, routing *v1alpha1.WorkspaceRouting) error {
	directory := filepath.Join(k.cluster.Dir, "sidecar-"+string(routing.UID))
	err := mount(ctx, k.cluster, client.ObjectKey{Namespace: routing.Namespace, Name: sidecarSecret(routing)}, directory)
	if _, running := k.sidecars[routing.UID]; running || err != nil {
		return err
	}
	address, port, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	process, err := localcluster.Run(directory+".log", nil, *proxy, "--listen="+address, "--directory="+directory)
	if err == nil {
		k.sidecars[routing.UID] = sidecar{process, port, sets.New[client.ObjectKey]()}
	}
	return err
}

// back waits with a Service that leads to a sidecar until that runs.
func (k *kubelet) back(ctx context.Context, service *corev1.Service) error {
	var s sidecar
	if owner := metav1.GetControllerOf(service); owner != nil {
		s = k.sidecars[owner.UID]
	}
	isProxied := func(port corev1.ServicePort) bool { return port.TargetPort.Type == intstr.String }
	if s.Process == nil && slices.ContainsFunc(service.Spec.Ports, isProxied) {
		return nil
	} else if s.Process != nil {
		s.services.Insert(client.ObjectKeyFromObject(service))
	}
	return k.cluster.Back(ctx, service, func(port corev1.ServicePort) int {
		if isProxied(port) {
			return s.port
		}
		return portOf(k.app.Listener)
	})
}

// mount makes a directory hold the files of a Secret. A reader never sees half of one.
func mount(ctx context.Context, cluster *localcluster.Cluster, key client.ObjectKey, directory string) error {
	var secret corev1.Secret
	if err := errors.Join(cluster.Get(ctx, key, &secret), os.MkdirAll(directory, 0o700)); err != nil {
		return err
	}
	for name, data := range secret.Data {
		if err := os.WriteFile(directory+".new", data, 0o600); err != nil {
			return err
		}
		if err := os.Rename(directory+".new", filepath.Join(directory, name)); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(directory)
	for _, file := range files {
		if _, kept := secret.Data[file.Name()]; !kept {
			err = errors.Join(err, os.Remove(filepath.Join(directory, file.Name())))
		}
	}
	return err
}
