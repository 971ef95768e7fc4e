package portal

import (
	"encoding/json"
	"slices"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// These limit what the list has of one workspace, in bytes of JSON. Any tenant can put a workspace on anyone's list.
const (
	maxListedEndpointBytes = 4 << 10
	maxListedNameBytes     = 2 << 10
	maxListedShareBytes    = 6 << 10
)

// maxListedEndpoints keeps a workspace's card short even if its endpoints have no URLs, and so take few bytes.
const maxListedEndpoints = 32

// abridged cuts a workspace down to its size in the list, and counts what it leaves out. The main endpoint is kept first.
func abridged(w access.ListedWorkspace) access.ListedWorkspace {
	endpoints, endpointBytes := slices.Clone(w.Endpoints), maxListedEndpointBytes
	main := slices.IndexFunc(endpoints, func(e access.ListedEndpoint) bool { return e.Main })
	if main >= 0 {
		endpointBytes -= endpointSize(endpoints[main])
	}
	w.Endpoints = endpoints[:0]
	for i, e := range endpoints {
		if i != main && endpointBytes >= 0 {
			endpointBytes -= endpointSize(e)
		}
		if i == main || endpointBytes >= 0 {
			w.Endpoints = append(w.Endpoints, e)
		}
	}
	w.Omitted.Endpoints = len(endpoints) - len(w.Endpoints)

	nameBytes, shareBytes := maxListedNameBytes, maxListedShareBytes
	cutNames := func(p *access.People) {
		p.Groups = fitting(p.Groups, &nameBytes, &w.Omitted.Names)
		p.Users = fitting(p.Users, &nameBytes, &w.Omitted.Names)
	}
	cutNames(&w.People)
	for i := range w.Endpoints {
		cutNames(&w.Endpoints[i].People)
	}
	w.Shares = fitting(w.Shares, &shareBytes, &w.Omitted.Shares)
	return w
}

// fitting returns the leading items that fit into a budget, which it reduces. It adds the number of the others to omitted.
func fitting[T any](items []T, budget, omitted *int) []T {
	for i, item := range items {
		if *budget -= jsonSize(item); *budget < 0 {
			*omitted += len(items) - i
			return items[:i]
		}
	}
	return items
}

func endpointSize(e access.ListedEndpoint) int {
	e.People = access.People{}
	return max(jsonSize(e), maxListedEndpointBytes/maxListedEndpoints)
}

// jsonSize includes the comma that follows a value in a list.
func jsonSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // The types in a listing always encode.
	return len(encoded) + 1
}
