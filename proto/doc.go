// Package proto holds the .proto files of every wire and stored format, each beside its generated code.
// After editing one, run "go generate ./proto".
package proto

//go:generate go tool -modfile=../tools/go.mod buf generate
