package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestWhenACacheReflectsAWrite(t *testing.T) {
	at := func(uid types.UID, version string) client.Object {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: version}}
	}
	caches := []*Meta{nil, {UID: "a", ResourceVersion: "9"}, {UID: "a", ResourceVersion: "10"}, {UID: "a", ResourceVersion: "11"}, {UID: "b", ResourceVersion: "12"}}
	for name, tc := range map[string]struct {
		write Write
		want  []bool
	}{
		"wrote":    {Wrote(at("a", "10")), []bool{false, false, true, true, true}},
		"replaced": {WroteOver(at("a", "10")), []bool{true, false, false, true, true}},
		"deleted":  {Deleted(at("a", "10")), []bool{true, false, false, false, true}},
	} {
		for i, cached := range caches {
			if got := tc.write.isReflectedBy(cached); got != tc.want[i] {
				t.Errorf("%s, cache %d: got %t", name, i, got)
			}
		}
	}
}
