package devworkspace

import (
	"slices"
	"strings"
	"testing"
)

func TestWhichAnnotationsCount(t *testing.T) {
	const ofDefault, ofOIDC = byDefault + annotationInfix + "users", oidc + annotationInfix + "users"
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
		{"others' annotations", oidc, "oidc", map[string]string{"che" + annotationInfix + "users": "eve", "workspace-routing-x/users": "eve"}, "", nil},
	} {
		if got := readSettings(tc.annotations, tc.class, tc.routingClass); got.values["users"] != tc.users || !slices.Equal(got.ignored, tc.ignored) {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}

func TestWithIgnored(t *testing.T) {
	const note = "these annotations are for another class and no longer count: "
	for _, tc := range []struct {
		message string
		ignored []string
		want    string
	}{
		{"waiting", nil, "waiting"},
		{"", []string{"a", "b"}, note + "a, b"},
		{"waiting", []string{"a"}, "waiting; " + note + "a"},
		{"", []string{strings.Repeat("a", 1000)}, note + strings.Repeat("a", maxMessage-len(note)-3) + "..."},
	} {
		if got := withIgnored(tc.message, tc.ignored); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
