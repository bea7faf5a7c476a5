package resource

import (
	"maps"
	"strings"
	"testing"
)

func TestListIsReadAndWrittenInOrder(t *testing.T) {
	list, err := ParseList(" gpu=1, fpga=2,Memory = 8G,vcores=500m,")
	if want := (List{CPU: 500, Memory: 8 * GiB, GPU: 1, "fpga": 2}); !maps.Equal(list, want) || err != nil {
		t.Fatalf("got %v, %v; want %v", list, err, want)
	}
	if got, want := list.String(), "cpu=0.5,memory=8Gi,fpga=2,gpu=1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadLists(t *testing.T) {
	for text, says := range map[string]string{
		"cpu":            "not NAME=AMOUNT",
		"cpu=1,vcores=2": "cpu is given twice",
		"=1":             "resource name",
		"memory=8":       "needs a unit",
	} {
		if _, err := ParseList(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want an error that says %q", text, err, says)
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add("cpu=4,memory=8Gi")
	f.Add(" vcores = 500m,,example.com/fpga=1")
	f.Fuzz(func(t *testing.T, text string) {
		list, err := ParseList(text)
		if err != nil {
			return
		}
		if again, err := ParseList(list.String()); !maps.Equal(again, list) || err != nil {
			t.Errorf("%q read as %v, and again as %v, %v", text, list, again, err)
		}
	})
}
