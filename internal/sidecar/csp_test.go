package sidecar

import (
	"net/http"
	"strings"
	"testing"
)

func TestAPolicyGainsOnlyTheScriptAndItsReports(t *testing.T) {
	short := strings.NewReplacer(ideOrigin+scriptPath, "SCRIPT", ideOrigin+reportPath, "REPORT", scriptHash, "HASH")
	for policy, want := range map[string]string{
		"":                                 "",
		"img-src 'none'":                   "img-src 'none'",
		"default-src 'self';img-src data:": "default-src 'self';img-src data:",
		"default-src 'none'":               "default-src 'none'; script-src-elem SCRIPT; connect-src REPORT",
		"script-src 'NONE'":                "script-src SCRIPT",
		"script-src":                       "script-src SCRIPT",
		"Script-Src 'nonce-a' 'sha256-b'":  "script-src 'nonce-a' 'sha256-b' SCRIPT",
		"script-src 'unsafe-inline'":       "script-src 'unsafe-inline' SCRIPT",
		"script-src 'self' 'nonce-a' 'strict-dynamic'": "script-src 'self' 'nonce-a' 'strict-dynamic' 'HASH'",
		// A hash in default-src would block the app's inline styles.
		"default-src 'self' 'strict-dynamic' 'unsafe-inline'":          "default-src 'self' 'strict-dynamic' 'unsafe-inline'; script-src-elem 'self' 'strict-dynamic' 'unsafe-inline' 'HASH'",
		"script-src 'self'; script-src-elem cdn.example.com":           "script-src 'self'; script-src-elem cdn.example.com SCRIPT",
		"script-src a.example.com; script-src 'self'":                  "script-src a.example.com SCRIPT; script-src 'self'",
		"default-src 'self'; connect-src api.example.com":              "default-src 'self'; connect-src api.example.com REPORT",
		"script-src 'none', connect-src 'none'":                        "script-src SCRIPT, connect-src REPORT",
		"require-trusted-types-for 'script'; trusted-types 'none'":     "require-trusted-types-for 'script'; trusted-types 'none'",
		"default-src 'none'; script-src 'self'; connect-src 'self' ; ": "default-src 'none'; script-src 'self'; connect-src 'self' ;",
	} {
		equal(t, policy, short.Replace(allowScript(policy, ideOrigin)), want)
	}
}

func TestWhichPagesAreSandboxed(t *testing.T) {
	for policy, want := range map[string]bool{
		"default-src 'none'": false, "sandbox allow-scripts allow-same-origin": false,
		"sandbox": true, "img-src *; sandbox allow-scripts": true, "img-src *, Sandbox allow-same-origin": true,
	} {
		equal(t, policy, isSandboxed(http.Header{cspHeader: {"font-src *", policy}}), want)
	}
}
