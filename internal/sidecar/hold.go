package sidecar

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxHoldFormBytes = 1 << 10

// serveHold lets a program in the pod keep the workspace awake. The responses are plain text, for the log of a job.
func (s *Sidecar) serveHold(w http.ResponseWriter, r *http.Request, sleep *access.Sleep) {
	if !isFromPod(r) {
		writeText(w, http.StatusForbidden, "Only a program inside the workspace's pod can call this, at localhost. From outside, use: workspace-routing keep-awake")
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		writeText(w, http.StatusMethodNotAllowed, "Use POST, as in: curl -X POST '"+r.Host+access.KeepAwakePath+"?for=6h'")
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxHoldFormBytes)
	length, err := parseHold(r.FormValue(access.ParamFor), sleep)
	if err != nil {
		s.log.Info("Hold refused", "err", err)
		writeText(w, http.StatusBadRequest, "The hold is not changed: "+err.Error()+".")
		return
	}
	remaining := s.activity.Hold(length, sleep).Round(time.Second)
	s.log.Info("Hold from inside the pod", "for", length, "remaining", remaining, "maySleep", sleep != nil)
	switch {
	case sleep == nil:
		writeText(w, http.StatusOK, "This workspace does not sleep, so it needs no hold.")
	case length == 0:
		writeText(w, http.StatusOK, "The pod's hold has ended. The idle time counts from now.")
	default:
		writeText(w, http.StatusOK, fmt.Sprintf("The pod's hold keeps this workspace from sleeping for the next %s.", remaining))
	}
}

func writeText(w http.ResponseWriter, status int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	web.WriteStatus(w, status)
	_, _ = fmt.Fprintln(w, line)
}

func parseHold(text string, sleep *access.Sleep) (time.Duration, error) {
	if text == "" {
		return 0, errors.New("the parameter for is missing from the query or the form; give a duration such as for=6h, or for=0 to end the hold")
	}
	switch length, err := access.ParseDuration(text); {
	case err != nil:
		return 0, err
	case length < 0:
		return 0, fmt.Errorf("%.100q is negative; for=0 ends the hold", text)
	case sleep == nil || length <= maxHold(sleep):
		return length, nil
	case sleep.MaxHoldSeconds == 0:
		return 0, errors.New("the admin allows no holds (sleep.max_hold is 0)")
	}
	return 0, fmt.Errorf("the longest hold that the admin allows is %s (sleep.max_hold); a longer job can call again before that ends", access.FormatDuration(maxHold(sleep)))
}

// relayedPrefixes start the names of the headers that show that a request comes from a browser's page or through a proxy.
// Node's fetch also sends Sec-Fetch-Mode, so that one is not among them.
var relayedPrefixes = []string{"origin", "sec-fetch-site", "forwarded", "x-forwarded-", "x-real-ip", "via"}

// isFromPod reports whether a program in the pod has sent a request itself. A loopback address alone does not show that: a service
// mesh's proxy connects from one, and so does a browser that runs in the pod or reaches it through a port-forward.
func isFromPod(r *http.Request) bool {
	for name := range r.Header {
		if hasAnyPrefix(name, relayedPrefixes) {
			return false
		}
	}
	remote, _ := netip.ParseAddrPort(r.RemoteAddr)
	local, isKnown := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host, _ := web.SplitHost(r.Host)
	return remote.Addr().IsLoopback() && isKnown && local.IP.IsLoopback() && isLocalName(host)
}
