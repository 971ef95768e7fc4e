package sidecar

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// usesIn plays a tunnel's traffic, and returns how often it counts as use. A step is c or s, for the client or the server, with a
// number of bytes or a text. A dot is a second of silence.
func usesIn(t *testing.T, start, traffic string) (uses int) {
	synctest.Test(t, func(*testing.T) {
		m := &tunnelMeter{record: func() { uses++ }}
		play := func(steps string) {
			for step := range strings.FieldsSeq(steps) {
				from, data := side(strings.IndexByte("cs", step[0])), []byte(step[1:])
				if size, err := strconv.Atoi(step[1:]); err == nil {
					data = make([]byte, size)
				}
				if step == "." {
					time.Sleep(time.Second)
					synctest.Wait()
				} else {
					m.observe(from, data)
				}
			}
		}
		play(start)
		uses = 0
		play(traffic + " . . .")
	})
	return uses
}

const sshStart = "sSSH-2.0-OpenSSH_10.5 cSSH-2.0-OpenSSH_10.5 c1600 s1100"

// The sizes were recorded between the client and the server of OpenSSH 10.5.
func TestSSHKeepAlivesAreNotUseAndKeysAre(t *testing.T) {
	for _, tc := range []struct{ cipher, serverAlive, clientAlive, key, arrow string }{
		{"chacha20-poly1305", "c52 s28", "s60 c36", "c36 s36", "c44 s44"},
		{"aes256-gcm", "c52 s36", "s68 c36", "c36 s36", "c52 s52"},
		{"aes128-ctr, umac-64-etm", "c44 s28", "s60 c28", "c28 s28", "c44 s44"},
		{"aes128-ctr, hmac-sha2-256-etm", "c68 s52", "s84 c52", "c52 s52", "c68 s68"},
		{"aes128-ctr, hmac-sha2-512-etm", "c100 s84", "s116 c84", "c84 s84", "c100 s100"},
		{"aes128-ctr, hmac-sha2-256", "c80 s48", "s80 c48", "c64 s64", "c64 s64"},
		{"aes128-ctr, hmac-sha2-512", "c112 s80", "s112 c80", "c96 s96", "c96 s96"},
		{"aes128-ctr, hmac-sha1", "c68 s36", "s68 c36", "c52 s52", "c52 s52"},
	} {
		withoutEcho, _, _ := strings.Cut(tc.key, " ")
		for _, keepAlive := range []string{"", tc.serverAlive, tc.clientAlive, tc.serverAlive + " " + tc.clientAlive} {
			idle := strings.Repeat(keepAlive+" . ", 5)
			equal(t, tc.cipher+": uses in "+idle, usesIn(t, sshStart, idle), 0)
			for _, typed := range []string{tc.key, tc.arrow, withoutEcho} {
				uses := usesIn(t, sshStart, idle+typed+" . "+idle)
				equal(t, tc.cipher+": "+typed+" counts among "+keepAlive, uses > 0, true)
				equal(t, tc.cipher+": later keep-alives after "+typed, usesIn(t, sshStart+" "+typed+" . "+idle, idle), 0)
			}
		}
	}
}

func TestWhatCountsInATunnel(t *testing.T) {
	for _, tc := range []struct {
		name, start, traffic string
		want                 bool
	}{
		{"sshd's keep-alives with no channel", sshStart, "s52 c28 . s52 c28", false},
		{"keep-alives that cross", sshStart, "c52 s60 c36 s28", false},
		{"a keep-alive in one piece with a reply", sshStart, "c52 s88 c36", false},
		{"a slow reply", sshStart, "c52 . s28", false},
		{"a job's line with the size of a keep-alive", sshStart, "s60", true},
		{"a key that is taken for a reply", sshStart, "s60 c36 c36", true},
		{"a key with obfuscated timing", sshStart, "c36 s36 c36 s36 c36 s36", true},
		{"a new key exchange", sshStart, "c1644 s988 c1252 s1320 c80 s28", true},
		{"compressed keep-alives, which look like keys", sshStart, "c36 s36", true},
		{"a query with the sizes of a keep-alive", "c8 s1", "c52 s28", true},
		{"a query to a server that claims to be SSH", "sSSH-2.0-x c8", "c52 s28", true},
		{"one byte", "", "c1", true},
		{"a greeting that nobody answers", "", "sSSH-2.0-OpenSSH_10.5", false},
		{"a server that goes on sending", "", "s20 s20", true},
		{"silence", "c8 s1", "", false},
	} {
		equal(t, tc.name, usesIn(t, tc.start, tc.traffic) > 0, tc.want)
	}
}
