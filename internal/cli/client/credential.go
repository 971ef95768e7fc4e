package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

// Each installation has one stored credential. That of the default login is in credential.json, where earlier releases look for
// their only one. The others are in the directory otherLogins.
const (
	defaultLogin = "credential.json"
	otherLogins  = "logins"
	loginLock    = "login.lock"
)

// ErrNotLoggedIn means that no credential is stored for the login service in question.
var ErrNotLoggedIn = errors.New("you are not logged in")

var errExpired = errors.New("has expired")

// Credential is the content of the file that "auth login" writes.
type Credential struct {
	LoginURL string    `json:"loginUrl"`
	User     string    `json:"user"`
	Expiry   time.Time `json:"expiry"`
	Token    string    `json:"token"`
	CABundle string    `json:"caBundle,omitempty"`
}

// IsExpired goes by this machine's clock.
func (c Credential) IsExpired() bool { return !time.Now().Before(c.Expiry) }

// configFile returns the path of a file in the program's own directory.
func configFile(name string) (string, error) {
	directory, err := os.UserConfigDir()
	return filepath.Join(directory, "workspace-routing", name), err
}

func otherLogin(loginURL string) string {
	return filepath.Join(otherLogins, url.QueryEscape(strings.TrimPrefix(loginURL, "https://"))+".json")
}

func readCredential(name string) (stored Credential, _ error) {
	file, err := configFile(name)
	if err != nil {
		return stored, ErrNotLoggedIn
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, ErrNotLoggedIn
	} else if err != nil {
		return stored, err
	}
	if json.Unmarshal(text, &stored) != nil || stored.LoginURL == "" {
		return Credential{}, fmt.Errorf("%s is damaged; run: workspace-routing auth login URL", file)
	}
	return stored, nil
}

// Load returns the stored credential for a login service, or the default one if loginURL is empty. It may have expired.
func Load(loginURL string) (Credential, error) {
	stored, err := readCredential(defaultLogin)
	if loginURL != "" && stored.LoginURL != loginURL {
		// The check keeps a renamed file from sending its credential to another service.
		if stored, err = readCredential(otherLogin(loginURL)); err == nil && stored.LoginURL != loginURL {
			stored, err = Credential{}, ErrNotLoggedIn
		}
	}
	if !errors.Is(err, ErrNotLoggedIn) {
		return stored, err
	}
	switch others := Logins(); {
	case loginURL != "":
		return stored, fmt.Errorf("%w at %s; run: workspace-routing auth login %[2]s", err, loginURL)
	case len(others) > 0:
		return stored, fmt.Errorf("%w at a default login service; pass --login-url, or choose one, as in: workspace-routing auth switch %s", err, others[0].LoginURL)
	}
	return stored, fmt.Errorf("%w; run: workspace-routing auth login URL (in a pod, set WORKSPACE_ROUTING_TOKEN_FILE)", err)
}

// Logins returns the stored credentials that can be read, the default one first.
func Logins() (all []Credential) {
	names := []string{defaultLogin}
	if directory, err := configFile(otherLogins); err == nil {
		entries, _ := os.ReadDir(directory) // Without that directory, there are no others.
		for _, entry := range entries {
			names = append(names, filepath.Join(otherLogins, entry.Name()))
		}
	}
	for _, name := range names {
		stored, err := readCredential(name)
		isListed := slices.ContainsFunc(all, func(c Credential) bool { return c.LoginURL == stored.LoginURL })
		if err == nil && !isListed && (name == defaultLogin || name == otherLogin(stored.LoginURL)) {
			all = append(all, stored)
		}
	}
	return all
}

// storedToken returns an expired credential too, with an error that wraps errExpired.
func storedToken(loginURL string) (string, error) {
	stored, err := Load(loginURL)
	if err == nil && stored.IsExpired() {
		err = fmt.Errorf("your login at %s %w; run: workspace-routing auth login %[1]s", loginURL, errExpired)
	}
	return stored.Token, err
}

// save stores the credential, and leaves the choice of the default login as it is.
func (c Credential) save() error {
	if current, _ := readCredential(defaultLogin); current.LoginURL == c.LoginURL {
		return c.writeTo(defaultLogin)
	}
	return c.writeTo(otherLogin(c.LoginURL))
}

// SaveAsDefault stores the credential as the default login, and keeps the previous default as one of the others.
func (c Credential) SaveAsDefault() error {
	if previous, err := readCredential(defaultLogin); err == nil && previous.LoginURL != c.LoginURL {
		if err := previous.writeTo(otherLogin(previous.LoginURL)); err != nil {
			return err
		}
	}
	if err := c.writeTo(defaultLogin); err != nil {
		return err
	}
	return removeFile(otherLogin(c.LoginURL))
}

// writeTo atomically replaces a file with one that only its owner can read.
func (c Credential) writeTo(name string) error {
	file, err := configFile(name)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return err
	}
	// The new file gets the mode of the old one, if there is one.
	if err := os.Chmod(file, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return atomic.WriteFile(file, bytes.NewReader(text))
}

func removeFile(name string) error {
	file, err := configFile(name)
	if err == nil {
		err = os.Remove(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Forget deletes the credential for a login service, or the default one if loginURL is empty. The record of tunnels goes with the last.
func Forget(loginURL string) (err error) {
	if current, _ := readCredential(defaultLogin); loginURL == "" || loginURL == current.LoginURL {
		loginURL, err = current.LoginURL, removeFile(defaultLogin)
	}
	if err = errors.Join(err, removeFile(otherLogin(loginURL))); err != nil || len(Logins()) > 0 {
		return err
	}
	// What is left holds no secret, so errors do not matter.
	_, _ = removeFile(otherLogins), removeFile(loginLock)
	for _, directory := range historyDirectories() {
		_ = os.RemoveAll(directory)
	}
	return nil
}
