package protocol

import (
	"strings"
	"testing"
	"unicode/utf8"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestClipCutsBetweenCharacters(t *testing.T) {
	clipped := Clip("a" + strings.Repeat("é", MaxMessageBytes))
	if !utf8.ValidString(clipped) || len(clipped) != MaxMessageBytes-1 {
		t.Errorf("got %d bytes, valid: %t", len(clipped), utf8.ValidString(clipped))
	}
}

func TestWord(t *testing.T) {
	for value, want := range map[heddlev1.Reason]string{
		heddlev1.Reason_REASON_NEVER_FITS: "never-fits", heddlev1.Reason_REASON_UNSPECIFIED: "", 9999: "",
	} {
		if got := Word(value); got != want {
			t.Errorf("%v is %q, want %q", value, got, want)
		}
	}
}
