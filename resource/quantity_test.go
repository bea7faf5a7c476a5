package resource

import (
	"math"
	"strings"
	"testing"
)

func TestParseName(t *testing.T) {
	for text, want := range map[string]Name{"cpu": CPU, "VCores": CPU, "Memory": Memory, "example.com/fpga-2": "example.com/fpga-2"} {
		if got, err := ParseName(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", "2gpu", "-x", "a b", "a=b", "a,b", "gpü", strings.Repeat("a", 64)} {
		if got, err := ParseName(text); err == nil {
			t.Errorf("%q: got %q, want an error", text, got)
		}
	}
}

var goodQuantities = []struct {
	name Name
	text string
	want Quantity
}{
	{CPU, "2", 2000}, {CPU, "0.5", 500}, {CPU, ".5", 500}, {CPU, "500m", 500}, {CPU, " +1.001 ", 1001}, {CPU, "010", 10_000}, {CPU, "-0", 0},
	{Memory, "4G", 4 << 30}, {Memory, "4GB", 4 << 30}, {Memory, "4Gi", 4 << 30}, {Memory, "4 GiB", 4 << 30}, {Memory, "4gb", 4 << 30},
	{Memory, "512m", 512 << 20}, {Memory, "1.5Ki", 1536}, {Memory, "1.1Ki", 1127}, {Memory, "3B", 3}, {Memory, "0", 0},
	{Memory, "2Ti", 2 << 40}, {Memory, "7Ei", 7 << 60},
	{GPU, "8", 8}, {GPU, "2.0", 2}, {GPU, "9223372036854775807", math.MaxInt64},
}

var badQuantities = []struct {
	name       Name
	text, says string
}{
	{CPU, "", "not a number"}, {CPU, "two", "not a number"}, {CPU, "1.2.3", "not a number"}, {CPU, "-1", "negative"},
	{CPU, "0.0001", "finer than 1m"}, {CPU, "1,5", "comma"}, {CPU, "2Gi", "not in cores"}, {CPU, "500M", "not in cores"},
	{CPU, "9223372036854776", "too large"}, {CPU, strings.Repeat("1", 65), "longer than 64"},
	{Memory, "512", "needs a unit"}, {Memory, "4X", "unknown unit"}, {Memory, "4Gigs", "unknown unit"}, {Memory, "1e9", "unknown unit"},
	{Memory, "8Ei", "too large"}, {Memory, "-1Gi", "negative"},
	{GPU, "0.5", "not a whole number"}, {GPU, "1k", "not a whole number"}, {GPU, "9223372036854775808", "too large"},
}

func TestParseQuantity(t *testing.T) {
	for _, c := range goodQuantities {
		if got, err := ParseQuantity(c.name, c.text); got != c.want || err != nil {
			t.Errorf("%s %q: got %d, %v; want %d", c.name, c.text, got, err, c.want)
		}
	}
	for _, c := range badQuantities {
		_, err := ParseQuantity(c.name, c.text)
		if err == nil || !strings.HasPrefix(err.Error(), string(c.name)+": ") || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %q: got %v; want an error that names the kind and says %q", c.name, c.text, err, c.says)
		}
	}
}

func TestFormatQuantity(t *testing.T) {
	for _, c := range []struct {
		name     Name
		quantity Quantity
		want     string
	}{
		{CPU, 0, "0"}, {CPU, 1, "0.001"}, {CPU, 1500, "1.5"}, {CPU, 100 * Core, "100"},
		{Memory, 0, "0"}, {Memory, 1000, "1000B"}, {Memory, 1536 * MiB, "1536Mi"}, {Memory, 4 * GiB, "4Gi"}, {Memory, 1024 * PiB, "1Ei"},
		{GPU, 1024, "1024"},
	} {
		if got := FormatQuantity(c.name, c.quantity); got != c.want {
			t.Errorf("%s %d: got %q, want %q", c.name, c.quantity, got, c.want)
		}
	}
}

func FuzzParseQuantity(f *testing.F) {
	for _, c := range goodQuantities {
		f.Add(c.text)
	}
	for _, c := range badQuantities {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []Name{CPU, Memory, GPU} {
			quantity, err := ParseQuantity(name, text)
			if err != nil {
				continue
			}
			written := FormatQuantity(name, quantity)
			if again, err := ParseQuantity(name, written); quantity < 0 || again != quantity || err != nil {
				t.Errorf("%s %q read as %d, was written as %q, and read again as %d, %v", name, text, quantity, written, again, err)
			}
		}
	})
}
