package main

import (
	"bufio"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// asProgram makes the test binary act as the program.
const asProgram = "WORKSPACE_ROUTING_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAfterSIGTERMTheSidecarServesForAsLongAsTheAppDoes(t *testing.T) {
	// Health checks need no login, so they stand in for people's requests. The app holds the one at /slow until it is released.
	arrived, release := make(chan struct{}), make(chan struct{})
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			close(arrived)
			<-release
		}
		w.WriteHeader(http.StatusTeapot)
	}))
	directory := t.TempDir()
	mount := func(healthPath string) {
		endpoint := access.Endpoint{App: access.App{Port: int32(app.Listener.Addr().(*net.TCPAddr).Port)}, HealthPath: healthPath}
		policy, err := json.Marshal(access.Policy{
			LoginURL: "https://login.example.com", KeysURL: "http://127.0.0.1:1/keys", SessionSeconds: 60, Endpoints: map[string]access.Endpoint{"ide": endpoint},
		})
		check(t, err)
		check(t, os.WriteFile(filepath.Join(directory, "new"), policy, 0o600))
		check(t, os.Rename(filepath.Join(directory, "new"), filepath.Join(directory, access.PolicyFile)))
	}
	mount("")
	check(t, os.WriteFile(filepath.Join(directory, access.SessionKeyFile), []byte(strings.Repeat("k", 32)), 0o600))

	free := httptest.NewServer(nil)
	free.Close()
	sidecar := exec.CommandContext(t.Context(), os.Args[0], "--directory", directory, "--listen", free.Listener.Addr().String())
	sidecar.Env = append(os.Environ(), asProgram+"=1")
	output, err := sidecar.StderrPipe()
	check(t, err)
	check(t, sidecar.Start())
	log := bufio.NewScanner(output)
	awaitLog := func(text string) {
		t.Helper()
		for log.Scan() {
			if strings.Contains(log.Text(), text) {
				return
			}
		}
		t.Fatalf("the sidecar has exited without logging %q", text)
	}
	reachesApp := func(path string) bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, free.URL+path, nil)
		request.Host, request.Close = "shop-ide.example.com", true
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusTeapot
	}
	for deadline := time.Now().Add(time.Minute); !reachesApp("/healthz"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the sidecar does not serve")
		}
	}

	// The app is in its preStop hook. New connections are taken, and a new policy is put in force.
	check(t, sidecar.Process.Signal(syscall.SIGTERM))
	awaitLog("Stopping once the apps have stopped")
	mount("/slow")
	awaitLog("A policy is in force")
	finished := make(chan bool)
	go func() { finished <- reachesApp("/slow") }()
	select {
	case <-arrived:
	case <-finished:
		t.Fatal("a request after SIGTERM has not reached the app")
	}

	// The app has stopped listening, and is finishing a request. The next policy shows that the sidecar is still running.
	check(t, app.Listener.Close())
	mount("")
	awaitLog("A policy is in force")
	close(release)
	if !<-finished {
		t.Error("the request that was under way has failed")
	}
	app.Close()
	check(t, sidecar.Wait())
}
