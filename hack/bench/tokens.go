package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// The measures of a sidecar with what the real login service has issued. Each ends in withSession or withToken.
const (
	credentialCPU = "tokens: CPU, µs for each request"
	withSession   = " with a session"
	withToken     = " with a token"
)

// turns are short and many, so that both meet the same noise.
const turns = 20

// tokens loads one sidecar with a session and with a token in turn.
func tokens(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		return l.asSite(ctx, func(at *site) error {
			origin := at.shop.Status.ExposedEndpoints["tools"][0].URL
			session, sessionErr := at.sessionAt(ctx, origin)
			token, tokenErr := at.tokenAt(ctx, origin)
			if err := errors.Join(sessionErr, tokenErr); err != nil {
				return err
			}
			return at.alternate(ctx, s, origin, map[string]http.Header{withSession: session, withToken: token})
		})
	})
}

func (at *site) alternate(ctx context.Context, s samples, origin string, credentials map[string]http.Header) error {
	requests, cpuSeconds, seconds := map[string]float64{}, map[string]float64{}, map[string]float64{}
	if _, err := load(ctx, at.sidecarAddress, origin, credentials[withSession], warmUp); err != nil {
		return err
	}
	for turn := range 2 * turns {
		with := []string{withSession, withToken, withToken, withSession}[turn%4]
		before, _, beforeErr := usage(at.sidecar.PID())
		start := time.Now()
		answers, err := load(ctx, at.sidecarAddress, origin, credentials[with], 2**loadTime/turns)
		after, _, afterErr := usage(at.sidecar.PID())
		if err := errors.Join(err, beforeErr, afterErr); err != nil {
			return err
		}
		requests[with] += answers
		cpuSeconds[with] += after - before
		seconds[with] += time.Since(start).Seconds()
	}
	for with := range credentials {
		s.add(credentialCPU+with, 1e6*cpuSeconds[with]/requests[with])
		s.add("tokens: requests/s"+with, requests[with]/seconds[with])
	}
	return nil
}

func (at *site) sessionAt(ctx context.Context, origin string) (http.Header, error) {
	browser, err := at.browserOf(ctx, origin, owner)
	address, parseErr := url.Parse(origin)
	if err := errors.Join(err, parseErr); err != nil {
		return nil, err
	}
	return cookieHeader(browser.Jar.Cookies(address)), nil
}

// tokenAt exchanges a ServiceAccount's token, as an agent does.
func (at *site) tokenAt(ctx context.Context, origin string) (http.Header, error) {
	_, createErr := at.Kubectl(ctx, "", "--namespace=default", "create", "serviceaccount", agent)
	subject, err := at.Kubectl(ctx, "", "--namespace=default", "create", "token", agent, "--audience="+at.loginURL)
	if err := errors.Join(createErr, err); err != nil {
		return nil, err
	}
	form := url.Values{"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "subject_token": {subject}, "resource": {origin}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, at.loginURL+access.TokenPath, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := at.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New("the token exchange answered " + response.Status)
	}
	var issued access.TokenResponse
	err = json.NewDecoder(response.Body).Decode(&issued)
	return http.Header{access.TokenHeader: {issued.AccessToken}}, err
}
