// Package storedv1 holds the records that the store keeps. They are not an API, but every later
// release must read what this one wrote: add fields, and change none.
package storedv1
