package httpcall

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// ParseURL reads the setting named key. Its errors never quote the URL, which may hold a secret.
func ParseURL(key, text string) (*url.URL, error) {
	const fix = `write it like "https://example.com/path"`
	if text == "" {
		return nil, fmt.Errorf("%s is missing; %s", key, fix)
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s is not an http or https URL; %s", key, fix)
	}
	return u, nil
}

// PathSegment escapes text so that it stays one segment of a URL's path.
func PathSegment(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return url.PathEscape(text)
}

// FitsHeader reports whether text can be the value of a header.
func FitsHeader(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }
