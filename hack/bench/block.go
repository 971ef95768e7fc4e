package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	authproxy "github.com/workspace-routing/workspace-routing/internal/sidecar"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	staffGroup = "staff"
	leaver     = "leaver@example.com"
)

// runningWorkspace is a sidecar that runs in the benchmark's own process.
type runningWorkspace struct {
	address, origin string
	key             []byte
}

// block times the commands block and unblock for a person whom every workspace lets in through a group.
func block(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		app, err := startApp(ctx)
		if err != nil {
			return err
		}
		l.configureLogin()
		l.shape = func(routing *v1alpha1.WorkspaceRouting) {
			withLogin(routing)
			routing.Spec.Access.Groups, routing.Spec.Endpoints["tools"][0].TargetPort = []string{staffGroup}, int32(app.address.Port)
		}
		workspaces, err := l.startWorkspaces(ctx)
		if err != nil {
			return err
		}
		if err := checkSessions(ctx, workspaces, leaver, true); err != nil {
			return err
		}
		setUpLog := len(l.controller.Log())
		for _, command := range []string{"block", "unblock"} {
			// The session is from before the block, so it stays invalid after unblock too.
			if err := errors.Join(l.timeCommand(ctx, s, command), checkSessions(ctx, workspaces, leaver, false), checkSessions(ctx, workspaces, visitor, true)); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
		}
		s.add("block: error lines", float64(showErrors(l.controller.Log()[setUpLog:])))
		return nil
	})
}

// startWorkspaces creates the routings, gives each a sidecar, and waits until the controller has called them all.
func (l *lab) startWorkspaces(ctx context.Context) ([]runningWorkspace, error) {
	if err := l.startController(ctx); err != nil {
		return nil, err
	}
	if err := parallel(ctx, *small, func(i int) error {
		_, err := l.create(ctx, nameOf(i), namespaceOf(i))
		return err
	}); err != nil {
		return nil, err
	}
	if _, err := l.waits(ctx); err != nil {
		return nil, err
	}
	workspaces := make([]runningWorkspace, *small)
	if err := parallel(ctx, *small, func(i int) (err error) {
		workspaces[i], err = l.startSidecarOf(ctx, l.routings.Get(client.ObjectKey{Namespace: namespaceOf(i), Name: nameOf(i)}).Value)
		return err
	}); err != nil {
		return nil, err
	}
	if err := l.drain(ctx); err != nil {
		return nil, err
	}
	return workspaces, await(ctx, "every policy is confirmed", func() bool {
		time.Sleep(time.Second)
		for _, e := range l.routings.List() {
			if !meta.IsStatusConditionTrue(e.Value.Status.Conditions, v1alpha1.ConditionPolicyApplied) {
				return false
			}
		}
		return true
	})
}

// objectsOf returns the data of a routing's one Secret, and its one Service.
func (l *lab) objectsOf(ctx context.Context, routing *v1alpha1.WorkspaceRouting) (map[string][]byte, *corev1.Service, error) {
	var secrets corev1.SecretList
	var services corev1.ServiceList
	own := []client.ListOption{client.InNamespace(routing.Namespace), client.MatchingLabels{v1alpha1.LabelWorkspaceID: routing.Name}}
	if err := errors.Join(l.List(ctx, &secrets, own...), l.List(ctx, &services, own...)); err != nil {
		return nil, nil, err
	} else if len(secrets.Items) != 1 || len(services.Items) != 1 {
		return nil, nil, fmt.Errorf("%s has %d Secrets and %d Services", routing.Name, len(secrets.Items), len(services.Items))
	}
	return secrets.Items[0].Data, &services.Items[0], nil
}

// startSidecarOf plays the kubelet once, so only the controller's calls can bring the sidecar a newer policy.
func (l *lab) startSidecarOf(ctx context.Context, routing *v1alpha1.WorkspaceRouting) (w runningWorkspace, _ error) {
	files, service, objectsErr := l.objectsOf(ctx, routing)
	address, port, err := localcluster.FreeAddress(ctx)
	if err := errors.Join(objectsErr, err); err != nil {
		return w, err
	}
	mount := filepath.Join(l.Dir, routing.Name)
	if err := writeFiles(mount, files); err != nil {
		return w, err
	}
	handler, err := authproxy.New(ctx, mount, slog.New(slog.DiscardHandler))
	if err != nil {
		return w, err
	}
	go func() { _ = web.Serve(ctx, address, handler) }()
	w = runningWorkspace{address: address, key: files[access.SessionKeyFile]}
	for _, e := range routing.Status.ExposedEndpoints["tools"] {
		if e.Name == "editor" {
			w.origin = e.URL
		}
	}
	if err := await(ctx, "the sidecar listens", func() bool { return w.statusFor(ctx, leaver) != 0 }); err != nil {
		return w, err
	}
	return w, l.Back(ctx, service, func(corev1.ServicePort) int { return port })
}

// statusFor sends a request with the session of a member of the group, and returns the status, or 0 after an error.
func (w runningWorkspace) statusFor(ctx context.Context, user string) int {
	login := access.Login{Identity: access.Identity{User: user, Groups: []string{staffGroup}}, Browser: user, AuthTime: time.Now().Unix()}
	session, signErr := access.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: w.key}, access.SessionType, w.origin, time.Now().Add(time.Hour), login)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.address, nil)
	if err != nil || signErr != nil {
		return 0
	}
	request.Host, request.Close = strings.TrimPrefix(w.origin, "https://"), true
	request.AddCookie(&http.Cookie{Name: access.SessionCookie, Value: session})
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// checkSessions asks the sidecars themselves, so that the benchmark does not rely on what the controller reports.
func checkSessions(ctx context.Context, workspaces []runningWorkspace, user string, admitted bool) error {
	return parallel(ctx, len(workspaces), func(i int) error {
		status := workspaces[i].statusFor(ctx, user)
		if isRefusal := status == http.StatusUnauthorized || status == http.StatusForbidden; admitted && status != http.StatusOK || !admitted && !isRefusal {
			return fmt.Errorf("%s answers %s with status %d", workspaces[i].origin, user, status)
		}
		return nil
	})
}

// timeCommand runs block or unblock as an admin would, from the program's start to its exit.
func (l *lab) timeCommand(ctx context.Context, s samples, command string) error {
	before, err := l.read(ctx)
	cpuBefore, _, usageErr := usage(l.controller.PID())
	if err := errors.Join(err, usageErr); err != nil {
		return err
	}
	start := time.Now()
	output, err := exec.CommandContext(ctx, *controllerPath, command, leaver, "--kubeconfig="+l.Kubeconfig, "--timeout=10m").CombinedOutput()
	elapsed := time.Since(start)
	if err != nil || !strings.Contains(string(output), fmt.Sprintf("confirmed: %d of %[1]d.", *small)) {
		return errors.Join(fmt.Errorf("not every workspace has confirmed:\n%s", output), err)
	}
	if err := l.drain(ctx); err != nil {
		return err
	}
	after, err := l.read(ctx)
	cpu, peak, usageErr := usage(l.controller.PID())
	s.add("block: seconds until all have confirmed, "+command, elapsed.Seconds())
	s.add("block: writes for each workspace, "+command, (after.writes-before.writes)/float64(*small))
	s.add("block: controller CPU, ms for each workspace, "+command, 1000*(cpu-cpuBefore)/float64(*small))
	s.add("block: API server CPU, ms for each workspace, "+command, 1000*(after.cpuSeconds-before.cpuSeconds)/float64(*small))
	s.add("block: controller's peak MiB after "+command, peak)
	return errors.Join(err, usageErr)
}

// writeFiles makes a directory with a Secret's data.
func writeFiles(directory string, files map[string][]byte) error {
	err := os.MkdirAll(directory, 0o700)
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, name), data, 0o600))
	}
	return err
}
