package doctor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

func TestOfDevWorkspace(t *testing.T) {
	made := func(name, workspace string, at int64) v1alpha1.WorkspaceRouting {
		return v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.Unix(at, 0), Annotations: map[string]string{dwr.AnnotationName: workspace},
		}}
	}
	routings := []v1alpha1.WorkspaceRouting{made("a", "shop", 1), made("b", "shop", 3), made("c", "shop", 2), made("d", "blog", 4), {}}
	for name, want := range map[string]string{"shop": "b", "blog": "d", "other": "none"} {
		got := "none"
		if found := ofDevWorkspace(routings, name); found != nil {
			got = found.Name
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
