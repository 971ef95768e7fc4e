package child

import "github.com/workspace-routing/workspace-routing/internal/model/kinds"

// maxRefusals is how many requests of one sort may fail in a row before a pass gives up on the rest.
const maxRefusals = 2

// Request is a sort of request.
type Request struct {
	Verb string
	Kind *kinds.Kind
}

// CircuitBreaker lets a pass give up on a sort of request that keeps being refused. It still tries one of those that
// it gives up on, another in each pass, so that a few bad children cannot shut out the sound ones behind them.
// The zero value is ready for use.
type CircuitBreaker struct {
	pass int
	runs map[Request]*run
}

// run is the state of one sort of request.
type run struct {
	inARow int
	first  *Fault
	// givenUp counts the requests in this pass that came after the limit, and before is that of the last pass.
	givenUp, before int
}

// NextPass forgets all but whose turn it is.
func (r *CircuitBreaker) NextPass() {
	r.pass++
	for request, last := range r.runs {
		if r.runs[request] = (&run{before: last.givenUp}); last.givenUp == 0 {
			delete(r.runs, request)
		}
	}
}

// GaveUp reports whether the last pass gave up on a sort of request.
func (r *CircuitBreaker) GaveUp(request Request) bool {
	return r.runs[request] != nil && r.runs[request].before > 0
}

// Try makes a request, unless the pass has given up. Do returns the request's fault, if any, and whether it hung.
// Try returns the fault to record. For all that come after the limit it is the same, so that the status stands still.
func (r *CircuitBreaker) Try(request Request, do func() (fault *Fault, hung bool)) *Fault {
	current := r.runs[request]
	if current == nil {
		current = &run{}
	}
	overLimit := current.inARow >= maxRefusals
	if overLimit {
		current.givenUp++
		if itsTurn := current.givenUp-1 == (r.pass-1)%max(current.before, 1); !itsTurn {
			return current.likewise()
		}
	}
	fault, hung := do()
	if fault == nil || fault.Benign {
		current.inARow = 0
		return fault
	}
	if overLimit {
		return current.likewise()
	}
	if current.inARow++; current.inARow == 1 {
		current.first = fault
	}
	if hung {
		current.inARow = maxRefusals
	}
	if r.runs == nil {
		r.runs = map[Request]*run{}
	}
	r.runs[request] = current
	return fault
}

func (r *run) likewise() *Fault {
	fault := *r.first
	fault.Message = "held back with others of its kind: " + fault.Message
	return &fault
}
