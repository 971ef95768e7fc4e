package access

// Check is the response of CheckPath: a diagnosis of the login service and the app. It needs no login, so it has no details.
type Check struct {
	Login CheckResult `json:"login"`
	// App is empty for a tunnel or a port on demand, which anonymous callers may not probe.
	App CheckResult `json:"app"`
}

// CheckResult is one result of a Check.
type CheckResult string

// The results. CheckUntrusted is about the login service's certificate, and the CheckNeeds results are about the app.
const (
	CheckOK             CheckResult = "answers"
	CheckDown           CheckResult = "down"
	CheckUntrusted      CheckResult = "untrusted"
	CheckNeedsTLS       CheckResult = "wantsTLS"
	CheckNeedsNoTLS     CheckResult = "wantsNoTLS"
	CheckNeedsLocalhost CheckResult = "wantsLocalhost"
)
