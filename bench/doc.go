// Package bench measures the scheduler's core, through the calls that the server makes, with the
// ledger and per-user metrics on. Every benchmark checks what was placed and ends with an audit.
// Run them with `make bench`.
//
// This package is not an API: it holds only benchmarks.
package bench
