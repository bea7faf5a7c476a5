// Package heddlev1 is Heddle's gRPC API, generated from the .proto files beside it.
//
// This package is part of Heddle's stable API: later releases only add to it.
package heddlev1
