package injector

import (
	"crypto/tls"
	"encoding/pem"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/util/cert"
)

// backdating is how far client-go sets a new certificate's NotBefore into the past, to allow for clock skew.
const backdating = time.Hour

// certificate is a self-signed serving certificate. Its successor is created at half of its lifetime and served from three quarters,
// when every API server has long trusted both. The schedule depends only on the time, so replicas need no coordination.
type certificate struct {
	tls.Certificate
	// file is the chain and the key, as PEM.
	file []byte
}

func newCertificate(host string, lifetime time.Duration) (certificate, error) {
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: backdating + lifetime})
	if err != nil {
		return certificate{}, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	return certificate{pair, slices.Concat(chain, key)}, err
}

func (c certificate) lifetime() time.Duration {
	return c.Leaf.NotAfter.Sub(c.Leaf.NotBefore) - backdating
}

// certificates is sorted with the oldest first.
type certificates []certificate

// usable parses the Secret's data, and skips certificates that have expired, are for another host or are malformed.
func usable(files map[string][]byte, host string, now time.Time) (found certificates) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if pair, err := tls.X509KeyPair(files[name], files[name]); err == nil && pair.Leaf.VerifyHostname(host) == nil && now.Before(pair.Leaf.NotAfter) {
			found = append(found, certificate{pair, files[name]})
		}
	}
	slices.SortStableFunc(found, func(a, b certificate) int { return a.Leaf.NotBefore.Compare(b.Leaf.NotBefore) })
	return found
}

func (all certificates) needSuccessor(now time.Time) bool {
	return len(all) == 0 || all[len(all)-1].Leaf.NotAfter.Sub(now) <= all[len(all)-1].lifetime()/2
}

// toServe returns the oldest certificate with over a quarter of its lifetime left, or else the newest. The list must not be empty.
func (all certificates) toServe(now time.Time) *tls.Certificate {
	for i := range len(all) - 1 {
		if all[i].Leaf.NotAfter.Sub(now) > all[i].lifetime()/4 {
			return &all[i].Certificate
		}
	}
	return &all[len(all)-1].Certificate
}

// checkInterval is short enough that no step of the rotation is late by more than a fortieth of the lifetime.
func (all certificates) checkInterval() time.Duration {
	return min(time.Minute, max(all[0].lifetime()/40, 100*time.Millisecond))
}

func (all certificates) files() map[string][]byte {
	files := map[string][]byte{}
	for i, c := range all {
		files[strconv.Itoa(i+1)+".pem"] = c.file
	}
	return files
}

// bundle returns the CAs of all certificates as PEM, for the webhook's caBundle.
func (all certificates) bundle() (bundle []byte) {
	for _, c := range all {
		chain := c.Certificate.Certificate
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: chain[len(chain)-1]})...)
	}
	return bundle
}
