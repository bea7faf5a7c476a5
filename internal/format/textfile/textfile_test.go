package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                        "",
		"é\r\n":                   "é\r\n",
		"\ufeffé\n":               "é\n",
		"\xff\xfe\xe9\x00\n\x00":  "é\n",
		"\xfe\xff\x00\xe9\x00\n":  "é\n",
		"\xff\xfea\x00\n":         "a\ufffd",
		"caf\xe9\n":               "caf\ufffd\n",
		"\ufeffcaf\xe9\n":         "caf\ufffd\n",
		strings.Repeat("é", 9000): strings.Repeat("é", 9000),
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(data))))
		if got := string(Decode([]byte(data))); got != want || string(streamed) != want || err != nil {
			t.Errorf("%.20q: got %.20q, and as a stream %.20q, %v; want %.20q", data, got, streamed, err, want)
		}
	}
}
