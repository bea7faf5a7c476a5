package hadoopconf

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
)

// TokenKind is how Hadoop's clients pick the token for a protocol.
type TokenKind string

// YARN's kinds of token.
const (
	UserToken      TokenKind = "RM_DELEGATION_TOKEN"
	MasterToken    TokenKind = "YARN_AM_RM_TOKEN"
	NodeToken      TokenKind = "NMToken"
	ContainerToken TokenKind = "ContainerToken"
)

// TokenFileVariable names the file from which Hadoop's programs load tokens.
const TokenFileVariable = "HADOOP_TOKEN_FILE_LOCATION"

// A token file starts with this mark, and then a byte for its format.
const (
	tokenFileMark  = "HDTS"
	writableFormat = 0
	protobufFormat = 1
)

var errTokenFile = errors.New("the tokens are not in the form of a Hadoop token file")

// Tokens are the content of a token file: tokens and secrets, each under an alias.
type Tokens struct{ file hadooppb.TokenFile }

// ParseTokens reads a token file in either format. No bytes at all are no tokens.
func ParseTokens(data []byte) (*Tokens, error) {
	t := &Tokens{}
	body, marked := bytes.CutPrefix(data, []byte(tokenFileMark))
	switch {
	case len(data) == 0:
		return t, nil
	case !marked || len(body) == 0 || body[0] > protobufFormat:
		return nil, errTokenFile
	case body[0] == protobufFormat:
		encoded, length := protowire.ConsumeBytes(body[1:])
		if length < 0 || proto.Unmarshal(encoded, &t.file) != nil {
			return nil, errTokenFile
		}
		return t, nil
	}
	in := &writableReader{rest: body[1:]}
	for count := in.number(); count > 0 && !in.failed; count-- {
		t.file.Tokens = append(t.file.Tokens, &hadooppb.TokenFileEntry{
			Alias: in.text(), Token: &hadooppb.Token{Identifier: in.bytes(), Password: in.bytes(), Kind: in.text(), Service: in.text()},
		})
	}
	for count := in.number(); count > 0 && !in.failed; count-- {
		t.file.Secrets = append(t.file.Secrets, &hadooppb.TokenFileEntry{Alias: in.text(), Secret: in.bytes()})
	}
	if in.failed {
		return nil, errTokenFile
	}
	return t, nil // Spark may pad the end with zeros.
}

// Put adds a token in place of any others of its kind.
func (t *Tokens) Put(token *hadooppb.Token) {
	t.Remove(TokenKind(token.GetKind()))
	t.file.Tokens = append(t.file.Tokens, &hadooppb.TokenFileEntry{Alias: token.Kind, Token: token})
}

// Remove drops the tokens of a kind.
func (t *Tokens) Remove(kind TokenKind) {
	t.file.Tokens = slices.DeleteFunc(t.file.Tokens, func(e *hadooppb.TokenFileEntry) bool { return TokenKind(e.GetToken().GetKind()) == kind })
}

// Find returns the first token of a kind, or nil.
func (t *Tokens) Find(kind TokenKind) *hadooppb.Token {
	for _, entry := range t.file.GetTokens() {
		if TokenKind(entry.GetToken().GetKind()) == kind {
			return entry.GetToken()
		}
	}
	return nil
}

// Encode returns a token file in the format that every release of Hadoop reads.
func (t *Tokens) Encode() []byte {
	out := appendNumber(append([]byte(tokenFileMark), writableFormat), len(t.file.GetTokens()))
	for _, entry := range t.file.GetTokens() {
		token := entry.GetToken()
		out = appendFields(out, []byte(entry.GetAlias()), token.GetIdentifier(), token.GetPassword(), []byte(token.GetKind()), []byte(token.GetService()))
	}
	out = appendNumber(out, len(t.file.GetSecrets()))
	for _, entry := range t.file.GetSecrets() {
		out = appendFields(out, []byte(entry.GetAlias()), entry.GetSecret())
	}
	return out
}

// A number up to 127 is one byte. A larger one is longNumber less its length, and then its bytes, high first.
const longNumber = 0x90

func appendNumber(out []byte, number int) []byte {
	if number < 0x80 {
		return append(out, byte(number))
	}
	length := (bits.Len(uint(number)) + 7) / 8
	out = append(out, byte(longNumber-length))
	for i := length - 1; i >= 0; i-- {
		out = append(out, byte(number>>(8*i)))
	}
	return out
}

func appendFields(out []byte, fields ...[]byte) []byte {
	for _, field := range fields {
		out = append(appendNumber(out, len(field)), field...)
	}
	return out
}

// writableReader returns zero values once it has failed.
type writableReader struct {
	rest   []byte
	failed bool
}

func (r *writableReader) take(count int) []byte {
	if r.failed || count < 0 || count > len(r.rest) {
		r.failed = true
		return nil
	}
	taken := r.rest[:count]
	r.rest = r.rest[count:]
	return taken
}

func (r *writableReader) number() (number int) {
	first := r.take(1)
	if r.failed {
		return 0
	}
	if first[0] < 0x80 {
		return int(first[0])
	}
	length := longNumber - int(first[0])
	r.failed = length < 1 || length > 3
	for _, part := range r.take(length) {
		number = number<<8 | int(part)
	}
	return number
}

func (r *writableReader) bytes() []byte { return r.take(r.number()) }

func (r *writableReader) text() *string { return new(string(r.bytes())) }
