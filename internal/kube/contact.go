package kube

import "time"

// Contact says whether a store is following the API server, and since when without a break.
type Contact struct {
	Holds bool
	Since time.Time
}

// And is the contact of two stores together.
func (c Contact) And(other Contact) Contact {
	if other.Since.After(c.Since) {
		c.Since = other.Since
	}
	c.Holds = c.Holds && other.Holds
	return c
}
