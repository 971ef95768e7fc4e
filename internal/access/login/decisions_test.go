package login

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

var (
	asked = request{Origin: "https://shop-ide.example.com", Challenge: access.Digest("secret")}
	shop  = []workspace{workspaceOf(&v1alpha1.WorkspaceRouting{Spec: v1alpha1.WorkspaceRoutingSpec{
		Access:    v1alpha1.Access{People: v1alpha1.People{Groups: []string{"team"}}},
		Endpoints: map[string]v1alpha1.EndpointList{"tools": {{Name: "preview", Access: v1alpha1.People{Groups: []string{"reviewers"}}}}},
	}})}
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.AllowUnexported(state{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCheckRequest(t *testing.T) {
	for _, tc := range []struct {
		name, challenge string
		routings        []workspace
		want            error
	}{
		{"right", asked.Challenge, shop, nil},
		{"no challenge", "", shop, pageNoChallenge},
		{"long challenge", asked.Challenge + "x", shop, pageNoChallenge},
		{"no workspace", asked.Challenge, nil, pageNoWorkspace},
	} {
		if err := checkRequest(request{asked.Origin, tc.challenge}, tc.routings); !errors.Is(err, tc.want) {
			t.Errorf("%s: got %v, want %v", tc.name, err, tc.want)
		}
	}
}

func TestAGrantHasOnlyTheGroupsThatTheRoutingNames(t *testing.T) {
	who := access.Identity{Email: "ana@example.com", Groups: []string{"board", "reviewers", "Team", "team"}}
	equal(t, "with no routing", grantFor(who, asked, nil).Groups, nil)
	equal(t, "grant", grantFor(who, asked, shop), access.Grant{Identity: access.Identity{Email: who.Email, Groups: []string{"reviewers", "team"}}, Challenge: asked.Challenge})
}

func TestOriginsOf(t *testing.T) {
	host := func(namespace, endpoint string) string {
		return "shop-" + naming.HostHash(namespace, "shop", endpoint) + ".example.com"
	}
	for origin, want := range map[string]bool{
		"https://" + host("team", "ide"):           true,
		"https://" + host("team", "ide") + ":8443": true,
		"http://" + host("team", "ide"):            false,
		"https://" + host("other", "ide"):          false,
		"https://" + host("team", "preview"):       false,
		"https://other.example":                    false,
	} {
		routing := &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop"}}
		routing.Status.ExposedEndpoints = map[string][]v1alpha1.ExposedEndpoint{"tools": {{Name: "ide", Routes: []v1alpha1.RouteStatus{{Origin: origin}}}}}
		equal(t, origin, len(originsOf(routing)) == 1, want)
	}
}
