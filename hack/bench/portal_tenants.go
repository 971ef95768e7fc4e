package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

const (
	hostileNamespace = "hostile"
	// targeted is the group that the hostile tenant's largest routings name.
	targeted = "targeted"
)

// timeBesideHostileTenant measures pages before and after one tenant has made routings that are as costly as the CRD allows.
func (at *site) timeBesideHostileTenant(ctx context.Context, s samples) error {
	manyGroups := make([]string, 100)
	for i := range manyGroups {
		manyGroups[i] = fmt.Sprint("department-", i)
	}
	ownPages := func(when string) error {
		own := page{name: "own page " + when, user: personOf(0), path: "/", groups: manyGroups[:5], workspaces: routingsEach + 1, loads: *hostileLoads}
		inMany := own
		inMany.name, inMany.groups = "own page in 100 groups "+when, manyGroups
		return errors.Join(at.timePage(ctx, s, own), at.timePage(ctx, s, inMany), at.addPeak(s, "portal: peak MiB "+when))
	}
	if err := errors.Join(ownPages("alone"), at.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hostileNamespace}})); err != nil {
		return err
	}
	if err := errors.Join(at.addHostile(ctx, "groups", 500, nameManyGroups), ownPages("beside 640,000 groups")); err != nil {
		return err
	}
	if err := at.addHostile(ctx, "endpoints", 20, listManyEndpoints); err != nil {
		return err
	}
	return errors.Join(
		at.timePage(ctx, s, page{name: "page of 51,200 endpoints", user: "helper@example.com", path: "/", groups: []string{targeted}, loads: *hostileLoads}),
		at.addPeak(s, "portal: peak MiB beside 51,200 endpoints too"))
}

func (at *site) addPeak(s samples, name string) error {
	_, peak, err := usage(at.login.PID())
	s.add(name, peak)
	return err
}

// addHostile creates routings of a class that the controller leaves alone, and waits until the login service has the last one.
func (at *site) addHostile(ctx context.Context, prefix string, count int, shape func(int, *v1alpha1.WorkspaceRoutingSpec)) error {
	const tenant = "hostile@example.com"
	create := func(i int) error {
		routing := newRouting(fmt.Sprint(prefix, "-", i), hostileNamespace)
		routing.Spec.RoutingClass, routing.Spec.Access.Owner = "played", tenant
		shape(i, &routing.Spec)
		return at.client.Create(ctx, routing)
	}
	browser, err := at.browserOf(ctx, at.loginURL, tenant)
	for i := 0; i < count && err == nil; i++ {
		err = create(i)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	return await(ctx, "the login service has the tenant's routings", func() bool {
		_, err := fetch(ctx, browser, http.MethodGet, fmt.Sprint(at.loginURL, "/workspaces/", hostileNamespace, "/", prefix, "-", count-1), "text/html")
		return err == nil
	})
}

func nameManyGroups(i int, spec *v1alpha1.WorkspaceRoutingSpec) {
	groups := func(list int) (names []string) {
		for j := range 256 {
			names = append(names, fmt.Sprintf("g%03d-%04d", i, 256*list+j))
		}
		return names
	}
	spec.Access.Groups, spec.Endpoints["tools"] = groups(4), nil
	for j := range 4 {
		endpoint := v1alpha1.Endpoint{Name: fmt.Sprint("e", j), TargetPort: int32(1000 + j), Secure: true, Access: v1alpha1.People{Groups: groups(j)}}
		spec.Endpoints["tools"] = append(spec.Endpoints["tools"], endpoint)
	}
}

func listManyEndpoints(_ int, spec *v1alpha1.WorkspaceRoutingSpec) {
	spec.Access.Groups, spec.Endpoints = []string{targeted}, map[string]v1alpha1.EndpointList{}
	for j := range 2560 {
		component := fmt.Sprint("c", j/128)
		spec.Endpoints[component] = append(spec.Endpoints[component], v1alpha1.Endpoint{Name: fmt.Sprint("e", j), TargetPort: int32(1000 + j), Secure: true})
	}
}
