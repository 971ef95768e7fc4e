// Package sshconfig writes the OpenSSH config that leads an installation's host names to "connect", and includes it in the user's own.
package sshconfig

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Block is the config for one installation. It sets nothing about host keys, so those are checked as for any other host.
type Block struct {
	Domain string
	// User is empty to leave the account to the user's own config.
	User string
	// Command has the words of the ProxyCommand, without the host name.
	Command []string
	// ForWindows means that ssh may start the command without a shell.
	ForWindows bool
}

var (
	plainUser = regexp.MustCompile(`^[\pL\pN_][-\pL\pN_.@]*$`)
	plainWord = regexp.MustCompile(`^[-A-Za-z0-9_./:=@+]+$`)
)

// Text returns the block as ssh reads it.
func (b Block) Text() (string, error) {
	var words []string
	for _, word := range b.Command {
		if strings.ContainsFunc(word, unicode.IsControl) {
			return "", fmt.Errorf("an SSH config cannot hold %q, which has a control character", word)
		}
		words = append(words, strings.ReplaceAll(b.quote(word), "%", "%%"))
	}
	// Before 9.6, OpenSSH passes any host name to the shell, even one from a Git submodule's URL. So the name is quoted, and the
	// block excludes names that have the quote.
	text := fmt.Sprintf("# A workspace's host name is NAME.NAMESPACE.%s\nHost *.%[1]s \"!*'*\"\n  ProxyCommand %s -- '%%h'\n", b.Domain, strings.Join(words, " "))
	if b.User == "" {
		return text, nil
	} else if !plainUser.MatchString(b.User) {
		return "", fmt.Errorf("%q is not the name of an account", b.User)
	}
	return text + "  User " + b.User + "\n", nil
}

func (b Block) quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case b.ForWindows:
		return `"` + word + `"`
	}
	// ssh checks that the line's quotes match, and lets a backslash escape a quote even between single quotes.
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(word) + "'"
}
