package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const appTitle = "The app"

// podStartTimes vary, because a waiting page may poll less often as time passes.
var podStartTimes = []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, 40 * time.Second}

const catchAll = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: catch-all
  namespace: default
  annotations: {traefik.ingress.kubernetes.io/router.priority: "1", traefik.ingress.kubernetes.io/router.tls: "true"}
spec:
  rules:
    - host: "*.%s"
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: %d}}}}]}
`

// sleeper is a workspace for which the benchmark plays the kubelet.
type sleeper struct {
	*site
	routing *v1alpha1.WorkspaceRouting
	// pod is the sidecar's process. The app always listens, but only the sidecar leads to it.
	pod *localcluster.Process
}

// wake lets a workspace fall asleep again and again, and has Chromium open its bookmark and its own URL in turn.
func wake(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{Sleep: true}, func(ctx context.Context, l *lab) error {
		return l.asSite(ctx, func(at *site) error {
			w := &sleeper{site: at}
			defer func() {
				if w.pod != nil {
					w.pod.Kill()
				}
			}()
			url, err := w.create(ctx)
			if err != nil {
				return err
			}
			browser, err := at.startChromium(ctx, url)
			if err != nil {
				return err
			}
			defer browser.close()
			var starts, arrivals, totals []float64
			for _, podStart := range podStartTimes {
				for _, entry := range []string{at.loginURL + access.OpenPath + "default/" + w.routing.Name + "/editor", url} {
					// The random part keeps the pod from falling into step with the page's polling.
					start, arrival, err := w.wakeOnce(ctx, browser, entry, podStart+rand.N(2*time.Second))
					if err != nil {
						return fmt.Errorf("%s: %w", entry, err)
					}
					starts, arrivals, totals = append(starts, start), append(arrivals, arrival), append(totals, start+arrival)
				}
			}
			for name, values := range map[string][]float64{
				"from the click until the workload is started": starts, "from a ready pod until the browser is in the app": arrivals, "for both": totals,
			} {
				s.add("wake: ms "+name+", median", median(values))
				s.add("wake: ms "+name+", at most", slices.Max(values))
			}
			return nil
		})
	})
}

// create starts the workspace and the catch-all, and returns the workspace's URL.
func (w *sleeper) create(ctx context.Context) (url string, _ error) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprintf(w, "<!doctype html><html><head><title>%s</title></head><body><script>window.parsedAt = Date.now()</script></body></html>", appTitle)
	}))
	context.AfterFunc(ctx, app.Close)
	login := w.routings.Get(client.ObjectKey{Namespace: "default", Name: "login"}).Value.Status.ExposedEndpoints["tools"][0].Service
	if _, err := w.Kubectl(ctx, fmt.Sprintf(catchAll, localcluster.Suffix, login.Name, login.Port), "apply", "-f", "-"); err != nil {
		return "", err
	}
	w.routing = newRouting("sleeper", "default")
	w.routing.Spec.RoutingClass, w.routing.Spec.Access.Owner, w.routing.Spec.SleepAfter = "oidc", owner, "10s"
	w.routing.Spec.Endpoints["tools"] = v1alpha1.EndpointList{{Name: "editor", TargetPort: int32(app.Listener.Addr().(*net.TCPAddr).Port), Secure: true}}
	if err := errors.Join(w.Create(ctx, workloadOf(w.routing.Name, w.routing.Namespace)), w.Create(ctx, w.routing)); err != nil {
		return "", err
	}
	if _, err := w.startPod(ctx); err != nil {
		return "", err
	}
	url = w.routing.Status.ExposedEndpoints["tools"][0].URL
	return url, w.awaitHealth(ctx, w.pod, url)
}

// startPod runs a new sidecar, and returns the time just before it publishes the pod as ready.
func (w *sleeper) startPod(ctx context.Context) (ready time.Time, _ error) {
	if err := await(ctx, "the routing is Ready", func() bool {
		return w.Get(ctx, client.ObjectKeyFromObject(w.routing), w.routing) == nil && w.routing.Status.Phase == v1alpha1.PhaseReady
	}); err != nil {
		return ready, err
	}
	files, service, err := w.objectsOf(ctx, w.routing)
	address, port, addressErr := localcluster.FreeAddress(ctx)
	mount := filepath.Join(w.Dir, w.routing.Name)
	if err := errors.Join(err, addressErr, writeFiles(mount, files)); err != nil {
		return ready, err
	}
	if w.pod, err = localcluster.Run(mount+".log", nil, *proxyPath, "-directory="+mount, "-listen="+address); err != nil {
		return ready, err
	}
	if err := w.awaitHealth(ctx, w.pod, "http://"+address); err != nil {
		return ready, err
	}
	return time.Now(), w.Back(ctx, service, func(corev1.ServicePort) int { return port })
}

// awaitReplicas polls, so it sees a change up to 20 ms late.
func (w *sleeper) awaitReplicas(ctx context.Context, want int32) error {
	return await(ctx, fmt.Sprint("the Deployment has ", want, " replicas"), func() bool {
		var workload appsv1.Deployment
		return w.Get(ctx, client.ObjectKeyFromObject(w.routing), &workload) == nil && *workload.Spec.Replicas == want
	})
}

// fallAsleep waits for the controller's stop, and then removes the pod.
func (w *sleeper) fallAsleep(ctx context.Context) error {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: w.routing.Namespace, Name: w.routing.Status.ExposedEndpoints["tools"][0].Service.Name}}
	if err := w.awaitReplicas(ctx, 0); err != nil {
		return err
	}
	w.pod.Kill()
	if err := w.Delete(ctx, slice); err != nil {
		return err
	}
	// People return long after the routes have gone.
	time.Sleep(2 * time.Second)
	return nil
}

// wakeOnce returns our two parts of a wake, in milliseconds.
func (w *sleeper) wakeOnce(ctx context.Context, browser *chromium, url string, podStart time.Duration) (start, arrival float64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := w.fallAsleep(ctx); err != nil {
		return 0, 0, err
	}
	if _, err := fmt.Fprintln(browser.urls, url); err != nil {
		return 0, 0, err
	}
	if err := w.awaitReplicas(ctx, 1); err != nil {
		return 0, 0, err
	}
	started := time.Now()
	time.Sleep(podStart)
	ready, err := w.startPod(ctx)
	if err != nil {
		return 0, 0, err
	}
	clicked, arrived, err := browser.result()
	return float64(started.Sub(clicked).Milliseconds()), float64(arrived.Sub(ready).Milliseconds()), err
}

// chromium is the process of wake.js.
type chromium struct {
	process *exec.Cmd
	urls    io.WriteCloser
	times   io.Reader
}

// startChromium returns once the browser has logged in at a URL as the owner.
func (at *site) startChromium(ctx context.Context, url string) (*chromium, error) {
	at.provider.QueueUser(&mockoidc.MockUser{Subject: owner, Email: owner, EmailVerified: true})
	c := &chromium{process: exec.CommandContext(ctx, "node", "hack/bench/wake.js", string(at.router.Certificate), url, appTitle)}
	var inErr, outErr error
	c.process.Stderr = os.Stderr
	c.urls, inErr = c.process.StdinPipe()
	c.times, outErr = c.process.StdoutPipe()
	if err := errors.Join(inErr, outErr, c.process.Start()); err != nil {
		return nil, err
	}
	_, _, err := c.result()
	return c, err
}

func (c *chromium) result() (clicked, arrived time.Time, _ error) {
	var from, to int64
	if _, err := fmt.Fscanln(c.times, &from, &to); err != nil {
		return clicked, arrived, fmt.Errorf("the browser has not arrived in the app: %w", err)
	}
	return time.UnixMilli(from), time.UnixMilli(to), nil
}

func (c *chromium) close() {
	_ = c.urls.Close()
	_ = c.process.Wait()
}
