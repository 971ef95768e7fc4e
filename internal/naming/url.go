package naming

import (
	"fmt"
	"net/url"
	"strings"
)

// Suffix normalises a domain as people type it, such as "*.Apps.Example.com.", to the form used in hosts.
func Suffix(text string) string {
	return strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "*."), ".")
}

// HTTPSOrigin checks that a URL is an HTTPS origin, and normalises it as a browser would.
func HTTPSOrigin(text string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Hostname() == "" || !strings.EqualFold(strings.TrimSuffix(text, "/"), "https://"+u.Host) {
		return "", fmt.Errorf("%q is not an HTTPS URL without a path, such as https://login.example.com", text)
	}
	return "https://" + strings.TrimSuffix(strings.ToLower(u.Host), ":443"), nil
}

// Path turns an endpoint's path into text that can follow an origin. The result starts with a slash, keeps existing
// percent-escapes, and escapes the characters that a URL cannot contain.
func Path(text string) string {
	var path strings.Builder
	if !strings.HasPrefix(text, "/") {
		path.WriteByte('/')
	}
	for i := range len(text) {
		c := text[i]
		escape := c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`{|}", c) >= 0
		if c == '%' {
			_, err := url.PathUnescape(text[i:min(i+3, len(text))])
			escape = err != nil
		}
		if escape {
			fmt.Fprintf(&path, "%%%02X", c)
		} else {
			path.WriteByte(c)
		}
	}
	return path.String()
}
