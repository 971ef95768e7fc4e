package doctor

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

func routingWithoutRights(namespace, name, url string) *v1alpha1.WorkspaceRouting {
	return &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Status: v1alpha1.WorkspaceRoutingStatus{
		MainURL: url, Conditions: []metav1.Condition{{Reason: v1alpha1.ReasonPermissionMissing, Message: status.Unbound(namespace, "system").Message()}},
	}}
}

func TestMissingRights(t *testing.T) {
	t.Parallel()
	missing := missingRights{}
	missing.add(&v1alpha1.WorkspaceRouting{})
	expectAll(t, "none", missing.diagnose())

	missing.add(routingWithoutRights("a", "new", ""))
	missing.add(routingWithoutRights("z", "shop", "https://shop.example"))
	missing.add(routingWithoutRights("z", "new", ""))
	expectAll(t, "a namespace in use comes first", missing.diagnose(),
		finding{broken, "no rights in namespace z, for routing z/shop and 1 more", "kubectl -n z create rolebinding"},
		finding{warning, "no rights in namespace a, for routing a/new", "kubectl -n a create rolebinding"})

	for i := range 20 {
		missing.add(routingWithoutRights(fmt.Sprint("n", i), "new", ""))
	}
	found := missing.diagnose()
	expectAll(t, "the ends of a long list", []finding{found[0], found[len(found)-1]}, finding{broken, "namespace z", "kubectl"}, finding{warning, "12 further", ""})
}
