package sidecar

import (
	"net/http"
	"slices"
	"strings"
)

const (
	cspHeader           = "Content-Security-Policy"
	cspReportOnlyHeader = "Content-Security-Policy-Report-Only"
)

// csp is one content security policy, as its directives.
type csp []string

// directive returns the index, name and values of the first of some directives that the policy has. The index is -1 if it has none.
func (p csp) directive(names ...string) (index int, name string, values []string) {
	for _, name := range names {
		for i, directive := range p {
			if fields := strings.Fields(directive); len(fields) > 0 && strings.EqualFold(fields[0], name) {
				return i, name, fields[1:]
			}
		}
	}
	return -1, "", nil
}

func hasKeyword(values []string, keyword string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, keyword) })
}

// with adds a source to the directive that is in force among names, which go from the most specific to default-src.
// source gets that directive's values, and returns "" if they need no addition.
func (p csp) with(source func(values []string) string, names ...string) csp {
	i, name, values := p.directive(names...)
	added := source(values)
	if i < 0 || added == "" {
		return p
	}
	values = append(slices.DeleteFunc(values, func(value string) bool { return strings.EqualFold(value, "'none'") }), added)
	if name == "default-src" {
		// An addition there would also apply to styles, frames and so on.
		return append(p, " "+names[0]+" "+strings.Join(values, " "))
	}
	p[i] = " " + name + " " + strings.Join(values, " ")
	return p
}

// allowScript returns a header's policies, changed so that they also allow our script and its reports. No other script gains the right to run.
func allowScript(policies, origin string) string {
	exactly := func(path string) func([]string) string {
		return func(values []string) string {
			if hasKeyword(values, "'self'") {
				return ""
			}
			return origin + path
		}
	}
	scriptSource := func(values []string) string {
		// That keyword disables all URLs. Elsewhere a hash would disable the app's 'unsafe-inline'.
		if hasKeyword(values, "'strict-dynamic'") {
			return "'" + scriptHash + "'"
		}
		return exactly(scriptPath)(values)
	}
	list := strings.Split(policies, ",")
	for i, text := range list {
		p := csp(strings.Split(text, ";")).with(scriptSource, "script-src-elem", "script-src", "default-src")
		list[i] = strings.Join(p.with(exactly(reportPath), "connect-src", "default-src"), ";")
	}
	return strings.TrimSpace(strings.Join(list, ","))
}

// isSandboxed reports whether a response's policies forbid all scripts, or give its page an origin that has no session.
func isSandboxed(header http.Header) bool {
	for text := range strings.SplitSeq(strings.Join(header[cspHeader], ","), ",") {
		i, _, values := csp(strings.Split(text, ";")).directive("sandbox")
		if i >= 0 && (!hasKeyword(values, "allow-scripts") || !hasKeyword(values, "allow-same-origin")) {
			return true
		}
	}
	return false
}
