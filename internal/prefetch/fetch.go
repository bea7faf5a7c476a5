//go:build amd64 || arm64

package prefetch

// firstLines and allLines need at least one span.

//go:noescape
func firstLines(spans *span, count int)

//go:noescape
func allLines(spans *span, count int)
