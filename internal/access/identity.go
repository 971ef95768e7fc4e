package access

import (
	"slices"
	"strings"
)

// Prefixes of the user names of ServiceAccounts and of the holders of share links.
const (
	AccountPrefix = "system:serviceaccount:"
	LinkPrefix    = "system:link:"
)

// IsReserved reports whether a name is one that no person may have.
func IsReserved(name string) bool {
	name = LowerASCII(name)
	return strings.HasPrefix(name, AccountPrefix) || strings.HasPrefix(name, LinkPrefix)
}

// Identity is a person who has logged in, a ServiceAccount, or the holder of a link.
type Identity struct {
	// User is the name that access lists use. It is a verified email address, unless ByName is set.
	User string `json:"email"`
	// ByName means that User is a user name, which is case-sensitive, as at many providers.
	ByName bool `json:"byName,omitempty"`
	// Address is the verified email address, if there is one, when ByName is set.
	Address string `json:"address,omitempty"`
	// The person is in every group of Groups and of GroupSet. The first release's sidecars read only Groups.
	Groups   []string `json:"groups,omitempty"`
	GroupSet GroupSet `json:"groupSet,omitempty"`
	// Link is the digest of the share link's secret that the caller has presented.
	Link string `json:"link,omitempty"`
	// UnblockedAt is when the caller's last block was lifted, in Unix seconds, as the login service knew it at their login.
	// A login from before that block has a lower value, so telling the two apart needs no clock.
	UnblockedAt int64 `json:"unblockedAt,omitempty"`
}

// Email returns the person's verified email address, or an empty string.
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

// Is reports whether a name in an access list refers to this identity.
func (who Identity) Is(user string) bool {
	return user == who.User || !who.ByName && len(user) == len(who.User) && LowerASCII(user) == LowerASCII(who.User)
}

// LowerASCII changes only ASCII letters, because Unicode case folding would turn the Kelvin sign into a "k".
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
