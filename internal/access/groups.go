package access

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"slices"
)

const (
	saltSize = 16
	// The salt is drawn after the names are given, so nobody can search for a name with another's digest.
	digestSize = 8
)

// GroupSet holds groups in a fixed size, whatever their number and length, so that no cookie grows with them.
// It is a salt, and a slot for each group's digest.
type GroupSet []byte

// NewGroupSet takes the first groups, as many as there are slots.
func NewGroupSet(groups []string, slots int) GroupSet {
	set := make(GroupSet, saltSize+slots*digestSize)
	rand.Read(set[:saltSize])
	for i, group := range groups[:min(slots, len(groups))] {
		digest := set.digest(group)
		copy(set[saltSize+i*digestSize:], digest[:digestSize])
	}
	return set
}

// Trimmed returns the set without its empty slots.
func (s GroupSet) Trimmed() GroupSet {
	for len(s) > saltSize && bytes.HasSuffix(s, make([]byte, digestSize)) {
		s = s[:len(s)-digestSize]
	}
	return s
}

func (s GroupSet) digest(group string) [sha256.Size]byte {
	return sha256.Sum256(append(slices.Clip(s[:saltSize]), group...))
}

func (s GroupSet) has(group string) bool {
	if len(s) <= saltSize {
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
