// Package service measures the whole service on Linux: the built heddle as a server and as nm-sim,
// on loopback, with its state on disk under $TMPDIR and a scrape every 5 seconds. Every benchmark
// checks what happened. `make bench` runs them all, and this runs one:
//
//	go test ./bench/service -run '^$' -bench Service/Throughput/insecure -timeout 0 -nodes 1000 -profiles /tmp/profiles
//
// Neighbours times one user's submissions beside the worst that another can do:
//
//	go test ./bench/service -run '^$' -bench Neighbours/Huge/kill -benchtime 1x -timeout 0
//
// `go test ./bench/service -v -args -h` lists the flags. The package's test runs each measure at a
// tiny scale, and looks at no speed.
//
// This package is not an API: it holds only benchmarks.
package service
