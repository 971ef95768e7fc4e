package login

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestStalledExchangesDoNotHoldUpOthers(t *testing.T) {
	const stalled = 100
	arrived, release := make(chan struct{}, stalled), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer slow.Close()
	defer close(release)
	client := *newRig(t).oidc.client
	client.Timeout = 0
	for range stalled {
		go func() {
			if response, err := client.Get(slow.URL); err == nil {
				response.Body.Close()
			}
		}()
	}
	for i := range stalled {
		select {
		case <-arrived:
		case <-time.After(time.Minute):
			t.Fatalf("only %d requests have reached the provider", i)
		}
	}
}
