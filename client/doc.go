// Package client runs work on a Heddle cluster.
//
// A job lists its tasks, and Heddle runs them to the end: see [Client.Submit] and [Client.Wait].
// A driven app decides as it goes how many containers it wants, and what runs in them: see
// [Client.Drive] and [Client.DriveAsMaster].
//
// A restart of the manager, a failover or a broken connection is no error. A call waits until the
// manager is back or its context ends, and takes effect once however often it has to be sent. Give
// a context a deadline to bound that wait.
//
// Test errors with [errors.Is] against the Err variables, and use [errors.As] with [*Error] to
// learn which field was at fault.
//
// This package is part of Heddle's stable API. A later release may add fields to its structs, kinds
// of [Event], and values to its string types. So name the fields in a literal, and pass over what
// you do not know in a switch.
package client
