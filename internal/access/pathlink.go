package access

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// PathLinkPrefix is followed by a path link's secret, and then by the path that the app gets.
const PathLinkPrefix = LinkPath + "/"

// MaxLinkPath is the length of the longest path that a link can be for.
const MaxLinkPath = 256

// PathLink opens one path of an endpoint, and those below it, to any request that has its secret, until a time in Unix seconds.
// It never starts a session. It is not a Share, which earlier releases' sidecars would apply to the whole endpoint.
type PathLink struct {
	// Name is that of the WorkspaceShare.
	Name string `json:"name"`
	// Digest is the LinkDigest of the secret.
	Digest string `json:"digest"`
	Path   string `json:"path"`
	Until  int64  `json:"until"`
}

// PathLinksWith returns the endpoint's links that have a digest and are in force. Several shares that were made by hand can have the same.
func (p *Policy) PathLinksWith(digest, hostHash string, now time.Time) (links []PathLink) {
	endpoint := p.Endpoints[hostHash]
	for _, link := range endpoint.PathLinks {
		if link.Digest != digest || link.Until <= now.Unix() || endpoint.IsTunnel() {
			continue
		} else if isBlocked, _ := p.BlockOf(LinkHolder(link.Name, digest)); !isBlocked {
			links = append(links, link)
		}
	}
	return links
}

// Opens reports whether a path, as the app would get it, is the link's own or one below it.
func (l PathLink) Opens(escapedPath string) bool {
	rest, found := strings.CutPrefix(escapedPath, l.Path)
	isWholeSegment := rest == "" || rest[0] == '/' || strings.HasSuffix(l.Path, "/")
	return found && isWholeSegment && IsUnambiguousPath(escapedPath) && !isOwnPath(escapedPath)
}

func isOwnPath(escapedPath string) bool {
	path, _ := url.PathUnescape(escapedPath) // IsUnambiguousPath has accepted it.
	return strings.HasPrefix(path+"/", ownPaths)
}

// IsUnambiguousPath reports whether every server reads the same segments from a path. Servers differ in how often they decode, and in
// what they take for a separator or a parent, so a path that is open to doubt is refused instead of being cleaned.
func IsUnambiguousPath(escapedPath string) bool {
	rest, isAbsolute := strings.CutPrefix(escapedPath, "/")
	return isAbsolute && (rest == "" || !slices.ContainsFunc(strings.Split(strings.TrimSuffix(rest, "/"), "/"), isAmbiguousSegment))
}

func isAmbiguousSegment(escaped string) bool {
	segment, err := url.PathUnescape(escaped)
	// Some servers trim spaces from a segment, and some read a plus sign as a space.
	return err != nil || strings.Trim(segment, ". +") == "" || strings.ContainsFunc(segment, func(c rune) bool {
		if c >= utf8.RuneSelf {
			// Unicode normalisation turns some other characters into dots and slashes. Invalid UTF-8 is refused here too.
			return !unicode.In(c, unicode.Letter, unicode.Mark, unicode.Digit)
		}
		return unicode.IsControl(c) || strings.ContainsRune(`/\%;?#`, c)
	})
}

// linkPathPattern has only characters that nobody has to escape, so that a link's path has one spelling.
var linkPathPattern = regexp.MustCompile(`^[-A-Za-z0-9._~:@=,+/]*$`)

// CheckLinkPath returns why a link cannot be for a path, or nil.
func CheckLinkPath(path string) error {
	switch {
	case len(path) > MaxLinkPath:
		return fmt.Errorf("a link's path may have %d characters", MaxLinkPath)
	case strings.Contains(path, "://"):
		return errors.New("give only the path, such as /hooks/git, and not a whole URL")
	case !linkPathPattern.MatchString(path):
		return fmt.Errorf("the path %q may have only ASCII letters, digits and the characters -._~:@=,+/; it needs no wildcard or query, since a link also opens the paths below it", path)
	case !IsUnambiguousPath(path):
		return fmt.Errorf("the path %q has to start with a slash, and may have no empty segment and none of only dots", path)
	case isOwnPath(path):
		return fmt.Errorf("the paths under %s belong to the login, and not to the app", ownPaths)
	}
	return nil
}

// PathLinkURL returns the address of a path link.
func PathLinkURL(origin, secret, path string) string { return origin + PathLinkPrefix + secret + path }

// CutPathLink splits the escaped path of a request to a path link into the secret and the path for the app.
func CutPathLink(escapedPath string) (secret, appPath string, found bool) {
	rest, found := strings.CutPrefix(escapedPath, PathLinkPrefix)
	secret, appPath, _ = strings.Cut(rest, "/")
	return secret, "/" + appPath, found
}
