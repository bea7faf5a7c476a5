package yamldoc

import (
	"fmt"
	"strings"

	"github.com/heddle-sched/heddle/resource"
)

// Kind is one entry of a mapping whose keys are kinds of resource.
type Kind struct {
	Name  resource.Name
	Value Node
}

// Kinds reads the keys of a mapping such as {cpu: 4, memory: 8Gi}, and leaves the values to the
// caller. Kinds that are set to null are left out.
func (n Node) Kinds() []Kind {
	if n.IsScalar() || n.IsList() {
		n.failShape("amounts by resource", "write them as in {cpu: 4, memory: 8Gi}")
		return nil
	}
	var kinds []Kind
	firstLine := map[resource.Name]int{}
	for _, entry := range n.Entries() {
		name, err := resource.ParseName(entry.Key)
		if err != nil {
			entry.Value.Fail(err.Error(), "write amounts as in {cpu: 0.5, memory: 8Gi}, with a space after each colon")
			continue
		}
		if first, repeated := firstLine[name]; repeated {
			entry.Value.Fail(fmt.Sprintf("%s is already given on line %d", name, first), "keep one of them")
			continue
		}
		firstLine[name] = entry.Value.line
		if entry.Value.IsSet() {
			kinds = append(kinds, Kind{name, entry.Value})
		}
	}
	return kinds
}

// Resources reads a mapping such as {cpu: 4, memory: 8Gi}. It is nil if empty.
func (n Node) Resources() resource.List {
	var list resource.List
	for _, kind := range n.Kinds() {
		if quantity, ok := kind.Quantity(); ok {
			if list == nil {
				list = resource.List{}
			}
			list[kind.Name] = quantity
		}
	}
	return list
}

// Quantity reads the entry's value as an amount of its kind.
func (k Kind) Quantity() (quantity resource.Quantity, ok bool) {
	var remedy string
	switch k.Name {
	case resource.CPU:
		remedy = "write cores, as in 2, 0.5 or 500m"
	case resource.Memory:
		remedy = "write a size in B, Ki, Mi, Gi, Ti or Pi, as in 512Mi or 1.5Gi"
	default:
		remedy = "write a whole number"
	}
	text, ok := k.Value.scalar("an amount", remedy)
	if !ok {
		return 0, false
	}
	quantity, err := resource.ParseQuantity(k.Name, text)
	if err == nil {
		return quantity, true
	}
	if meant, ok := NearestKind(k.Name); ok {
		remedy = fmt.Sprintf("did you mean %q?", meant)
	}
	// The field names the kind and the remedy gives the advice, so only the cause is kept.
	message := strings.TrimPrefix(err.Error(), string(k.Name)+": ")
	if advice := strings.IndexAny(message[strings.LastIndexByte(message, '"')+1:], ":,"); advice >= 0 {
		message = message[:strings.LastIndexByte(message, '"')+1+advice]
	}
	k.Value.Fail(message, remedy)
	return 0, false
}
