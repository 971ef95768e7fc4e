package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// quietTime is how long the attempts to connect have to pause before one wakes a workspace again.
	quietTime = 5 * time.Minute
	// refreshInterval is how often an open tunnel is recorded. Its end may never be, because ssh kills its ProxyCommand.
	refreshInterval = 2 * time.Second
	// clockMargin allows for the cluster's times, which are whole seconds from two clocks.
	clockMargin = 3 * time.Second
)

// isReconnect reports whether an attempt to connect to a sleeping workspace is probably a program's retry. last is when a
// connection was last open, or an attempt last failed because of the sleep. It is zero if there has been neither.
func isReconnect(last, asleepSince, now time.Time) bool {
	// A time far in the future is from before the clock was set back.
	return now.Sub(last).Abs() < quietTime && !last.Before(asleepSince.Add(-clockMargin))
}

// history has the time that isReconnect needs, for one endpoint. The processes of one user share it as the modification time of an
// empty file, which needs neither a lock nor a format.
type history struct {
	// name is the file's name, or empty if the time is kept only in memory.
	name string

	mu   sync.Mutex
	open int
	last time.Time
}

func historyName(address string) string {
	digest := sha256.Sum256([]byte(address))
	return hex.EncodeToString(digest[:16])
}

// historyDirectories returns the directory beside the credential, and the one to use if that is read-only.
func historyDirectories() (directories []string) {
	if directory, err := configFile("tunnels"); err == nil {
		directories = append(directories, directory)
	}
	return append(directories, filepath.Join(os.TempDir(), fmt.Sprint("workspace-routing-tunnels-", os.Getuid())))
}

// lastAt returns the latest time that any process has recorded.
func (h *history) lastAt(now time.Time) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.last
	if h.open > 0 {
		last = now
	}
	for _, directory := range historyDirectories() {
		if info, err := os.Lstat(filepath.Join(directory, h.name)); h.name != "" && err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// record returns an error if other processes will not learn of the time.
func (h *history) record(at time.Time) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Only the wall clock goes on while a laptop is suspended.
	if h.last = at.Round(0); h.name == "" {
		return nil
	}
	var errs []error
	for _, directory := range historyDirectories() {
		err := touch(directory, h.name, at)
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func touch(directory, name string, at time.Time) error {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	// Another user may have created the temporary directory. A root follows no link that leads out of it.
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), root.Chtimes(name, at, at))
}

// track records a connection as open until the returned function is called.
func (h *history) track(ctx context.Context) (end func()) {
	count := func(change int) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.open += change
	}
	count(1)
	ctx, cancel := context.WithCancel(ctx)
	var refresher sync.WaitGroup
	// Errors are reported only when they matter, which is when a workspace is woken.
	if h.name != "" {
		refresher.Go(func() {
			for ticks := time.Tick(refreshInterval); ctx.Err() == nil; {
				_ = h.record(time.Now().Add(refreshInterval))
				select {
				case <-ctx.Done():
				case <-ticks:
				}
			}
		})
	}
	return func() {
		cancel()
		refresher.Wait()
		_ = h.record(time.Now())
		count(-1)
	}
}
