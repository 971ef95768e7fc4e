package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// ErrNotLoggedIn means that no credential is stored.
var ErrNotLoggedIn = errors.New("you are not logged in; run: workspace-routing auth login URL (in a pod, set WORKSPACE_ROUTING_TOKEN_FILE)")

// Credential is the content of credential.json, which "auth login" writes.
type Credential struct {
	LoginURL string    `json:"loginUrl"`
	User     string    `json:"user"`
	Expiry   time.Time `json:"expiry"`
	Token    string    `json:"token"`
	CABundle string    `json:"caBundle,omitempty"`
}

// CredentialFile returns the path of the stored credential.
func CredentialFile() (string, error) {
	directory, err := os.UserConfigDir()
	return filepath.Join(directory, "workspace-routing", "credential.json"), err
}

// Load returns the stored credential, which may have expired.
func Load() (stored Credential, _ error) {
	file, err := CredentialFile()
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

// loadFor returns the stored credential only if it is for loginURL, so that no other service gets it. An empty URL matches.
func loadFor(loginURL string) (Credential, error) {
	stored, err := Load()
	if err == nil && loginURL != "" && loginURL != stored.LoginURL {
		return Credential{}, fmt.Errorf("you are logged in at %s, and not at %s; run: workspace-routing auth login %[2]s", stored.LoginURL, loginURL)
	}
	return stored, err
}

func storedToken(loginURL string) (string, error) {
	stored, err := loadFor(loginURL)
	if err == nil && !time.Now().Before(stored.Expiry) {
		return "", fmt.Errorf("your login at %s has expired; run: workspace-routing auth login", loginURL)
	}
	return stored.Token, err
}

// save atomically replaces the credential's file with one that only its owner can read.
func (c Credential) save() error {
	file, err := CredentialFile()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(file), "credential-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(json.NewEncoder(temp).Encode(c), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), file)
}

// Forget deletes the credential, if there is one, and the record of tunnels.
func Forget() error {
	for _, directory := range historyDirectories() {
		_ = os.RemoveAll(directory) // What is left has only times, which soon stop counting.
	}
	file, err := CredentialFile()
	if err == nil {
		err = os.Remove(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
