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
	// Hosts must be unique across all users. With 65 bits, finding a name that collides with someone else's host is impractical.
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

// HostHash returns the hash that ends the first DNS label of an endpoint's host. It depends on neither the suffix nor the template.
func HostHash(namespace, workspaceID, endpoint string) string {
	return hash(hostHashLength, namespace, workspaceID, endpoint)
}

// PortHash is HostHash for a port on demand. It differs from the hash of every endpoint, whatever that endpoint's name.
func PortHash(namespace, workspaceID string, port int32) string {
	return hash(hostHashLength, namespace, workspaceID, "port", strconv.Itoa(int(port)))
}

// PortAt returns the workspace's port on demand that a host belongs to, or 0. It finds only a port whose number is in the host's
// first label, as it is with any template that has the endpoint's name.
func PortAt(host, namespace, workspaceID string) int32 {
	label, _, _ := strings.Cut(host, ".")
	for number := range strings.FieldsFuncSeq(label[:min(len(label), maxLabel)], func(r rune) bool { return r < '0' || r > '9' }) {
		if port, err := strconv.ParseUint(number, 10, 16); err == nil && PortHash(namespace, workspaceID, int32(port)) == HostHashOf(host) {
			return int32(port)
		}
	}
	return 0
}

// HostLabel returns the first DNS label of a host: the readable text, shortened to fit, followed by the hash.
func HostLabel(readable, hostHash string) string {
	// slug never returns two dashes in a row, so a label cannot start with "xn--" and be displayed as Unicode.
	return join(slug(readable), hostHash)
}

// HostHashOf extracts the hash from a host.
func HostHashOf(host string) string {
	label, _, _ := strings.Cut(host, ".")
	return label[strings.LastIndexByte(label, '-')+1:]
}

// MayBeHost reports whether a host has the form of those that we generate. A Service's DNS name does not.
func MayBeHost(host string) bool {
	name, _, _ := strings.Cut(host, ":")
	return len(HostHashOf(host)) == hostHashLength && strings.Contains(name, ".") && !strings.Contains(name+".", ".svc.")
}

// Object returns an object name that is valid for every kind, including Services. Different arguments give different names.
func Object(readable string, identity ...string) string {
	stem := slug(readable)
	if stem == "" || stem[0] < 'a' {
		stem = "w" + stem
	}
	return join(stem, hash(nameHashLength, append([]string{readable}, identity...)...))
}

// PurposeOf extracts the text between the workspace id and the hash from a name that Object made. Object shortens and
// normalises that text, so the result is exact only for short text of lower-case letters, digits and dashes.
func PurposeOf(name, workspaceID string) string {
	_, rest, _ := strings.Cut(name, slug(workspaceID)+"-")
	return rest[:max(strings.LastIndexByte(rest, '-'), 0)]
}

// Discoverable returns the name of a discoverable endpoint's Service. That is the endpoint's name, if it is valid for a Service.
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
		// The length prefix makes ("a-b", "c") and ("a", "b-c") hash differently.
		data = strconv.AppendInt(data, int64(len(part)), 10)
		data = append(append(data, ':'), part...)
	}
	sum := sha256.Sum256(data)
	return alphabet.EncodeToString(sum[:10])[:length]
}

// ServiceAccount returns the name of a workspace's ServiceAccount, for a routing that names none.
func ServiceAccount(workspaceID string) string { return workspaceID + "-sa" }
