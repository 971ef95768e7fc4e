package doctor

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestDiagnoseWarnings(t *testing.T) {
	t.Parallel()
	waiting, silent := brokenf(routerAdvice, "waiting"), passedf("exists")
	with := func(found finding, events string, err error) finding {
		return diagnoseWarnings(found, parse[[]corev1.Event](t, "["+events+"]"), err, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	}
	const taken = `{reason: Rejected, message: taken, source: {component: nginx}, lastTimestamp: "2030-01-01T11:55:00Z"}`
	const older = `{reason: Old, message: over, lastTimestamp: "2030-01-01T11:00:00Z"}`
	const repeated = `{reason: Again, message: still, reportingComponent: other, eventTime: "2030-01-01T10:00:00.000000Z", series: {lastObservedTime: "2030-01-01T11:59:00.000000Z"}}`
	expect(t,
		row{"none", with(silent, "", nil), silent},
		row{"the latest", with(waiting, older+","+taken+","+older, nil), finding{broken, `5m ago, from "nginx": "Rejected: taken"`, routerAdvice}},
		row{"a series", with(waiting, taken+","+repeated, nil), finding{broken, `1m ago, from "other": "Again: still"`, ""}},
		row{"without waiting for an address", with(silent, taken, nil), finding{warning, "Rejected: taken", routerAdvice}},
		row{"control codes", with(waiting, `{message: "a\e[2J\nok\u202e"}`, nil), finding{broken, `a\x1b[2J\nok\u202e"`, ""}},
		row{"forbidden", with(waiting, "", errForbidden), finding{broken, "Events cannot be read", routerAdvice}},
	)
}
