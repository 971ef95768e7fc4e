package sshconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"
)

// AnyDomain makes Remove apply to every installation.
const AnyDomain = "*"

const byteOrderMark = "\ufeff"

func fileName(domain string) string { return "workspace-routing-" + domain + ".conf" }

// includeLine has a relative path, which ssh looks up in ~/.ssh. So it needs no quotes, and works in a config that several machines share.
func includeLine(domain string) string { return "Include " + fileName(domain) }

func isInclude(line, domain string) bool {
	matches, _ := path.Match(includeLine(domain), strings.Join(strings.Fields(line), " ")) // A domain has no bracket.
	return matches
}

// withInclude puts the line first, unless it stands before the first block already. Further down, it would belong to a Host block.
func withInclude(config, domain string) string {
	rest := strings.TrimPrefix(config, byteOrderMark)
	for line := range strings.Lines(rest) {
		if keyword := strings.ToLower(strings.TrimSpace(line)); isInclude(line, domain) {
			return config
		} else if strings.HasPrefix(keyword, "host") || strings.HasPrefix(keyword, "match") {
			break
		}
	}
	lineEnd := "\n"
	if strings.Contains(rest, "\r\n") {
		lineEnd = "\r\n"
	}
	return strings.TrimSuffix(config, rest) + includeLine(domain) + lineEnd + strings.TrimPrefix(withoutInclude(config, domain), byteOrderMark)
}

func withoutInclude(config, domain string) string {
	rest := strings.TrimPrefix(config, byteOrderMark)
	var kept strings.Builder
	kept.WriteString(strings.TrimSuffix(config, rest))
	for line := range strings.Lines(rest) {
		if !isInclude(line, domain) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// Install writes a block's text to a file of its own in an SSH directory, and includes that from the config. It returns the file's path.
func Install(directory, domain, text string) (file string, _ error) {
	file = filepath.Join(directory, fileName(domain))
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	} else if err := atomic.WriteFile(file, strings.NewReader(text)); err != nil {
		return "", err
	}
	if _, err := editConfig(directory, func(config string) string { return withInclude(config, domain) }); err != nil {
		return "", fmt.Errorf("%s is written, but you have to put the line %q at the top of your SSH config yourself: %w", file, includeLine(domain), err)
	}
	return file, nil
}

// Remove undoes Install, and reports whether there was anything to undo.
func Remove(directory, domain string) (wasInstalled bool, err error) {
	files, _ := fs.Glob(os.DirFS(directory), fileName(domain)) // A domain has no bracket.
	for _, file := range files {
		err = errors.Join(err, os.Remove(filepath.Join(directory, file)))
	}
	wasIncluded, editErr := editConfig(directory, func(config string) string { return withoutInclude(config, domain) })
	if editErr != nil {
		editErr = fmt.Errorf("you have to take the line %q out of your SSH config yourself: %w", includeLine(domain), editErr)
	}
	return len(files) > 0 || wasIncluded, errors.Join(err, editErr)
}

// editConfig keeps the config's mode, and follows a symbolic link, as into a repository of dotfiles.
func editConfig(directory string, edit func(config string) string) (changed bool, _ error) {
	file, mode := filepath.Join(directory, "config"), fs.FileMode(0o600)
	var before []byte
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		if file, err = filepath.EvalSymlinks(file); err != nil {
			return false, err
		}
		info, err := os.Stat(file)
		if err != nil {
			return false, err
		} else if before, err = os.ReadFile(file); err != nil {
			return false, err
		}
		mode = info.Mode().Perm()
	}
	switch after := edit(string(before)); {
	case after == string(before):
		return false, nil
	case strings.Contains(after, "\x00"):
		return false, fmt.Errorf("%s is not text in UTF-8; it may have been saved as UTF-16", file)
	case mode&0o200 == 0:
		return false, fmt.Errorf("%s is read-only", file)
	default:
		return true, atomic.WriteFile(file, strings.NewReader(after))
	}
}
