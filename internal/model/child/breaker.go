package child

import "github.com/workspace-routing/workspace-routing/internal/model/kinds"

// maxFailures is how many requests of one type may fail in a row before a pass skips the rest.
const maxFailures = 2

// Request is a type of request, such as the creation of an Ingress.
type Request struct {
	Verb string
	Kind *kinds.Kind
}

// CircuitBreaker makes a pass skip the requests of a type that keeps failing, for example because a quota is full.
// Each pass still tries one of the skipped requests, a different one each time. Otherwise two invalid children would
// keep all the valid ones after them from ever being written. The zero value is ready for use.
type CircuitBreaker struct {
	pass     int
	circuits map[Request]*circuit
}

type circuit struct {
	failuresInARow int
	firstFault     *Fault
	// overLimit counts the requests of this pass that came after maxFailures, and overLimitBefore those of the last pass.
	overLimit, overLimitBefore int
}

// NextPass closes all circuits. It keeps only the counts that decide which skipped request is tried next.
func (b *CircuitBreaker) NextPass() {
	b.pass++
	for request, last := range b.circuits {
		b.circuits[request] = &circuit{overLimitBefore: last.overLimit}
	}
}

// WasOpen reports whether the last pass reached the limit for a type of request and had more of them to make.
func (b *CircuitBreaker) WasOpen(request Request) bool {
	return b.circuits[request] != nil && b.circuits[request].overLimitBefore > 0
}

// Try calls do, unless the request is skipped, and returns the fault to record. All requests over the limit get the same
// fault, whether tried or skipped, so that the status does not change from pass to pass. A time-out opens the circuit at once.
func (b *CircuitBreaker) Try(request Request, do func() (fault *Fault, timedOut bool)) *Fault {
	c := b.circuits[request]
	if c == nil {
		c = &circuit{}
	}
	isOpen := c.failuresInARow >= maxFailures
	if isOpen {
		c.overLimit++
		if isTrial := c.overLimit-1 == (b.pass-1)%max(c.overLimitBefore, 1); !isTrial {
			return c.heldBack()
		}
	}
	fault, timedOut := do()
	if fault == nil || fault.Benign {
		c.failuresInARow = 0
		return fault
	}
	if isOpen {
		return c.heldBack()
	}
	if c.failuresInARow++; c.failuresInARow == 1 {
		c.firstFault = fault
	}
	if timedOut {
		c.failuresInARow = maxFailures
	}
	if b.circuits == nil {
		b.circuits = map[Request]*circuit{}
	}
	b.circuits[request] = c
	return fault
}

func (c *circuit) heldBack() *Fault {
	fault := *c.firstFault
	fault.Message = "held back with others of its kind: " + fault.Message
	return &fault
}
