// Package naming makes hosts and object names. Its results are stored in clusters
// and in people's bookmarks, so they must never change for a given input.
package naming

import (
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"
)

const (
	maxLabel = 63
	// Hosts are shared by all users: 65 bits put a search for another's hash out of reach.
	hostHashLength = 13
	// Object names only have to differ within a namespace.
	nameHashLength = 8
)

var alphabet = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// WorkspaceID returns the id from the spec, or else one made from the routing's name.
func WorkspaceID(id, routingName string) string {
	if id != "" {
		return id
	}
	if len(routingName) <= maxLabel && !strings.Contains(routingName, ".") {
		return routingName
	}
	return join(slug(routingName), hash(nameHashLength, routingName))
}

// HostHash is the end of the first label of every host of an endpoint, whatever the suffix and template.
func HostHash(namespace, workspaceID, endpoint string) string {
	return hash(hostHashLength, namespace, workspaceID, endpoint)
}

// PortHash is HostHash for a port on demand. No endpoint's name gives the same.
func PortHash(namespace, workspaceID string, port int32) string {
	return hash(hostHashLength, namespace, workspaceID, "port", strconv.Itoa(int(port)))
}

// HostLabel is the first label of a host.
func HostLabel(readable, hostHash string) string {
	// slug leaves no double dash, so a label cannot start with "xn--" and show as other letters.
	return join(slug(readable), hostHash)
}

// HostHashOf reads the hash back from a host.
func HostHashOf(host string) string {
	label, _, _ := strings.Cut(host, ".")
	return label[strings.LastIndexByte(label, '-')+1:]
}

// MayBeHost reports whether a host has the shape of those that we make. A Service's name has not.
func MayBeHost(host string) bool {
	name, _, _ := strings.Cut(host, ":")
	return len(HostHashOf(host)) == hostHashLength && strings.Contains(name, ".") && !strings.Contains(name+".", ".svc.")
}

// Object returns a name that suits any kind, Services included. It differs whenever an argument does.
func Object(readable string, identity ...string) string {
	stem := slug(readable)
	if stem == "" || stem[0] < 'a' {
		stem = "w" + stem
	}
	return join(stem, hash(nameHashLength, append([]string{readable}, identity...)...))
}

// PurposeOf reads back what follows a workspace's id in a name from Object. It is exact for short, plain text only.
func PurposeOf(name, workspaceID string) string {
	_, rest, _ := strings.Cut(name, slug(workspaceID)+"-")
	return rest[:max(strings.LastIndexByte(rest, '-'), 0)]
}

// Discoverable names an endpoint's own Service: as written, if a Service can have that name.
func Discoverable(endpoint string) string {
	valid := endpoint != "" && len(endpoint) <= maxLabel && endpoint[0] >= 'a' && !strings.HasSuffix(endpoint, "-") &&
		!strings.ContainsFunc(endpoint, func(r rune) bool { return r != '-' && !isAlphanumeric(r) })
	if valid {
		return endpoint
	}
	return Object(endpoint)
}

func isAlphanumeric(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }

func slug(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !isAlphanumeric(r) }), "-")
}

func join(stem, sum string) string {
	if stem == "" {
		return sum
	}
	stem = stem[:min(len(stem), maxLabel-len(sum)-1)]
	return strings.TrimSuffix(stem, "-") + "-" + sum
}

func hash(length int, parts ...string) string {
	data := make([]byte, 0, 256)
	for _, part := range parts {
		// The length keeps ("a-b", "c") apart from ("a", "b-c").
		data = strconv.AppendInt(data, int64(len(part)), 10)
		data = append(append(data, ':'), part...)
	}
	sum := sha256.Sum256(data)
	return alphabet.EncodeToString(sum[:10])[:length]
}
