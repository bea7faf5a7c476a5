// Package textfile turns the bytes of a file into text. A file is UTF-8, unless a byte-order mark
// says that it is UTF-16. The mark is dropped, and a byte that is not text becomes U+FFFD, which
// does no harm in a comment and which readers refuse in a value.
package textfile

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func decoder() transform.Transformer {
	return transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder())
}

// Decode returns the content of a file as UTF-8.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), data) // These decoders replace what they cannot read.
	return text
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// Read returns the text of a file.
func Read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return Decode(data), err
}
