package access

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash/fnv"
	"math"
	"slices"
	"sort"
)

const (
	saltSize = 16
	// A short digest is safe because the salt is chosen after the group names, so nobody can search for a collision.
	digestSize = 8

	// taggedMarker takes the place of the first half of the salt in a tagged set.
	taggedMarker     = "tagged-1"
	taggedHeaderSize = saltSize + digestSize
	tagSize          = 2
	// TaggedSlotSize is the size of a tag and a salted digest. Anyone can find a name with a given tag, but its digest then
	// matches in only one of 2^40 logins.
	TaggedSlotSize = tagSize + 5
)

// Tag is a short unsalted hash of a name. An index of tags narrows a search to few names, but a match proves nothing.
type Tag uint16

// TagOf returns the tag of a name.
func TagOf(name string) Tag {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name)) // A hash never fails.
	return Tag(hash.Sum32() ^ hash.Sum32()>>16)
}

// GroupSet encodes groups so that cookies do not grow with the length of their names. It has two layouts:
//
//   - A plain set is a salt, followed by one slot for each group's digest. Sidecars get only this layout.
//   - A tagged set is for the login service's own sessions. It starts as a plain set with one slot, and continues with a sorted
//     slot for each group that has the group's Tag and a shorter digest.
type GroupSet []byte

// NewGroupSet returns a plain set of as many of the groups as there are slots, and ignores the rest.
func NewGroupSet(groups []string, slots int) GroupSet {
	set := make(GroupSet, saltSize+slots*digestSize)
	rand.Read(set[:saltSize])
	for i, group := range groups[:min(slots, len(groups))] {
		digest := set.digest(group)
		copy(set[saltSize+i*digestSize:], digest[:digestSize])
	}
	return set
}

// NewTaggedGroupSet returns a tagged set of all the groups, padded with empty slots to at least minSlots.
func NewTaggedGroupSet(groups []string, minSlots int) GroupSet {
	set := NewGroupSet(nil, 1)
	copy(set, taggedMarker)
	if len(groups) > 0 {
		// During a rolling upgrade, a replica of the second release may finish a login that a newer one has begun. It reads
		// only this slot, so the group that admits the user should come first.
		legacyDigest := set.digest(groups[0])
		copy(set[saltSize:], legacyDigest[:digestSize])
	}
	slots := slices.Repeat([][]byte{make([]byte, TaggedSlotSize)}, max(minSlots, len(groups)))
	for i, group := range groups {
		digest := set.digest(group)
		slots[i] = append(binary.BigEndian.AppendUint16(nil, uint16(TagOf(group))), digest[:TaggedSlotSize-tagSize]...)
	}
	// In descending order, the empty slots come last.
	slices.SortFunc(slots, func(a, b []byte) int { return bytes.Compare(b, a) })
	return append(set, slices.Concat(slots...)...)
}

func (s GroupSet) isTagged() bool {
	return len(s) >= taggedHeaderSize && string(s[:len(taggedMarker)]) == taggedMarker
}

// Trimmed returns the set without its empty slots.
func (s GroupSet) Trimmed() GroupSet {
	headerSize, empty := saltSize, make([]byte, digestSize)
	if s.isTagged() {
		headerSize, empty = taggedHeaderSize, empty[:TaggedSlotSize]
	}
	for len(s) > headerSize && bytes.HasSuffix(s, empty) {
		s = s[:len(s)-len(empty)]
	}
	return s
}

func (s GroupSet) digest(group string) [sha256.Size]byte {
	var buffer [128]byte
	return sha256.Sum256(append(append(buffer[:0], s[:saltSize]...), group...))
}

func (s GroupSet) has(group string) bool {
	if s.isTagged() {
		return s.hasTagged(group)
	} else if len(s) <= saltSize {
		return false
	}
	digest := s.digest(group)
	for slot := range slices.Chunk(s[saltSize:], digestSize) {
		if bytes.Equal(slot, digest[:digestSize]) {
			return true
		}
	}
	return false
}

func (s GroupSet) hasTagged(group string) bool {
	tag, count := TagOf(group), s.taggedSlots()
	for i := sort.Search(count, func(i int) bool { return s.tagAt(i) <= tag }); i < count && s.tagAt(i) == tag; i++ {
		if digest := s.digest(group); bytes.HasPrefix(digest[:], s.slotAt(i)[tagSize:]) {
			return true
		}
	}
	return false
}

func (s GroupSet) taggedSlots() int    { return (len(s) - taggedHeaderSize) / TaggedSlotSize }
func (s GroupSet) slotAt(i int) []byte { return s[taggedHeaderSize+i*TaggedSlotSize:][:TaggedSlotSize] }
func (s GroupSet) tagAt(i int) Tag     { return Tag(binary.BigEndian.Uint16(s.slotAt(i))) }

// GroupTags returns the tags that the person's groups may have, each once.
func (who Identity) GroupTags() (tags []Tag) {
	set := who.GroupSet.Trimmed()
	if set.isTagged() {
		for i := range set.taggedSlots() {
			tags = append(tags, set.tagAt(i))
		}
	} else if len(set) > saltSize {
		return legacyGroupTags()
	}
	for _, group := range who.Groups {
		tags = append(tags, TagOf(group))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// legacyGroupTags returns every tag, because the second release's sessions and credentials have a plain set, which shows none.
func legacyGroupTags() []Tag {
	tags := make([]Tag, math.MaxUint16+1)
	for i := range tags {
		tags[i] = Tag(i)
	}
	return tags
}
