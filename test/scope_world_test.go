package test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// The values of the chart's rbac.scope.
const clusterScope, namespaceScope = "cluster", "namespaces"

// helm runs a command on the chart. It sees the cluster, so it knows whether that is OpenShift. Each of set is key=value.
func (s site) helm(command []string, namespace string, config map[string]string, set ...string) (string, error) {
	args := slices.Concat(command, []string{localcluster.Name, "../deploy/chart", "--kubeconfig", s.Kubeconfig, "--namespace", namespace, "--take-ownership", "--values=-"})
	for _, value := range set {
		args = append(args, "--set", value)
	}
	values, err := json.Marshal(map[string]map[string]string{"config": config})
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command("helm", args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(values), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w: %s", args, err, &stderr)
	}
	return string(out), nil
}

// applyChartRights replaces the installed roles with those that the chart renders for a controller with a login service.
func (s site) applyChartRights(namespace string, set ...string) error {
	config := map[string]string{"cluster.routing.suffix": localcluster.Suffix, "oidc.login_url": "https://login.example.com"}
	roles, err := s.helm([]string{"template", "--dry-run=server", "--show-only=templates/rbac.yaml"}, namespace, config, set...)
	if err == nil {
		_, err = s.Kubectl(context.Background(), roles, "apply", "--server-side", "--force-conflicts", "-f", "-")
	}
	return err
}

// helmUpgrade installs or upgrades the chart in this world's namespace, with this world's config. The cluster has to be the test's own.
func (w *world) helmUpgrade(set ...string) {
	w.t.Helper()
	must(w.helm([]string{"upgrade", "--install", "--force-conflicts"}, w.namespace, maps.Clone(w.data), set...))(w.t)
}

// startFromChart installs the chart, and starts a controller that has the chart's ServiceAccount and sees every namespace.
func (w *world) startFromChart(set ...string) {
	w.t.Helper()
	w.helmUpgrade(set...)
	w.api = newAPIProxy(w.t, must(w.As(w.t.Context(), w.namespace, localcluster.Name))(w.t), "")
	w.start()
}

// neighbour returns a world for a new namespace, which shares this one's controller.
func (w *world) neighbour() *world {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "neighbour-"}}
	check(w.t, w.Create(w.t.Context(), namespace))
	other := *w
	other.namespace = namespace.Name
	return &other
}

// bindTenantRole does not give the binding the chart's name, since any name has to do.
func (w *world) bindTenantRole(controllerNamespace string) {
	w.t.Helper()
	check(w.t, w.Create(w.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: w.meta("for-" + controllerNamespace),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: status.TenantRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: controllerNamespace, Name: localcluster.Name}},
	}))
}

// followAdvice runs the kubectl command at the end of a status message.
func (w *world) followAdvice(message string) {
	w.t.Helper()
	_, command, _ := strings.Cut(message, "an admin has to run: kubectl ")
	must(w.Kubectl(w.t.Context(), "", strings.Fields(command)...))(w.t)
}

func (w *world) awaitMissingPermission(name string) *routing {
	w.t.Helper()
	return w.awaitDegraded(name, v1alpha1.ReasonPermissionMissing)
}

// forbidden lists the calls that the API server has refused.
func forbidden(calls []call) (refused []string) {
	for _, c := range calls {
		if c.code == http.StatusForbidden {
			refused = append(refused, c.verb+" "+c.path)
		}
	}
	return refused
}
