package access

// Check is what a proxy tells anyone about why a login or an app may not work. It has no detail, since nobody has logged in.
type Check struct {
	Login Finding `json:"login"`
	// App is empty for a tunnel or a port on demand, which nobody reaches without a login.
	App Finding `json:"app"`
}

// Finding is one result of a Check.
type Finding string

// The findings.
const (
	Answers Finding = "answers"
	Down    Finding = "down"
	// Untrusted is about the login service's certificate.
	Untrusted Finding = "untrusted"
	// WantsTLS, WantsNoTLS and WantsLocalhost are about the app.
	WantsTLS       Finding = "wantsTLS"
	WantsNoTLS     Finding = "wantsNoTLS"
	WantsLocalhost Finding = "wantsLocalhost"
)
