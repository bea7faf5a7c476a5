// Package e2e holds the tests that run the built programs as real processes, on loopback.
package e2e
