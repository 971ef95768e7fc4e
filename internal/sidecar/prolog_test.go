package sidecar

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func withScript(t *testing.T, page string, wrap func(io.Reader) io.Reader) string {
	first := min(len(page), len(utf8BOM))
	text, err := io.ReadAll(insertScript([]byte(page[:first]), wrap(strings.NewReader(page[first:]))))
	check(t, err)
	return string(text)
}

var waysToRead = []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader}

// A star marks the script's place. The white space before a text may go on either side of it.
var pagesWithScript = []string{
	`<!doctype html><html lang="en"><head><meta charset="utf-8">*<title>a</title>`,
	"\xef\xbb\xbf<!DOCTYPE html>\n<HTML>\n<Head>\n*<base href=\"//cdn.example.com/\">",
	`<?xml version="1.0"?><!-- <head> -> --><!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN"><html data-a="<p>">*<body>`,
	`<!--[if IE]><html class="old"><![endif]--><!--[if !IE]><!--><html><!--<![endif]-->*<script>"<head>"</script>`,
	`<head><meta name="a" content="b"/>*<meta content="default-src 'none'" HTTP-EQUIV="content-security-policy">`,
	`<!doctype html><head>*</head>`,
	`<!doctype html>*<header>`,
	`*Hello <b>there</b>`,
	`*< 3 is no tag`,
	`<!doctype html>*`,
	`<!doctype html>*<meta name="cut short`,
	"<!--" + strings.Repeat("licence ", 300) + "--><!doctype html>*<p>",
}

func TestWhereTheScriptGoes(t *testing.T) {
	for _, want := range pagesWithScript {
		for _, wrap := range waysToRead {
			equal(t, "the page", strings.Replace(withScript(t, strings.Replace(want, "*", "", 1), wrap), scriptTag, "*", 1), want)
		}
	}
	page := "<!--" + strings.Repeat("x", 3*maxPrologToken) + "--><!doctype html><p>"
	equal(t, "after too long a comment, it is last", withScript(t, page, iotest.HalfReader) == page+scriptTag, true)
}

func FuzzTheScriptIsAllThatChanges(f *testing.F) {
	for _, page := range pagesWithScript {
		f.Add(strings.Replace(page, "*", "", 1))
	}
	f.Fuzz(func(t *testing.T, page string) {
		for _, wrap := range waysToRead {
			before, after, found := strings.Cut(withScript(t, page, wrap), scriptTag)
			if !found || before+after != page {
				t.Errorf("%q became %q, the script (%t) and %q", page, before, found, after)
			}
		}
	})
}
