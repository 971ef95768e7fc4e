package manifest

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxProblems = 100
	maxLineSize = 2000
)

// Problems is a list of error messages that is limited in their number and length.
type Problems struct{ lines []string }

// Add appends problems that were found in a source, such as a file.
func (p *Problems) Add(source string, found ...string) {
	for _, problem := range found {
		if p.Full() {
			return
		}
		if len(p.lines) == maxProblems {
			problem = fmt.Sprintf("too many problems: only %d are listed", maxProblems)
		}
		p.lines = append(p.lines, oneLine(source+": "+problem))
	}
}

// Full reports whether the list takes no more problems, so that the caller can stop looking.
func (p *Problems) Full() bool { return len(p.lines) > maxProblems }

// Err returns an error with one line for each problem, or nil if there are none.
func (p *Problems) Err() error {
	if len(p.lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(p.lines, "\n"))
}

var controlCharacter = regexp.MustCompile(`\p{Cc}`)

// oneLine shortens a message and escapes its control characters, so that quoted input cannot hide the cause or control the terminal.
func oneLine(text string) string {
	if len(text) > maxLineSize {
		text = text[:maxLineSize/2] + " ... " + text[len(text)-maxLineSize/2:]
	}
	return controlCharacter.ReplaceAllStringFunc(strings.ToValidUTF8(text, ""), func(c string) string { return strings.Trim(strconv.Quote(c), `"`) })
}

// wrongType matches an error's text, because Kubernetes' JSON decoder does not export the error's type.
var wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into (?:Go value|(?:Go struct field )?\w*\.(\S+)) of type (.+)`)

// unknownFields turns paths into messages in place, since there can be many long ones.
func unknownFields(paths []string) []string {
	for i := range paths {
		paths[i] += ": unknown field"
	}
	return paths
}

// describe returns the messages sorted, because the libraries find errors in the random order of maps.
func describe[E error](invalid []E) []string {
	problems := make([]string, len(invalid))
	for i, err := range invalid {
		problems[i] = oneLine(err.Error())
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// describeDecoding rewords the JSON decoder's error for a wrong type, so that it names no Go types.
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

func fieldsBesides(o object, prefix string, known ...string) []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, name) {
			paths = append(paths, prefix+name)
		}
	}
	return unknownFields(paths)
}
