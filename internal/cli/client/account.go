package client

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

func readAccountToken(file string) (token string, audiences []string, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", nil, fmt.Errorf("read the token file: %w", err)
	}
	token = strings.TrimSpace(string(text))
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, access.AccountAlgorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return "", nil, fmt.Errorf("%s does not hold a ServiceAccount's token", file)
	}
	return token, claims.Audience, nil
}

// audienceOf returns the login service's URL from a token's only audience, which the pod's author has chosen.
func audienceOf(file string) (string, error) {
	_, audiences, err := readAccountToken(file)
	if err != nil {
		return "", err
	}
	if len(audiences) == 1 && !strings.HasPrefix(audiences[0], "https://kubernetes.default") {
		if loginURL, err := naming.HTTPSOrigin(audiences[0]); err == nil {
			return loginURL, nil
		}
	}
	return "", fmt.Errorf("the token in %s is for %q; give it the login service's URL as its only audience", file, audiences)
}

// accountToken returns a ServiceAccount's token only if loginURL is among its audiences, so that it is sent nowhere else.
func accountToken(file, loginURL string) (string, error) {
	token, audiences, err := readAccountToken(file)
	if err == nil && !slices.Contains(audiences, loginURL) && !slices.Contains(audiences, loginURL+"/") {
		return "", fmt.Errorf("the token in %s is for another audience, %q; it has to be for %s", file, audiences, loginURL)
	}
	return token, err
}
