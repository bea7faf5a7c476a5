package client

// NewWithDialOptions is New on a network of the test's.
var NewWithDialOptions = newClient
