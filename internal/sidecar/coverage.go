package sidecar

import (
	"hash/maphash"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// reportLifetime lets a hidden tab miss a report.
	reportLifetime = 3 * maxReportInterval
	// loadTime is how long a new page's script has for its first report. A page that reloads itself would otherwise count as use.
	loadTime = 5 * time.Second
	// openerTime is how long after a tab's load a new WebSocket is taken to be that tab's. A handshake does not name its page.
	openerTime = time.Minute
	// maxSilentPages limits the pages that are remembered for one pagesKey.
	maxSilentPages = 8
)

// coverage knows in which pages the script reports input. The traffic of all other pages counts as use. The script repeats its
// reports, so a new sidecar soon knows what the last one did.
type coverage struct {
	mu      sync.Mutex
	entries map[pagesKey]*pages
}

// pagesKey identifies the pages that one user has open at one origin, in one browser.
type pagesKey struct{ browser, user, origin string }

func (s session) pagesAt(origin string) pagesKey { return pagesKey{s.Browser, s.User, origin} }

type pages struct {
	reportedAt time.Time
	// silent has the pages that were served, and from which no script has reported. Such a page can be open beside one that reports.
	silent []*servedPage
	// lastTab is the page that was last loaded in a tab of its own.
	lastTab *servedPage
}

type servedPage struct {
	path                   pathHash
	servedAt               time.Time
	hasScript, hasReported bool
}

// pathHash stands for a path, which can be long.
type pathHash uint64

var pathSeed = maphash.MakeSeed()

// hashPath takes an escaped path. Browsers and net/url do not escape the same characters.
func hashPath(escaped string) pathHash {
	path, _ := url.PathUnescape(escaped)
	return pathHash(maphash.String(pathSeed, path))
}

func (p *servedPage) isBlind(now time.Time) bool {
	return p != nil && !p.hasReported && (!p.hasScript || now.Sub(p.servedAt) > loadTime)
}

// entry must be called with mu held.
func (c *coverage) entry(key pagesKey) *pages {
	if e := c.entries[key]; e != nil {
		return e
	}
	if len(c.entries) >= maxEntries {
		maps.DeleteFunc(c.entries, func(_ pagesKey, e *pages) bool { return time.Since(e.reportedAt) > reportLifetime })
	}
	// If the map is still full, it is emptied. Traffic then counts until the next reports.
	if c.entries == nil || len(c.entries) >= maxEntries {
		c.entries = map[pagesKey]*pages{}
	}
	c.entries[key] = &pages{}
	return c.entries[key]
}

// Served notes a page that a browser has loaded. isTab is false if it may be in a frame.
func (c *coverage) Served(key pagesKey, path string, isTab, hasScript bool) {
	page := &servedPage{path: hashPath(path), servedAt: time.Now(), hasScript: hasScript}
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entry(key)
	if e.silent = append(e.silent, page); len(e.silent) > maxSilentPages {
		e.silent = slices.Delete(e.silent, 0, 1)
	}
	if isTab {
		e.lastTab = page
	}
}

// Reported notes that the script runs in a page, which has had the given paths.
func (c *coverage) Reported(key pagesKey, paths ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entry(key)
	e.reportedAt = time.Now()
	e.silent = slices.DeleteFunc(e.silent, func(page *servedPage) bool {
		page.hasReported = slices.ContainsFunc(paths, func(path string) bool { return hashPath(path) == page.path })
		return page.hasReported
	})
}

// trafficSource is what is known of the page that has sent a request.
type trafficSource struct {
	pagesKey
	// path is from the Referer. A WebSocket has none, and may have an opener instead.
	path   pathHash
	opener *servedPage
}

// Opener returns the page that has probably opened a new WebSocket, or nil.
func (c *coverage) Opener(key pagesKey) *servedPage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && e.lastTab != nil && time.Since(e.lastTab.servedAt) < openerTime {
		return e.lastTab
	}
	return nil
}

// Covers reports whether the script would report a person's input in the page that some traffic comes from.
func (c *coverage) Covers(from trafficSource) bool {
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[from.pagesKey]
	if e == nil || now.Sub(e.reportedAt) > reportLifetime || from.opener.isBlind(now) {
		return false
	}
	return !slices.ContainsFunc(e.silent, func(page *servedPage) bool { return page.path == from.path && page.isBlind(now) })
}
