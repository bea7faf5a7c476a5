// Package resource holds amounts of cpu, memory and other named resources, and reads and
// writes them the way people spell them.
//
// This package is part of Heddle's stable API.
package resource

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Name is a kind of resource, in lower case.
type Name string

// The kinds that every cluster knows. Others come from nodes and the queue file.
const (
	CPU    Name = "cpu"
	Memory Name = "memory"
	GPU    Name = "gpu"
)

// Quantity is an amount in its kind's base unit: thousandths of a core for cpu, bytes for
// memory, and whole things for every other kind.
type Quantity int64

// Units of cpu and memory.
const (
	Core Quantity = 1000

	KiB Quantity = 1 << 10
	MiB Quantity = 1 << 20
	GiB Quantity = 1 << 30
	TiB Quantity = 1 << 40
	PiB Quantity = 1 << 50
)

const (
	maxNameLength     = 63
	maxQuantityLength = 64
	binaryPrefixes    = "kmgtpe"
)

// ParseName reads the name of a kind. Letter case is ignored, and "vcores" means cpu.
func ParseName(text string) (Name, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if name == "vcores" {
		return CPU, nil
	}
	if name == "" || len(name) > maxNameLength {
		return "", fmt.Errorf("a resource name must have 1 to %d characters", maxNameLength)
	}
	for i, c := range name {
		letter := c >= 'a' && c <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789-_./", c)) {
			return "", fmt.Errorf("resource name %q must start with a letter and hold only letters, digits and - _ . /", text)
		}
	}
	return Name(name), nil
}

// ParseQuantity reads an amount of the named kind: cores for cpu ("2", "0.5", "500m"), a
// number with a binary unit for memory ("4G", "4gb", "4 GiB"), and a whole number otherwise.
func ParseQuantity(name Name, text string) (Quantity, error) {
	if len(text) > maxQuantityLength {
		return 0, fmt.Errorf("%s: the amount is longer than %d characters", name, maxQuantityLength)
	}
	quantity, err := parseQuantity(name, strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%s: %q %w", name, text, err)
	}
	return quantity, nil
}

func parseQuantity(name Name, text string) (Quantity, error) {
	unsigned := strings.TrimPrefix(strings.TrimPrefix(text, "+"), "-")
	unit := strings.TrimLeft(unsigned, "0123456789.")
	number, ok := new(big.Rat).SetString(unsigned[:len(unsigned)-len(unit)])
	switch {
	case strings.HasPrefix(unit, ","):
		return 0, errors.New("has a comma: write decimals with a point, and no thousands separator")
	case !ok:
		return 0, errors.New("is not a number")
	case strings.Contains(text[:len(text)-len(unsigned)], "-") && number.Sign() != 0:
		return 0, errors.New("is negative")
	case number.Sign() == 0 && unit == "":
		return 0, nil
	}
	scale, err := unitScale(name, strings.TrimSpace(unit))
	if err != nil {
		return 0, err
	}
	number.Mul(number, new(big.Rat).SetInt64(int64(scale)))
	whole := new(big.Int).Quo(number.Num(), number.Denom())
	if !number.IsInt() {
		switch name {
		case Memory: // 1.1Gi is a fair thing to write, and nobody means part of a byte.
			whole.Add(whole, big.NewInt(1))
		case CPU:
			return 0, errors.New("is finer than 1m, a thousandth of a core")
		default:
			return 0, errors.New("is not a whole number")
		}
	}
	if !whole.IsInt64() {
		return 0, errors.New("is too large")
	}
	return Quantity(whole.Int64()), nil
}

func unitScale(name Name, unit string) (Quantity, error) {
	switch {
	case name == Memory:
		return memoryScale(strings.ToLower(unit))
	case name == CPU && unit == "":
		return Core, nil
	case name == CPU && unit != "m":
		return 0, errors.New("is not in cores: write 2, 0.5 or 500m")
	case name != CPU && unit != "":
		return 0, errors.New("is not a whole number")
	}
	return 1, nil
}

func memoryScale(unit string) (Quantity, error) {
	switch unit {
	case "":
		return 0, errors.New("needs a unit, as in 512Mi or 4Gi")
	case "b":
		return 1, nil
	}
	if power := strings.IndexByte(binaryPrefixes, unit[0]); power >= 0 {
		switch unit[1:] {
		case "", "b", "i", "ib":
			return KiB << (10 * power), nil
		}
	}
	return 0, errors.New("has an unknown unit: use B, Ki, Mi, Gi, Ti or Pi")
}

// FormatQuantity writes an amount exactly, in a form that ParseQuantity reads back.
func FormatQuantity(name Name, quantity Quantity) string {
	switch {
	case name == CPU:
		cores := big.NewRat(int64(quantity), int64(Core)).FloatString(3)
		return strings.TrimSuffix(strings.TrimRight(cores, "0"), ".")
	case name != Memory || quantity == 0:
		return strconv.FormatInt(int64(quantity), 10)
	}
	unit := "B"
	for _, prefix := range strings.ToUpper(binaryPrefixes) {
		if quantity%KiB != 0 {
			break
		}
		quantity /= KiB
		unit = string(prefix) + "i"
	}
	return strconv.FormatInt(int64(quantity), 10) + unit
}

// Unit is the quantity that reports count in: a core for cpu, and 1 for every other kind.
func (n Name) Unit() Quantity {
	if n == CPU {
		return Core
	}
	return 1
}
