package access

// Check is what a proxy tells anyone about why a login or an app may not work. It has no detail, since nobody has logged in.
type Check struct {
	Login CheckResult `json:"login"`
	// App is empty for a tunnel or a port on demand, which nobody reaches without a login.
	App CheckResult `json:"app"`
}

// CheckResult is one result of a Check.
type CheckResult string

// The findings.
const (
	CheckOK   CheckResult = "answers"
	CheckDown CheckResult = "down"
	// CheckUntrusted is about the login service's certificate.
	CheckUntrusted CheckResult = "untrusted"
	// CheckNeedsTLS, CheckNeedsNoTLS and CheckNeedsLocalhost are about the app.
	CheckNeedsTLS       CheckResult = "wantsTLS"
	CheckNeedsNoTLS     CheckResult = "wantsNoTLS"
	CheckNeedsLocalhost CheckResult = "wantsLocalhost"
)
