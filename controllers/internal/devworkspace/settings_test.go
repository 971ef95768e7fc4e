package devworkspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

func TestWhichAnnotationsCount(t *testing.T) {
	const ofDefault, ofOIDC = byDefault + dwr.SettingInfix + "users", oidc + dwr.SettingInfix + "users"
	for _, tc := range []struct {
		name, class, routingClass string
		annotations               map[string]string
		users                     string
		ignored                   []string
	}{
		{"the workspace's class", oidc, "oidc", map[string]string{ofOIDC: "bo"}, "bo", nil},
		{"a class that it never had", oidc, "oidc", map[string]string{ofDefault: "eve"}, "", []string{ofDefault}},
		{"the same, with the default class", byDefault, "", map[string]string{ofOIDC: "eve"}, "", []string{ofOIDC}},
		{"a class that ends in a hyphen", byDefault + "-", "", map[string]string{ofDefault: "eve"}, "", []string{ofDefault}},
		{"the class that the routing was made with", byDefault, "oidc", map[string]string{ofOIDC: "bo"}, "bo", nil},
		{"the same, from the default class", oidc, "", map[string]string{ofDefault: "bo"}, "bo", nil},
		{"the current class wins", byDefault, "oidc", map[string]string{ofOIDC: "bo", ofDefault: "cy"}, "cy", []string{ofOIDC}},
		{"it wins with an empty value", byDefault, "oidc", map[string]string{ofOIDC: "bo", ofDefault: ""}, "", []string{ofOIDC}},
		{"others' annotations", oidc, "oidc", map[string]string{"che" + dwr.SettingInfix + "users": "eve", "workspace-routing-x/users": "eve"}, "", nil},
	} {
		routing := &v1alpha1.WorkspaceRouting{Spec: v1alpha1.WorkspaceRoutingSpec{RoutingClass: tc.routingClass}}
		if got := readSettings(tc.annotations, tc.class, earlierClasses(routing, tc.class)); got.values["users"] != tc.users || !slices.Equal(got.ignored, tc.ignored) {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}

func TestAnnotationsCountAfterAMoveToOIDC(t *testing.T) {
	const oauth = byDefault + "-openshift-oauth"
	for _, tc := range []struct {
		name, madeWith, latest, movesTo, now string
		// Each of these classes has an annotation, whose value is the class.
		annotated []string
		counts    string
	}{
		{"the old class", "openshift-oauth", "", oidc, oidc, []string{oauth}, oauth},
		{"the new class wins", "openshift-oauth", "", oidc, oidc, []string{oauth, oidc}, oidc},
		{"the old default class", "", "", oidc, oidc, []string{byDefault, oauth}, byDefault},
		{"the latest name of the old class wins", "", oauth, oidc, oidc, []string{byDefault, oauth}, oauth},
		{"a class that it never had", "openshift-oauth", "", oidc, oidc, []string{byDefault}, ""},
		{"the same, after a move by the default class", "openshift-oauth", "", byDefault, byDefault, []string{oidc}, ""},
		{"the class that it moved to, after a renaming", "openshift-oauth", "", oidc, byDefault, []string{oauth, oidc}, oidc},
	} {
		routing, annotations := &v1alpha1.WorkspaceRouting{Spec: v1alpha1.WorkspaceRoutingSpec{RoutingClass: tc.madeWith}}, map[string]string{}
		setAnnotation(routing, annotationClass, tc.latest)
		setAnnotation(routing, annotationEarlierClasses, strings.Join(classesAfterMove(routing, tc.movesTo), ","))
		routing.Spec.RoutingClass = "oidc"
		for _, class := range tc.annotated {
			annotations[class+dwr.SettingInfix+"users"] = class
		}
		if got := readSettings(annotations, tc.now, earlierClasses(routing, tc.now)); got.values["users"] != tc.counts {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}

func TestIdleTimeAndNotes(t *testing.T) {
	const ignored = "these annotations are for another class and no longer count: "
	const invalid = `the annotation sleep-after counts as never: "5s" is not a duration of at least 10s, such as 30m, 8h or 2d, or never`
	after := func(value string) map[string]string { return map[string]string{dwr.SettingSleepAfter: value} }
	for _, tc := range []struct {
		settings         settings
		sleepAfter, note string
	}{
		{settings{}, "", ""},
		{settings{values: after("30m")}, "30m", ""},
		{settings{values: after("Never")}, "Never", ""},
		{settings{values: after("5s")}, "never", invalid},
		{settings{values: after("")}, "never", strings.Replace(invalid, "5s", "", 1)},
		{settings{ignored: []string{"a", "b"}}, "", ignored + "a, b"},
		{settings{values: after("5s"), ignored: []string{"a"}}, "never", invalid + "; " + ignored + "a"},
		{settings{ignored: []string{strings.Repeat("a", 1000)}}, "", ignored + strings.Repeat("a", maxMessage-len(ignored)-3) + "..."},
	} {
		if spec := tc.settings.apply(v1alpha1.WorkspaceRoutingSpec{SleepAfter: "1h"}, ""); spec.SleepAfter != tc.sleepAfter || tc.settings.note() != tc.note {
			t.Errorf("%+v: got %q and the note %q", tc.settings, spec.SleepAfter, tc.settings.note())
		}
	}
}
