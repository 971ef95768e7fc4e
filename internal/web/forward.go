package web

import "net/http"

// Forward runs a reverse proxy so that an answer may begin while the request's body is still being read.
// Go's HTTP/1 server would otherwise close the body then, and the proxy would cut the answer short.
func Forward(proxy http.Handler, w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy.ServeHTTP(w, r)
	// An unread body would break the connection's next request (go.dev/issue/68560).
	// One that waits to be asked for may never come, and the server then ends the connection anyway.
	if r.Header.Get("Expect") == "" {
		_ = r.Body.Close()
	}
}
