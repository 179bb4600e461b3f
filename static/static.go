// Package static embeds the console's style sheet, script and icons.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

// Prefix is the path that the files are served under.
const Prefix = "/static/"

//go:embed console.css pages.css console.js favicon.svg
var files embed.FS

// Icons is a sheet of SVG symbols. Pages carry it, since browsers disagree on which content
// security rule covers a sheet that is loaded by its URL.
//
//go:embed icons.svg
var Icons string

var checksums = sync.OnceValue(func() map[string]string {
	sums := map[string]string{}
	names, _ := fs.Glob(files, "*") // embedded files are always readable
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum := sha256.Sum256(content)
		sums[name] = hex.EncodeToString(sum[:6])
	}
	return sums
})

// URL returns a file's address, which changes with its content.
func URL(name string) string { return Prefix + checksums()[name] + "/" + name }

// Serve answers a request for an address from [URL]. During an upgrade, a page from one replica
// may ask another for a file with a different checksum: it is served, but not to be kept.
func Serve(w http.ResponseWriter, r *http.Request) {
	asked, name, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Prefix), "/")
	sum, known := checksums()[name]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	if asked == sum {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, name)
}
