// Package explain has the wording of the scheduler's answers. Facts go in, as values that name no
// part of the scheduler's state, and sentences come out.
package explain

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Amount writes an amount for a sentence: "4 cpu", "8Gi memory".
func Amount(name resource.Name, quantity resource.Quantity) string {
	return figure(name, quantity) + " " + string(name)
}

// Amounts writes a list for a sentence: "4 cpu and 8Gi memory".
func Amounts(list resource.List) string {
	var amounts []string
	for _, name := range list.Names() {
		amounts = append(amounts, Amount(name, list[name]))
	}
	return List(amounts)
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

// fraction is Amount for one that may not be whole.
func fraction(name resource.Name, amount float64) string {
	if name == resource.CPU || name == resource.Memory {
		return Amount(name, resource.Quantity(min(amount, float64(vec.MaxInLedger))))
	}
	return decimal(amount) + " " + string(name)
}

func decimal(x float64) string { return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64) }

func percent(p config.Percent) string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

func roughly(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }

// Count writes "1 app" or "2 apps".
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// List joins the first few items as a sentence would.
func List[T ~string](items []T) string { return listUpTo(10, items) }

func listUpTo[T ~string](most int, items []T) string {
	words := make([]string, min(len(items), most))
	for i := range words {
		words[i] = string(items[i])
	}
	switch last := len(items) - 1; {
	case last >= most:
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-most)
	case last > 0:
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func labels(labels model.Labels) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return List(pairs)
}

// Overpromised warns of guarantees that add up to more than their parent's share.
func Overpromised(parent config.Path, name resource.Name, promised, share float64) string {
	return fmt.Sprintf("the queues under %s are guaranteed %s, but it has %s: they shrink pro rata",
		parent, fraction(name, promised), fraction(name, share))
}
