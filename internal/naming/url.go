package naming

import (
	"fmt"
	"net/url"
	"strings"
)

// Suffix turns a domain as people type it into the form used in hosts.
func Suffix(typed string) string {
	return strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "*."), ".")
}

// HTTPSOrigin checks that a URL is an HTTPS origin, and spells it as a browser would.
func HTTPSOrigin(typed string) (string, error) {
	u, err := url.Parse(strings.TrimSuffix(typed, "/"))
	if err != nil || u.Hostname() == "" || !strings.EqualFold(strings.TrimSuffix(typed, "/"), "https://"+u.Host) {
		return "", fmt.Errorf("%q is not an HTTPS URL without a path, such as https://login.example.com", typed)
	}
	return "https://" + strings.TrimSuffix(strings.ToLower(u.Host), ":443"), nil
}

// Path turns an endpoint's path into text that can follow an origin: it starts with a slash,
// keeps the user's escapes, and escapes whatever a URL cannot hold.
func Path(typed string) string {
	var path strings.Builder
	if !strings.HasPrefix(typed, "/") {
		path.WriteByte('/')
	}
	for i := range len(typed) {
		c := typed[i]
		escape := c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`{|}", c) >= 0
		if c == '%' {
			_, err := url.PathUnescape(typed[i:min(i+3, len(typed))])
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
