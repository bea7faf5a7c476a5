//go:build !amd64 && !arm64

package prefetch

func firstLines(*span, int) {}

func allLines(*span, int) {}
