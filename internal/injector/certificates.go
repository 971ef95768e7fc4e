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

// backdating is what the library allows for clocks that differ.
const backdating = time.Hour

// certificate is self-signed. A successor is made at half its life and takes over at three quarters,
// by when every API server has long trusted both. All replicas go by that clock, and need not agree on anything else.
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

// spent is the share of its life that is over.
func (c certificate) spent(now time.Time) float64 {
	made := c.Leaf.NotBefore.Add(backdating)
	return now.Sub(made).Seconds() / c.Leaf.NotAfter.Sub(made).Seconds()
}

// certificates has the oldest first.
type certificates []certificate

// usable leaves out what has expired, is for another host, or cannot be read.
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
	return len(all) == 0 || all[len(all)-1].spent(now) >= 0.5
}

// toServe returns the oldest that is less than three quarters spent, or else the newest. There has to be one.
func (all certificates) toServe(now time.Time) *tls.Certificate {
	for i := range len(all) - 1 {
		if all[i].spent(now) < 0.75 {
			return &all[i].Certificate
		}
	}
	return &all[len(all)-1].Certificate
}

// again is when to look again: often enough that no step is late by more than a fortieth of a life.
func (all certificates) again() time.Duration {
	leaf := all[0].Leaf
	return min(time.Minute, max(leaf.NotAfter.Sub(leaf.NotBefore.Add(backdating))/40, 100*time.Millisecond))
}

func (all certificates) files() map[string][]byte {
	files := map[string][]byte{}
	for i, c := range all {
		files[strconv.Itoa(i+1)+".pem"] = c.file
	}
	return files
}

// bundle has the CA of each.
func (all certificates) bundle() (bundle []byte) {
	for _, c := range all {
		chain := c.Certificate.Certificate
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: chain[len(chain)-1]})...)
	}
	return bundle
}
