package children

import (
	"hash/maphash"
	"maps"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sharer lets cached objects share their equal parts, which are nearly half of the cache: a
// routing's children have the same labels and owner, and most routes the same annotations.
// It remembers only the last value in each slot, so it needs no cleaning.
type sharer struct {
	mu     sync.Mutex
	seed   maphash.Seed
	maps   [2048]map[string]string
	owners [1024][]metav1.OwnerReference
}

func (s *sharer) child(child client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	child.SetLabels(s.shareMap(child.GetLabels()))
	child.SetAnnotations(s.shareMap(child.GetAnnotations()))
	if service, ok := child.(*corev1.Service); ok {
		service.Spec.Selector = s.shareMap(service.Spec.Selector)
	}
	if owners := child.GetOwnerReferences(); len(owners) > 0 {
		slot := &s.owners[maphash.Comparable(s.seed, owners[0].UID)%uint64(len(s.owners))]
		if !reflect.DeepEqual(*slot, owners) {
			*slot = owners
		}
		child.SetOwnerReferences(*slot)
	}
}

func (s *sharer) shareMap(m map[string]string) map[string]string {
	if len(m) == 0 {
		return m
	}
	var hash uint64
	for key, value := range m {
		hash += maphash.Comparable(s.seed, [2]string{key, value})
	}
	slot := &s.maps[hash%uint64(len(s.maps))]
	if !maps.Equal(*slot, m) {
		*slot = m
	}
	return *slot
}
