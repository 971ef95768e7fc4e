package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Kubernetes' JSON decoder does not export the type of this error.
var wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into (?:Go value|(?:Go struct field )?\w*\.(\S+)) of type (.+)`)

func unknownFields(paths []string) []string {
	problems := make([]string, len(paths))
	for i, path := range paths {
		problems[i] = path + ": unknown field"
	}
	return problems
}

// describe sorts the problems, since the libraries range over maps.
func describe[E error](invalid []E) []string {
	problems := make([]string, len(invalid))
	for i, err := range invalid {
		problems[i] = err.Error()
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// describeDecoding rewords the JSON decoder's complaint about a type, which speaks of Go.
func describeDecoding(parent string, err error) string {
	match := wrongType.FindStringSubmatch(err.Error())
	if match == nil {
		return strings.TrimPrefix(parent+": "+err.Error(), ": ")
	}
	found, path, wanted := match[1], strings.Trim(parent+"."+match[2], "."), match[3]
	switch {
	case wanted == "string":
		wanted = "a string (put it in quotes)"
	case strings.HasPrefix(wanted, "[]"):
		wanted = "a list"
	case strings.ContainsAny(wanted, ".[{"):
		wanted = "an object"
	}
	return fmt.Sprintf("%s: found %s, must be %s", path, found, wanted)
}

// fieldsBesides reports the fields of an object that are not known.
func fieldsBesides(o object, prefix string, known ...string) []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, name) {
			paths = append(paths, prefix+name)
		}
	}
	return unknownFields(paths)
}
