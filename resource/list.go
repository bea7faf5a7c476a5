package resource

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// List is a set of amounts by name. A kind that is left out is 0.
type List map[Name]Quantity

// ParseList reads the command-line form, "cpu=4,memory=8Gi".
func ParseList(text string) (List, error) {
	list := List{}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		key, amount, ok := strings.Cut(item, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not NAME=AMOUNT, as in cpu=4,memory=8Gi", item)
		}
		name, err := ParseName(key)
		if err != nil {
			return nil, err
		}
		if _, repeated := list[name]; repeated {
			return nil, fmt.Errorf("%s is given twice", name)
		}
		list[name], err = ParseQuantity(name, amount)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Names returns the list's kinds in the order of CompareNames.
func (l List) Names() []Name {
	return slices.SortedFunc(maps.Keys(l), CompareNames)
}

// String writes the list in the form that ParseList reads.
func (l List) String() string {
	items := make([]string, 0, len(l))
	for _, name := range l.Names() {
		items = append(items, string(name)+"="+FormatQuantity(name, l[name]))
	}
	return strings.Join(items, ",")
}

// CompareNames orders kinds for display: cpu, memory, then the rest by name.
func CompareNames(a, b Name) int {
	place := func(n Name) int {
		switch n {
		case CPU:
			return 0
		case Memory:
			return 1
		default:
			return 2
		}
	}
	return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b))
}
