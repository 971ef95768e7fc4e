package web

import (
	"net/http"
	"testing"
)

func TestOnlyAWholeOriginIsReplaced(t *testing.T) {
	for from, want := range map[string]string{"https://a": "http://b", "https://a/x?y": "http://b/x?y", "https://a.other/": "https://a.other/", "https://a:1": "https://a:1", "/x": "/x"} {
		header := http.Header{"Location": {from}}
		if ReplaceOrigin(header, "Location", "https://a", "http://b"); header.Get("Location") != want {
			t.Errorf("%s became %s, want %s", from, header.Get("Location"), want)
		}
	}
}
