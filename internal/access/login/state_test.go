package login

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const loginOrigin = "https://login.example.com"

func keysDirectory(t *testing.T) string {
	directory := t.TempDir()
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(directory, "1.pem"), key, 0o600))
	return directory
}

func newKeyring(t *testing.T) keyring {
	keys, err := readKeys(keysDirectory(t))
	check(t, err)
	return keys
}

func TestState(t *testing.T) {
	ours, others := newKeyring(t), newKeyring(t)
	for _, tc := range []struct {
		name   string
		reader cookies
		after  time.Duration
		// renamed passes the cookie off as that of another login.
		renamed bool
		want    error
	}{
		{name: "right", reader: cookies{loginOrigin, ours}, after: access.AttemptLifetime - time.Second},
		{name: "a new key signs", reader: cookies{loginOrigin, slices.Concat(others, ours)}},
		{name: "expired", reader: cookies{loginOrigin, ours}, after: access.AttemptLifetime + time.Second, want: pageStaleLogin},
		{name: "key withdrawn", reader: cookies{loginOrigin, others}, want: pageStaleLogin},
		{name: "another service", reader: cookies{"https://other.example", ours}, want: pageStaleLogin},
		{name: "another login", reader: cookies{loginOrigin, ours}, renamed: true, want: pageStaleLogin},
	} {
		synctest.Test(t, func(t *testing.T) {
			login, r, saved, taken := newState(asked), httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder(), httptest.NewRecorder()
			check(t, cookies{loginOrigin, ours}.saveState(saved, r, login))
			time.Sleep(tc.after)
			id := login.State
			if tc.renamed {
				id = "other"
			}
			r.AddCookie(&http.Cookie{Name: stateCookie + id, Value: saved.Result().Cookies()[0].Value})
			got, err := tc.reader.takeState(taken, r, id)
			if !errors.Is(err, tc.want) {
				t.Fatalf("%s: got %v, want %v", tc.name, err, tc.want)
			}
			if err == nil {
				equal(t, tc.name, got, login)
				equal(t, tc.name+": the cookie's age", taken.Result().Cookies()[0].MaxAge, -1)
			}
		})
	}
}
