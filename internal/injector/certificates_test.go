package injector

import (
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsServedHasLongBeenTrusted(t *testing.T) {
	const host, lifetime = "injector.example.svc", 100 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		var files map[string][]byte
		// earlier is the bundle of an API server that is ten hours behind.
		var earlier []byte
		served := map[time.Time]bool{}
		for range 15 {
			all := usable(files, host, time.Now())
			if all.needSuccessor(time.Now()) {
				successor, err := newCertificate(host, lifetime)
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, successor)
			}
			leaf, roots := all.toServe(time.Now()).Leaf, x509.NewCertPool()
			roots.AppendCertsFromPEM(earlier)
			if _, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: time.Now().Add(lifetime / 10)}); (err != nil && earlier != nil) || len(all) > 2 {
				t.Errorf("with %d certificates: %v", len(all), err)
			}
			files, earlier, served[leaf.NotAfter] = all.files(), all.bundle(), true
			time.Sleep(lifetime / 10)
		}
		if len(served) != 3 {
			t.Errorf("served %d certificates, want 3", len(served))
		}
		files["junk"] = []byte("text")
		if here, elsewhere, later := usable(files, host, time.Now().Add(-time.Hour)), usable(files, "other.example", time.Now()), usable(files, host, time.Now().Add(lifetime)); len(here) != 2 || len(elsewhere)+len(later) > 0 {
			t.Errorf("usable: %d, for another host %d, after an outage %d", len(here), len(elsewhere), len(later))
		}
	})
}
