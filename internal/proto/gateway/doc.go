// Package heddlev1 has what grpc-gateway generates from the API's protos and proto/http.yaml. It is
// apart from the messages, so that programs which use the Go client do not link grpc-gateway.
package heddlev1

import _ "embed" // for the document

// OpenAPI describes the routes, in OpenAPI 2.0.
//
//go:embed heddle.swagger.json
var OpenAPI string
