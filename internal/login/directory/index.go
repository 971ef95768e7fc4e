package directory

import (
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

// maxSameTag limits the names of one object that are indexed under one tag. Only names that were chosen to collide exceed it,
// and they would otherwise slow down the searches of everyone in a group with that tag.
const maxSameTag = 4

// peopleIndex finds the entries of a store that name a user or one of their groups. The store's own index does not suit this,
// because each update there scans all entries with the same key, and every routing in a cluster may name the same group.
type peopleIndex[V any] struct {
	peopleOf func(*kube.Entry[V]) access.People

	mu      sync.RWMutex
	buckets map[bucketKey]*bucket[V]
	current map[client.ObjectKey]*indexed[V]
}

type bucketKey struct {
	tag     access.Tag
	isGroup bool
}

func userKey(name string) bucketKey { return bucketKey{tag: access.TagOf(access.LowerASCII(name))} }

// indexed is one version of an object. Its entry is nil once the object has changed, which makes all its mentions stale.
type indexed[V any] struct{ entry *kube.Entry[V] }

// mention records that an object names a user or a group. The name is a pointer, because there may be millions of mentions.
type mention[V any] struct {
	by   *indexed[V]
	name *string
}

type bucket[V any] struct {
	mentions []mention[V]
	stale    int
}

func newPeopleIndex[V any](peopleOf func(*kube.Entry[V]) access.People) *peopleIndex[V] {
	return &peopleIndex[V]{peopleOf: peopleOf, buckets: map[bucketKey]*bucket[V]{}, current: map[client.ObjectKey]*indexed[V]{}}
}

func (x *peopleIndex[V]) eachName(e *kube.Entry[V], do func(bucketKey, *string)) {
	people := x.peopleOf(e)
	for i, user := range people.Users {
		do(userKey(user), &people.Users[i])
	}
	for i, group := range people.Groups {
		do(bucketKey{access.TagOf(group), true}, &people.Groups[i])
	}
}

// update is a listener for Store.OnChange.
func (x *peopleIndex[V]) update(old, current *kube.Entry[V]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if old != nil {
		x.current[old.Key].entry = nil
		delete(x.current, old.Key)
		x.eachName(old, func(key bucketKey, _ *string) { x.countStale(key) })
	}
	if current != nil {
		version := &indexed[V]{current}
		x.current[current.Key] = version
		x.eachName(current, func(key bucketKey, name *string) { x.add(key, mention[V]{version, name}) })
	}
}

func (x *peopleIndex[V]) add(key bucketKey, m mention[V]) {
	b := x.buckets[key]
	if b == nil {
		b = &bucket[V]{}
		x.buckets[key] = b
	}
	// The mentions by one object are at the end of the bucket while it is being added.
	for i, earlier := range slices.Backward(b.mentions) {
		if earlier.by != m.by {
			break
		} else if *earlier.name == *m.name || len(b.mentions)-i == maxSameTag {
			return
		}
	}
	b.mentions = append(b.mentions, m)
}

// countStale sweeps a bucket only once half of it is stale, so that on average an update does not pay for the bucket's size.
func (x *peopleIndex[V]) countStale(key bucketKey) {
	b := x.buckets[key]
	if b == nil {
		return
	}
	if b.stale++; 2*b.stale < len(b.mentions) {
		return
	}
	b.mentions, b.stale = slices.DeleteFunc(b.mentions, func(m mention[V]) bool { return m.by.entry == nil }), 0
	if len(b.mentions) == 0 {
		delete(x.buckets, key)
	}
}

// visit calls found for each entry in a bucket with a name that matches.
func (x *peopleIndex[V]) visit(key bucketKey, matches func(name string) bool, found func(*kube.Entry[V])) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	b := x.buckets[key]
	if b == nil {
		return
	}
	// A large bucket mostly repeats one name, which is then checked once.
	var matched *string
	for _, m := range b.mentions {
		if m.by.entry != nil && (matched != nil && *matched == *m.name || matches(*m.name)) {
			matched = m.name
			found(m.by.entry)
		}
	}
}

// naming calls found for each entry that names the user or one of their groups, and possibly more than once.
func (x *peopleIndex[V]) naming(who access.Identity, found func(*kube.Entry[V])) {
	x.visit(userKey(who.User), who.Is, found)
	for _, tag := range who.GroupTags() {
		x.visit(bucketKey{tag, true}, who.IsIn, found)
	}
}

// namingGroup calls found for each entry that names a group.
func (x *peopleIndex[V]) namingGroup(group string, found func(*kube.Entry[V])) {
	x.visit(bucketKey{access.TagOf(group), true}, func(name string) bool { return name == group }, found)
}
