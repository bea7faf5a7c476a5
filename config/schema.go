package config

import _ "embed" // for the schema

//go:embed queues.schema.json
var schema string

// Schema returns a JSON Schema of the queue file, for editors. Parse does not use it.
func Schema() string { return schema }
