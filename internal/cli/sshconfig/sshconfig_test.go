package sshconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	domain  = "ssh.login.example.com"
	include = "Include workspace-routing-ssh.login.example.com.conf"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheBlock(t *testing.T) {
	for _, tc := range []struct {
		block Block
		want  string
	}{
		{Block{Command: []string{"/bin/wr", "connect"}, User: "dev"}, "\nHost *." + domain + ` "!*'*"` + "\n  ProxyCommand /bin/wr connect -- '%h'\n  User dev\n"},
		{Block{Command: []string{`/Ana's 100% $x\/wr`}}, `ProxyCommand '/Ana'\''s 100%% $x'\\'/wr' -- '%h'` + "\n"},
		{Block{Command: []string{`C:\Program Files\wr.exe`, "connect"}, ForWindows: true}, `  ProxyCommand "C:\Program Files\wr.exe" connect -- '%h'` + "\n"},
		{Block{Command: []string{"/bin/wr\nHost *"}}, "control character"},
		{Block{User: "dev\n  StrictHostKeyChecking no"}, "not the name of an account"},
	} {
		tc.block.Domain = domain
		if text, err := tc.block.Text(); !strings.Contains(fmt.Sprint(text, err), tc.want) {
			t.Errorf("got %q, %v; want %q", text, err, tc.want)
		}
	}
}

func TestInstallingAndRemovingKeepsTheUsersConfig(t *testing.T) {
	for before, want := range map[string]string{
		"":                           include + "\n",
		"Host *\n  User ana":         include + "\nHost *\n  User ana",
		"Host a\r\n  Port 1\r\n":     include + "\r\nHost a\r\n  Port 1\r\n",
		"\ufeffHost a\n":             "\ufeff" + include + "\nHost a\n",
		"# caf\xe9\n# " + include:    include + "\n# caf\xe9\n# " + include,
		"Include other\nMatch all\n": include + "\nInclude other\nMatch all\n",
	} {
		directory := t.TempDir()
		config, target := filepath.Join(directory, "config"), filepath.Join(t.TempDir(), "dotfile")
		check(t, os.WriteFile(target, []byte(before), 0o640))
		check(t, os.Symlink(target, config))
		has := func(when, want string) {
			t.Helper()
			text, err := os.ReadFile(target)
			check(t, err)
			info, err := os.Stat(config)
			if check(t, err); string(text) != want || info.Mode() != 0o640 {
				t.Errorf("%s: got %q with mode %s, want %q", when, text, info.Mode(), want)
			}
		}
		for range 2 {
			_, err := Install(directory, domain, "block")
			check(t, err)
			has("installed", want)
		}
		for _, want := range []bool{true, false} {
			wasInstalled, err := Remove(directory, domain)
			check(t, err)
			has("removed", before)
			if left, _ := os.ReadDir(directory); wasInstalled != want || len(left) != 1 {
				t.Errorf("it was installed: %t; left: %v", wasInstalled, left)
			}
		}
	}
}

func TestALineThatTheUserHasMoved(t *testing.T) {
	if config := "# mine\n  " + include + " \nHost a\n"; withInclude(config, domain) != config {
		t.Errorf("a line that works was moved: %q", withInclude(config, domain))
	}
	if got := withInclude("Host a\n"+include+"\n", domain); got != include+"\nHost a\n" {
		t.Errorf("a line inside a block gives %q", got)
	}
}

func TestInstallationsAreRemovedOneByOneOrTogether(t *testing.T) {
	directory := filepath.Join(t.TempDir(), ".ssh")
	for _, each := range []string{domain, "ssh.b.example", "ssh.c.example"} {
		_, err := Install(directory, each, "block")
		check(t, err)
	}
	for _, step := range []struct {
		domain string
		left   int
	}{{domain, 2}, {AnyDomain, 0}} {
		_, err := Remove(directory, step.domain)
		check(t, err)
		files, _ := os.ReadDir(directory)
		if config, _ := os.ReadFile(filepath.Join(directory, "config")); len(files) != 1+step.left || strings.Count(string(config), "Include") != step.left {
			t.Errorf("without %s, there are %v and the config %q", step.domain, files, config)
		}
	}
}

func TestAConfigThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for cause, file := range map[string]struct {
		text string
		mode os.FileMode
	}{"UTF-16": {"\xff\xfeH\x00o\x00", 0o600}, "read-only": {"Host a\n", 0o444}} {
		directory := t.TempDir()
		check(t, os.WriteFile(filepath.Join(directory, "config"), []byte(file.text), file.mode))
		_, err := Install(directory, domain, "block")
		if text, _ := os.ReadFile(filepath.Join(directory, "config")); string(text) != file.text || !strings.Contains(fmt.Sprint(err), cause) || !strings.Contains(fmt.Sprint(err), include) {
			t.Errorf("%s: got %v, and the config %q", cause, err, text)
		}
	}
}
