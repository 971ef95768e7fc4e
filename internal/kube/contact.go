package kube

import "time"

// Connection says whether a store is following the API server, and since when without a break.
type Connection struct {
	Up    bool
	Since time.Time
}

// And is the contact of two stores together.
func (c Connection) And(other Connection) Connection {
	if other.Since.After(c.Since) {
		c.Since = other.Since
	}
	c.Up = c.Up && other.Up
	return c
}
