package naming

// The built-in routing classes that have a login.
const (
	// OIDCClass uses our login service and our sidecar.
	OIDCClass = "oidc"
	// OpenShiftOAuthClass uses OpenShift's oauth-proxy, and names people by their OpenShift user names.
	OpenShiftOAuthClass = "openshift-oauth"
)
