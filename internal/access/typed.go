package access

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// PortOf parses a target's name as a port number. It returns 0 if the name is not one.
func PortOf(target string) int32 {
	port, err := strconv.ParseUint(target, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// SplitUsers splits a typed list of users at commas, semicolons and line ends. A separator between double quotes belongs to a
// name, as in "Smith, Bo" <bo@example.com>. Quotes around a whole entry are removed.
func SplitUsers(typed string) (users []string) {
	add := func(entry string) {
		if entry = CleanName(entry); len(entry) > 1 && entry[0] == '"' && strings.Index(entry[1:], `"`) == len(entry)-2 {
			entry = entry[1 : len(entry)-1]
		}
		if entry != "" {
			users = append(users, entry)
		}
	}
	start, isQuoted := 0, false
	for i, c := range typed {
		if c == '"' {
			isQuoted = !isQuoted
		} else if !isQuoted && strings.ContainsRune(",;\n", c) {
			add(typed[start:i])
			start = i + 1
		}
	}
	add(typed[start:])
	return users
}

// MaxNameLength is the length of the longest user name that the CRDs accept.
const MaxNameLength = 320

// CleanName removes surrounding space, and the invisible characters that come with text from chats and documents. It keeps a joiner
// or a non-joiner inside the name, since some scripts spell words with those.
func CleanName(typed string) string {
	visible := strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Cf, c) && !unicode.Is(unicode.Join_Control, c) {
			return -1
		}
		return c
	}, typed)
	return strings.TrimFunc(visible, func(c rune) bool { return unicode.IsSpace(c) || unicode.Is(unicode.Join_Control, c) })
}

// UniqueNames removes repeated names in place, and keeps the order of the others.
func UniqueNames(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		isRepeat := seen[name]
		seen[name] = true
		return isRepeat
	})
}
