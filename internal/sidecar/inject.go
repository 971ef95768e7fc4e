package sidecar

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// downloadCookie has the path of a link with the attribute download that has just been clicked, escaped a second time.
// The script sets it, because nothing else tells Firefox's request for such a link from a page load.
const downloadCookie = access.CookiePrefix + "download"

func isMarkedDownload(r *http.Request) bool {
	path, _ := url.PathUnescape(web.Cookie(r, downloadCookie))
	return path != "" && hashPath(path) == hashPath(r.URL.EscapedPath())
}

// loadsDocument reports whether a browser will show the response to a request as a page, in a tab or a frame, if it is HTML.
func loadsDocument(r *http.Request) bool {
	isShown := (web.IsNavigation(r) || web.IsFormPost(r)) && strings.Contains(r.Header.Get("Accept"), "text/html")
	return isShown && r.Header.Get("Range") == "" && !isMarkedDownload(r)
}

// getsScript reports whether the response to a forwarded request gets the script if it is a document.
func (scope *requestScope) getsScript() bool { return scope.wantsScript && scope.isDocumentLoad }

// isDocument reports whether the response to a document load is a page in which a script could run.
func isDocument(response *http.Response) bool {
	status, header := response.StatusCode, response.Header
	hasPage := status >= http.StatusOK && status < http.StatusNoContent || status >= http.StatusBadRequest
	mediaType, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return hasPage && strings.EqualFold(strings.TrimSpace(mediaType), "text/html") && !isAttachment(header) && !isSandboxed(header)
}

// mayBeOtherPage reports whether a browser may show a response as a page although its type is not text/html.
func mayBeOtherPage(header http.Header) bool {
	mediaType := header.Get("Content-Type")
	return (mediaType == "" || strings.HasPrefix(mediaType, "application/xhtml+xml")) && !isAttachment(header)
}

// isAttachment reports whether a browser saves a response as a file, as it does for every type of disposition but inline.
func isAttachment(header http.Header) bool {
	kind, _, _ := strings.Cut(header.Get("Content-Disposition"), ";")
	return kind != "" && !strings.Contains(kind, "=") && !strings.EqualFold(strings.TrimSpace(kind), "inline")
}

// scriptETagPrefix begins the ETag of a page with the script, which also has the script's version and the app's own ETag.
const scriptETagPrefix = `W/"workspace-routing.`

func markETag(header http.Header) {
	if etag := header.Get("Etag"); etag != "" {
		header.Set("Etag", scriptETagPrefix+scriptVersion+"."+base64.RawURLEncoding.EncodeToString([]byte(etag))+`"`)
	}
}

// restoreETag lets the app confirm a cached response only if that has the script exactly when a new one would get it.
func restoreETag(header http.Header, getsScript bool) {
	rest, hasScript := strings.CutPrefix(header.Get("If-None-Match"), scriptETagPrefix)
	if !hasScript && !getsScript {
		return
	}
	encoded, isCurrent := strings.CutPrefix(strings.TrimSuffix(rest, `"`), scriptVersion+".")
	if etag, err := base64.RawURLEncoding.DecodeString(encoded); getsScript && hasScript && isCurrent && err == nil {
		header.Set("If-None-Match", string(etag))
	} else {
		header.Del("If-None-Match")
		header.Del("If-Modified-Since")
	}
}

// acceptOnlyGzip keeps an app from choosing an encoding whose decoder would take megabytes for each response.
func acceptOnlyGzip(header http.Header) {
	for coding := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		if strings.TrimSpace(coding) == "gzip" {
			header.Set("Accept-Encoding", "gzip")
			return
		}
	}
	header.Set("Accept-Encoding", "identity")
}

// mayTransform reports whether the sidecar can change a page's bytes, and whether the app allows that.
func mayTransform(header http.Header) bool {
	_, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	charset, encoding := strings.ToLower(parameters["charset"]), strings.ToLower(strings.Join(header["Content-Encoding"], ","))
	isUTF16 := strings.HasPrefix(charset, "utf-16") || strings.HasPrefix(charset, "unicode") || charset == "ucs-2"
	return !isUTF16 && (encoding == "" || encoding == "identity" || encoding == "gzip") &&
		!strings.Contains(strings.ToLower(strings.Join(header["Cache-Control"], ",")), "no-transform")
}

// headerWithScript returns the header for a page with the script, or nil if that would outgrow a router's buffer.
func headerWithScript(original http.Header, origin string) http.Header {
	header := maps.Clone(original)
	for _, name := range []string{cspHeader, cspReportOnlyHeader} {
		delete(header, name)
		for _, policies := range original[name] {
			header.Add(name, allowScript(policies, origin))
		}
	}
	markETag(header)
	for _, name := range []string{"Accept-Ranges", "Content-Digest", "Content-Md5", "Digest", "Repr-Digest"} {
		delete(header, name)
	}
	if web.HeaderRoom(header) < 0 && web.HeaderRoom(original) >= 0 {
		return nil
	}
	return header
}

// addScript adds the script to a page, and reports whether it could. It waits for the page's first bytes, and no longer.
func addScript(response *http.Response, origin string) (isAdded bool, err error) {
	header := headerWithScript(response.Header, origin)
	if header == nil {
		return false, nil
	}
	var body io.Reader = response.Body
	isCompressed := strings.EqualFold(header.Get("Content-Encoding"), "gzip")
	if isCompressed {
		decompressor, err := gzip.NewReader(body)
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		// Bytes after the end of the compressed page must not make the whole response fail.
		decompressor.Multistream(false)
		body = decompressor
	}
	first := make([]byte, 1<<10)
	n, err := io.ReadAtLeast(body, first, len(utf8BOM))
	// After an error the body returns it again, and the proxy then cuts the response short.
	first = first[:n]
	isAdded = err == nil && !bytes.HasPrefix(first, []byte("\xff\xfe")) && !bytes.HasPrefix(first, []byte("\xfe\xff"))
	if isAdded {
		response.Header, body = header, insertScript(first, body)
	} else {
		body = io.MultiReader(bytes.NewReader(first), body)
	}
	if isCompressed {
		body, response.ContentLength = newCompressor(body), -1
		response.Header.Del("Content-Length")
	} else if isAdded && response.ContentLength > 0 {
		response.ContentLength += int64(len(scriptTag))
		header.Set("Content-Length", strconv.FormatInt(response.ContentLength, 10))
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return isAdded, nil
}

// compressor compresses each piece of its source by itself. So it holds nothing back, and needs no window between reads.
type compressor struct {
	source io.Reader
	writer *gzip.Writer
	ready  bytes.Buffer
	err    error
}

func newCompressor(source io.Reader) *compressor {
	c := &compressor{source: source}
	c.writer, _ = gzip.NewWriterLevel(&c.ready, gzip.StatelessCompression) // The level is valid.
	return c
}

func (c *compressor) Read(data []byte) (n int, _ error) {
	for c.ready.Len() == 0 && c.err == nil {
		// Writing to memory cannot fail.
		if n, c.err = c.source.Read(data); n > 0 {
			_, _ = c.writer.Write(data[:n])
		}
		if errors.Is(c.err, io.EOF) {
			_ = c.writer.Close()
		}
	}
	if c.ready.Len() == 0 {
		return 0, c.err
	}
	return c.ready.Read(data)
}

// rewriteDocument adds the script to the response to a request that loads a document, if the endpoint wants it, and notes the page.
func rewriteDocument(response *http.Response, scope *requestScope, mayChange bool, pages *coverage) (err error) {
	r, hasScript := response.Request, false
	switch {
	case response.StatusCode == http.StatusNotModified && scope.wantsScript:
		// The browser applies this header to the page in its cache, which has the script; see restoreETag.
		if header := headerWithScript(response.Header, scope.origin); header != nil {
			response.Header = header
		}
		hasScript = true
	case mayBeOtherPage(response.Header) && response.StatusCode == http.StatusOK:
	case !isDocument(response):
		return nil
	case mayChange:
		hasScript, err = addScript(response, scope.origin)
	}
	// The page around a frame sees that frame's input, and the frame's script leaves the reports to it. Behind a service worker,
	// any page may be a frame.
	if mayBeFrame := web.IsFrame(r) || hasScript && web.IsForwardedNavigation(r); !mayBeFrame && !web.IsPrefetch(r) {
		pages.Served(scope.pagesAt(scope.origin), r.URL.EscapedPath(), !web.IsForwardedNavigation(r), hasScript)
	}
	return err
}
