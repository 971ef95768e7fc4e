package access

import (
	"slices"
	"strings"
)

// These start the names of those who are not people.
const (
	AccountPrefix = "system:serviceaccount:"
	LinkPrefix    = "system:link:"
)

// IsReserved reports whether a name is one that no person may have.
func IsReserved(name string) bool {
	name = lowerASCII(name)
	return strings.HasPrefix(name, AccountPrefix) || strings.HasPrefix(name, LinkPrefix)
}

// Identity is a person who has logged in, a ServiceAccount, or the holder of a link.
type Identity struct {
	// User is what access lists call them: a verified email address, unless ByName.
	User string `json:"email"`
	// ByName makes case count, as it does for user names at many providers.
	ByName bool `json:"byName,omitempty"`
	// Address is the verified email address, if any, of someone who is known by name.
	Address string `json:"address,omitempty"`
	// The person is in every group of Groups and of GroupSet. The first sidecars read only Groups.
	Groups   []string `json:"groups,omitempty"`
	GroupSet GroupSet `json:"groupSet,omitempty"`
	// Link is the digest of the secret that they have shown.
	Link string `json:"link,omitempty"`
}

// Email is the person's verified address, or empty.
func (who Identity) Email() string {
	if who.ByName {
		return who.Address
	}
	return who.User
}

// IsIn reports whether the person is in a group.
func (who Identity) IsIn(group string) bool {
	return slices.Contains(who.Groups, group) || who.GroupSet.has(group)
}

// Is reports whether a name in an access list is theirs.
func (who Identity) Is(user string) bool {
	return user == who.User || !who.ByName && len(user) == len(who.User) && lowerASCII(user) == lowerASCII(who.User)
}

// lowerASCII leaves other letters alone: Unicode folding would make the Kelvin sign a "k".
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
