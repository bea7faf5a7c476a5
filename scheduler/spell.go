package scheduler

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/resource"
)

// spell writes an amount for a sentence: "4 cpu", "8Gi memory".
func spell(name resource.Name, quantity resource.Quantity) string {
	return figure(name, quantity) + " " + string(name)
}

// figure is FormatQuantity, but shortens the odd numbers of bytes that percentages leave.
func figure(name resource.Name, quantity resource.Quantity) string {
	if name != resource.Memory || quantity < resource.MiB || quantity%resource.MiB == 0 {
		return resource.FormatQuantity(name, quantity)
	}
	if quantity < resource.GiB {
		return decimal(float64(quantity)/float64(resource.MiB)) + "Mi"
	}
	return decimal(float64(quantity)/float64(resource.GiB)) + "Gi"
}

// spellPart is spell for an amount that may have a fraction.
func spellPart(name resource.Name, amount float64) string {
	if name == resource.CPU || name == resource.Memory {
		return spell(name, resource.Quantity(min(amount, float64(maxInLedger))))
	}
	return decimal(amount) + " " + string(name)
}

func decimal(x float64) string { return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64) }

func (s *Scheduler) spellKinds(v *vector, kinds kindSet) string {
	var amounts []string
	for k, name := range s.kinds {
		if kinds.has(k) {
			amounts = append(amounts, spell(name, v[k]))
		}
	}
	return listSome(amounts)
}

func (s *Scheduler) spellAll(v *vector) string { return s.spellKinds(v, kindsOf(v)) }

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// listSome joins the first few items as a sentence would.
func listSome(items []string) string {
	const most = 10
	switch last := len(items) - 1; {
	case last >= most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	case last > 0:
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
