package access

import (
	"fmt"
	"slices"
	"testing"
)

// withTagOf returns another name with the same tag.
func withTagOf(name string) string {
	for i := 0; ; i++ {
		if other := fmt.Sprint("twin-", i); other != name && TagOf(other) == TagOf(name) {
			return other
		}
	}
}

func TestATaggedSetHasExactlyItsGroups(t *testing.T) {
	groups := []string{"team", withTagOf("team")}
	for i := range 198 {
		groups = append(groups, fmt.Sprint("group-", i))
	}
	outsiders := []string{"", "Team", withTagOf("group-0"), withTagOf("")}
	for _, count := range []int{0, 1, 2, 64, 200} {
		padded := NewTaggedGroupSet(groups[:count], 64)
		if got, want := []int{len(padded), len(padded.Trimmed())}, []int{24 + 7*max(count, 64), 24 + 7*count}; !slices.Equal(got, want) {
			t.Errorf("%d groups: got the sizes %d, want %d", count, got, want)
		}
		for _, set := range []GroupSet{padded, padded.Trimmed()} {
			who := Identity{GroupSet: set}
			for i, group := range slices.Concat(groups, outsiders) {
				if who.IsIn(group) != (i < count) {
					t.Errorf("%d groups: it is %t that the set has %q", count, who.IsIn(group), group)
				}
			}
			if got, want := who.GroupTags(), (Identity{Groups: groups[:count]}).GroupTags(); !slices.Equal(got, want) {
				t.Errorf("%d groups: got the tags %d, want %d", count, got, want)
			}
		}
	}
}

func TestATaggedSetStartsAsAPlainSetOfItsFirstGroup(t *testing.T) {
	set := NewTaggedGroupSet([]string{"first", "second"}, 64)
	if digest := set.digest("first"); !slices.Equal(set[saltSize:][:digestSize], digest[:digestSize]) {
		t.Errorf("got %x", set)
	}
}

// Sessions hold tags, so the function must stay the same between releases.
func TestTagsAreStable(t *testing.T) {
	if got := TagOf("foobar"); got != 0xbf9c^0xf968 {
		t.Errorf("got %x", got)
	}
}
