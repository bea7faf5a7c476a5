package web

import (
	_ "embed" // for the page
	"html/template"
	"net/http"
	"strings"
)

//go:embed signin.html
var signInPage string

// signInPolicy allows no script at all.
const signInPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// NewSignInPage returns what answers a browser that is not signed in. The problem may be nil.
func NewSignInPage() func(w http.ResponseWriter, problem error) {
	page := template.Must(template.New("sign-in").Parse(signInPage))
	return func(w http.ResponseWriter, problem error) {
		header := w.Header()
		header.Set("Content-Type", contentType("signin.html"))
		header.Set("Content-Security-Policy", signInPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin") // With none, the form would be posted with no origin.
		header.Set("Cache-Control", "no-store")
		w.WriteHeader(http.StatusUnauthorized)
		text := ""
		if problem != nil {
			text = problem.Error()
			text = strings.ToUpper(text[:1]) + text[1:]
		}
		_ = page.Execute(w, text) // A viewer who has gone needs no answer.
	}
}
