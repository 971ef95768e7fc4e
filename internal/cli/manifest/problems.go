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

// Problems is a list of problems that stays short, whatever the input.
type Problems struct{ lines []string }

// Add lists problems that were found at a source.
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

// Full reports whether there is no use in looking for more.
func (p *Problems) Full() bool { return len(p.lines) > maxProblems }

// Err has a line for each problem, or is nil.
func (p *Problems) Err() error {
	if len(p.lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(p.lines, "\n"))
}

var controlCharacter = regexp.MustCompile(`\p{Cc}`)

// oneLine keeps what a message quotes from a file from burying the cause, or from steering the terminal.
func oneLine(text string) string {
	if len(text) > maxLineSize {
		text = text[:maxLineSize/2] + " ... " + text[len(text)-maxLineSize/2:]
	}
	return controlCharacter.ReplaceAllStringFunc(strings.ToValidUTF8(text, ""), func(c string) string { return strings.Trim(strconv.Quote(c), `"`) })
}

// enough drops what a full list would not show, before it is put into words.
func enough[T any](found []T) []T { return found[:min(len(found), maxProblems+1)] }

// Kubernetes' JSON decoder does not export the type of this error.
var wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into (?:Go value|(?:Go struct field )?\w*\.(\S+)) of type (.+)`)

func unknownFields(paths []string) []string {
	paths = enough(paths)
	problems := make([]string, len(paths))
	for i, path := range paths {
		problems[i] = path + ": unknown field"
	}
	return problems
}

// describe sorts the problems, since the libraries range over maps.
func describe[E error](invalid []E) []string {
	invalid = enough(invalid)
	problems := make([]string, len(invalid))
	for i, err := range invalid {
		problems[i] = oneLine(err.Error())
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
