package sidecar

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	scriptPath = "/.workspace-routing/activity.js"
	// reportPath takes a scriptReport and returns a sleepStatus.
	reportPath     = "/.workspace-routing/activity"
	maxReportBytes = 16 << 10
	// maxReportInterval is also the shortest at which a browser runs the timers of a hidden tab.
	maxReportInterval = time.Minute
)

//go:embed activity.js
var script []byte

var (
	scriptDigest  = sha256.Sum256(script)
	scriptVersion = base64.RawURLEncoding.EncodeToString(scriptDigest[:6])
	// scriptHash is for the attribute integrity, by which a content security policy can allow this script and no other.
	scriptHash = "sha256-" + base64.StdEncoding.EncodeToString(scriptDigest[:])
	// scriptTag blocks the parser, so that the script listens before the app's scripts can stop an event. It precedes any <base>.
	scriptTag = `<script src="` + scriptPath + `?` + scriptVersion + `" integrity="` + scriptHash + `"></script>`
)

// scriptReport is what the script sends. A tab can outlive a sidecar, so this and sleepStatus may only gain optional fields.
type scriptReport struct {
	// Page is the path at which the page was loaded.
	Page string `json:"page"`
	// Input means that there has been input since the last report.
	Input bool `json:"input"`
}

// sleepStatus has durations in milliseconds. For a workspace that does not sleep it has only the interval between reports.
type sleepStatus struct {
	Interval int64 `json:"interval"`
	// SleepsIn is a lower bound, because the controller also heeds other pods.
	SleepsIn   *int64 `json:"sleepsIn,omitempty"`
	WarnBefore int64  `json:"warnBefore,omitempty"`
	WakeURL    string `json:"wakeURL,omitempty"`
}

func statusFor(p *access.Policy, usage access.Usage) sleepStatus {
	if p.Sleep == nil {
		return sleepStatus{Interval: maxReportInterval.Milliseconds()}
	}
	idleTime := max(time.Duration(p.Sleep.AfterSeconds)*time.Second, access.MinIdleTime)
	return sleepStatus{
		Interval:   min(maxReportInterval, idleTime/4).Milliseconds(),
		SleepsIn:   new(max(idleTime-usage.IdleFor, usage.HeldFor, 0).Milliseconds()),
		WarnBefore: min(access.WarningTime, idleTime/2).Milliseconds(),
		WakeURL:    p.LoginURL + access.WaitPath + "?" + access.ParamURL + "=",
	}
}

// serveScript serves the script and takes its reports. It does so in every workspace, since a tab or a service worker's cache may
// have the script from before a change of the policy.
func (s *Sidecar) serveScript(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	switch r.URL.Path {
	case scriptPath:
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.RawQuery == scriptVersion {
			w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
		}
		_, _ = w.Write(script)
	case reportPath:
		s.serveReport(w, r, scope)
	default:
		return true
	}
	return false
}

func (s *Sidecar) serveReport(w http.ResponseWriter, r *http.Request, scope *requestScope) {
	var report scriptReport
	if r.Method != http.MethodPost || scope.byToken || json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReportBytes)).Decode(&report) != nil {
		writeText(w, http.StatusBadRequest, "This address takes only the reports of the script that detects input in a page.")
		return
	}
	if report.Input {
		s.activity.Record(access.Use{Kind: access.UseInput, User: scope.User})
		s.sessions.Touch(scope.session, scope.policy, time.Now())
	}
	if scope.wantsScript {
		_, currentPage := splitURL(r.Referer())
		s.coverage.Reported(scope.pagesAt(scope.origin), report.Page, currentPage)
	}
	web.WriteJSON(w, http.StatusOK, statusFor(&scope.policy.Policy, s.activity.Usage(scope.policy.Sleep)))
}
