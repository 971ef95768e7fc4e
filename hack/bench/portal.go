package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	// everyone is a group that every routing names.
	everyone = "support"
	// A routing in five has a share, and a person has five routings.
	routingsEach = 5
	pageLoads    = 300
	clicks       = 10
)

var hostileLoads = flag.Int("hostile-loads", 100, "loads of each page that is measured beside a hostile tenant")

// portal measures the login service among many routings and shares, opens ports on demand, and then adds a hostile tenant.
func portal(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		if err := l.fillWithLogins(ctx, *large, withPeople); err != nil {
			return err
		}
		if err := parallel(ctx, *large/routingsEach, func(i int) error { return l.playShare(ctx, i) }); err != nil {
			return err
		}
		return l.asSite(ctx, func(at *site) error {
			_, started, startErr := usage(at.login.PID())
			if err := errors.Join(startErr, at.timePages(ctx, s), at.timePorts(ctx, s)); err != nil {
				return err
			}
			_, peak, err := usage(at.login.PID())
			program, programErr := memory(at.login.PID(), "RssFile:")
			s.add("portal: peak MiB", peak)
			s.add("portal: peak MiB, at the start", started)
			s.add("portal: peak MiB, of which the program file's pages", program)
			hostileErr := at.timeBesideHostileTenant(ctx, s)
			s.add("portal: error lines", float64(showErrors(at.login.Log()+at.controller.Log())))
			return errors.Join(err, programErr, hostileErr)
		})
	})
}

func personOf(i int) string { return fmt.Sprintf("person-%d@example.com", i) }

// withPeople also names a class that the controller leaves alone, or it would make 50,000 objects for Traefik to read.
// The login service goes by the status, which is that of class oidc.
func withPeople(i int, routing *v1alpha1.WorkspaceRouting) {
	routing.Spec.RoutingClass, routing.Spec.Access.Owner = "played", personOf(i/routingsEach)
	routing.Spec.Access.Groups = []string{everyone, routing.Namespace}
}

// playShare has a person share with the one before. Every fourth share is of a port.
func (l *lab) playShare(ctx context.Context, person int) error {
	routing, i := &v1alpha1.WorkspaceRouting{}, person*routingsEach
	if err := l.Get(ctx, client.ObjectKey{Namespace: namespaceOf(i), Name: nameOf(i)}, routing); err != nil {
		return err
	}
	end := &metav1.Time{Time: time.Now().Add(8 * time.Hour)}
	s := &v1alpha1.WorkspaceShare{
		ObjectMeta: metav1.ObjectMeta{Namespace: routing.Namespace, GenerateName: routing.Name + "-"},
		Spec:       v1alpha1.WorkspaceShareSpec{Routing: routing.Name, Endpoint: "editor", Users: []string{personOf(person - 1)}, ExpiresAt: end},
	}
	status := v1alpha1.WorkspaceShareStatus{Phase: v1alpha1.ShareReady, ObservedGeneration: 1, URL: routing.Status.MainURL, ExpiresAt: end}
	if person%4 == 1 {
		s.Spec.Endpoint, s.Spec.Port = "", 5173
		status.URL = fmt.Sprintf("https://%s-5173-%s.%s", routing.Name, share.HostHash(routing, &s.Spec), l.config["cluster.routing.suffix"])
	}
	share.Bind(s, routing)
	if err := l.client.Create(ctx, s); err != nil {
		return err
	}
	return kube.UpdateStatus(ctx, l.client, s, status)
}

// page is one person's page, which is loaded so many times. If workspaces is not 0, it has to show as many.
type page struct {
	name, user, path  string
	groups            []string
	workspaces, loads int
}

func (at *site) timePages(ctx context.Context, s samples) error {
	return errors.Join(
		at.timePage(ctx, s, page{"own page", personOf(0), "/", nil, routingsEach + 1, pageLoads}),
		at.timePage(ctx, s, page{"page of all", "helper@example.com", "/", []string{everyone}, 20, pageLoads}),
		at.timePage(ctx, s, page{"search of all", "helper@example.com", "/?q=example+workspace", []string{everyone}, 20, pageLoads}))
}

func (at *site) timePage(ctx context.Context, s samples, p page) error {
	browser, err := at.browserOf(ctx, at.loginURL, p.user, p.groups...)
	if err != nil {
		return err
	}
	// A slow page is a result, not an error.
	browser.Timeout = 10 * time.Minute
	var size atomic.Int64
	get := func(int) error {
		body, err := fetch(ctx, browser, http.MethodGet, at.loginURL+p.path, "text/html")
		size.Store(int64(len(body)))
		if shown := bytes.Count(body, []byte("<article")); err == nil && p.workspaces != 0 && shown != p.workspaces {
			return fmt.Errorf("the %s shows %d workspaces, not %d", p.name, shown, p.workspaces)
		}
		return err
	}
	before, _, beforeErr := usage(at.login.PID())
	took := make([]float64, p.loads)
	for i := range took {
		start := time.Now()
		if err := get(i); err != nil {
			return err
		}
		took[i] = 1000 * time.Since(start).Seconds()
	}
	after, _, afterErr := usage(at.login.PID())
	slices.Sort(took)
	s.add("portal: "+p.name+", ms at the median", median(took))
	s.add("portal: "+p.name+", ms at the 99th percentile", took[p.loads*99/100])
	s.add("portal: "+p.name+", ms of CPU", 1000*(after-before)/float64(p.loads))
	s.add("portal: "+p.name+", kB", float64(size.Load())/1000)
	// The peak of memory is to include many at once.
	return errors.Join(beforeErr, afterErr, parallel(ctx, p.loads, get))
}

func (at *site) timePorts(ctx context.Context, s samples) error {
	browser, err := at.browserOf(ctx, at.loginURL, owner)
	if err != nil {
		return err
	}
	took := make([]float64, clicks)
	for i := range took {
		app, err := startApp(ctx)
		if err != nil {
			return err
		}
		// Traefik holds back a change that follows close on another.
		time.Sleep(time.Second)
		start := time.Now()
		if err := at.openPort(ctx, browser, app.address.Port); err != nil {
			return fmt.Errorf("open port %d: %w", app.address.Port, err)
		}
		took[i] = time.Since(start).Seconds()
	}
	s.add("portal: port on demand, seconds at the median", median(took))
	s.add("portal: port on demand, seconds at most", slices.Max(took))
	return nil
}

// openPort confirms, and then does what the script of the page that waits does, at the same pace.
func (at *site) openPort(ctx context.Context, browser *http.Client, port int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	place := fmt.Sprintf("%s/%s/%d", at.shop.Namespace, at.shop.Name, port)
	if _, err := fetch(ctx, browser, http.MethodPost, at.loginURL+access.OpenPath+place, "text/html"); err != nil {
		return err
	}
	var progress web.Progress
	for pause := 100 * time.Millisecond; ; pause = min(pause*11/10, 2*time.Second) {
		body, err := fetch(ctx, browser, http.MethodGet, at.loginURL+waitPath+place, "application/json")
		if err := errors.Join(err, json.Unmarshal(body, &progress)); err != nil {
			return err
		}
		if progress.Next != "" {
			if _, err := fetch(ctx, browser, http.MethodGet, progress.Probe, "*/*"); err == nil {
				break
			}
		}
		time.Sleep(pause)
	}
	body, err := fetch(ctx, browser, http.MethodGet, progress.Next, "text/html")
	if err == nil && !bytes.Equal(body, answerBody) {
		return fmt.Errorf("%w: %.80q", errNotTheApp, body)
	}
	return err
}
