package sidecar

import "slices"

// side is one end of a connection.
type side int

const (
	clientSide side = iota
	appSide
)

// keepAlive has the bytes of an encrypted SSH keep-alive, and of its reply.
type keepAlive struct{ request, reply int }

// keepAlives has the sizes that OpenSSH sends without compression. The first of each row is a global request. The second is a
// request on a channel, which sshd sends if one is open. A key and its echo have equal sizes, so they match no pair.
var keepAlives = []keepAlive{
	{52, 28}, {60, 36}, // chacha20-poly1305
	{52, 36}, {68, 36}, // AES-GCM, and AES-CTR with umac-128-etm or hmac-sha1
	{44, 28}, {60, 28}, // AES-CTR with umac-64-etm
	{68, 52}, {84, 52}, // AES-CTR with hmac-sha2-256-etm
	{100, 84}, {116, 84}, // AES-CTR with hmac-sha2-512-etm
	{80, 48},  // AES-CTR with hmac-sha2-256
	{112, 80}, // AES-CTR with hmac-sha2-512
}

func isKeepAliveRequest(size int) bool {
	return slices.ContainsFunc(keepAlives, func(k keepAlive) bool { return k.request == size })
}

// unanswered has, for each side of an SSH connection, the size of a packet that is a keep-alive if the right reply follows, or 0.
// If no reply comes, that packet was data.
type unanswered [2]int

// after returns the state after one side has sent a number of bytes, and reports whether those show that the connection is in use.
func (u unanswered) after(from side, size int) (_ unanswered, isUse bool) {
	peer := 1 - from
	for _, k := range keepAlives {
		// When both sides send keep-alives, a side's own request can arrive in one piece with its reply.
		if rest := size - k.reply; k.request == u[peer] && (rest == 0 || isKeepAliveRequest(rest)) {
			u[peer], size = 0, rest
			break
		}
	}
	if !isKeepAliveRequest(size) {
		return u, size > 0
	}
	// An earlier packet that has had no reply was data.
	isUse, u[from] = u[from] != 0, size
	return u, isUse
}
