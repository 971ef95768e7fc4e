//go:build browser || apps

package test

// publishTied is publish for a workspace that may sleep. Its sidecar starts with a policy that says so.
func (s *stage) publishTied(name, sleepAfter string, list ...string) {
	s.t.Helper()
	s.applyTied(name, sleepAfter, endpoints(list...))
	s.awaitMaySleep(name, "SleepsWhenIdle")
	s.publishWith(name, owner+", podSelector: {app: "+name+"}, "+sleepAfter, list...)
}
