package web

import (
	"embed"
	"net/http"
	"path"
)

//go:embed static
var files embed.FS

// contentType does not ask the system, whose table may have a type for scripts that browsers refuse.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "application/octet-stream"
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType(name))
	if !unchanged(w, r, tagOf(content)) {
		_, _ = w.Write(content) // A viewer who has gone needs no answer.
	}
}
