package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

// tolerance lets thirds and sevenths that were rounded total 100%.
const tolerance Percent = 0.05 + 1e-9

func builtinKinds() []resource.Name {
	return []resource.Name{resource.CPU, resource.Memory, resource.GPU}
}

func readPercent(node yamldoc.Node, fallback Percent) Percent {
	return Percent(node.Percent(float64(fallback)))
}

// size reads a guarantee or a max.
func (p *parser) size(node yamldoc.Node) Size {
	const remedy = "write a percentage, as in 50%, or amounts, as in {cpu: 64, memory: 40%}"
	switch {
	case node.IsNull() && node.IsSet():
		node.Fail("the value is missing", remedy+", or remove the key")
		return Size{}
	case node.IsScalar():
		if number, ok := yamldoc.ParseNumber(node.Verbatim()); !node.IsPercent() && (!ok || number != 0) {
			node.Fail(yamldoc.Quote(node.Verbatim())+" has no percent sign, and names no resource", remedy)
		} else if all := readPercent(node, -1); all >= 0 {
			return Size{All: &all}
		}
		return Size{}
	}
	var size Size
	for _, kind := range p.kindsOf(node) {
		amount, ok := readAmount(kind)
		if !ok {
			continue
		}
		if size.Kinds == nil {
			size.Kinds = map[resource.Name]Amount{}
		}
		size.Kinds[kind.Name] = amount
	}
	return size
}

func readAmount(kind yamldoc.Kind) (Amount, bool) {
	if kind.Value.IsPercent() {
		percent := readPercent(kind.Value, -1)
		return Amount{Relative: true, Percent: percent}, percent >= 0
	}
	quantity, ok := kind.Quantity()
	return Amount{Quantity: quantity}, ok
}

// resources reads amounts where a percentage would have nothing to be a part of.
func (p *parser) resources(node yamldoc.Node) resource.List {
	if node.IsNull() && node.IsSet() {
		node.Fail("the value is missing", "write amounts, as in {cpu: 4, memory: 8Gi}, or remove the key")
	}
	var list resource.List
	for _, kind := range p.kindsOf(node) {
		if kind.Value.IsPercent() {
			kind.Value.Fail("a percentage is not allowed here", "write an amount, as in {cpu: 4, memory: 8Gi}")
		} else if quantity, ok := kind.Quantity(); ok {
			list = overlay(list, resource.List{kind.Name: quantity})
		}
	}
	return list
}

// kindsOf reads the kinds that a value names, and counts them towards the file's.
func (p *parser) kindsOf(node yamldoc.Node) []yamldoc.Kind {
	return slices.DeleteFunc(node.Kinds(), func(kind yamldoc.Kind) bool { return !p.admitKind(kind) })
}

func (p *parser) admitKind(kind yamldoc.Kind) bool {
	if p.kinds[kind.Name] {
		return true
	}
	taken := builtinKinds()
	if !slices.Contains(taken, kind.Name) {
		taken = slices.AppendSeq(taken, maps.Keys(p.kinds))
		slices.SortFunc(taken, resource.CompareNames)
		taken = slices.Compact(taken)
		if len(taken) == resource.MaxKinds {
			kind.Value.Fail(fmt.Sprintf("a cluster has at most %d kinds of resource, and there are already %s", resource.MaxKinds, join(taken)),
				"check their spelling, or use node labels for what need not be counted")
			return false
		}
	}
	p.kinds[kind.Name] = true
	return true
}

// checkGuarantees refuses percentages that promise more than the parent has.
func checkGuarantees(node yamldoc.Node, parent *Queue) {
	named := map[resource.Name]bool{}
	for _, child := range parent.Children {
		for kind := range child.Guarantee.Kinds {
			named[kind] = true
		}
	}
	// No size names the empty kind, so it totals the percentages that cover every kind.
	for _, kind := range append([]resource.Name{""}, slices.SortedFunc(maps.Keys(named), resource.CompareNames)...) {
		var total Percent
		var parts []string
		for _, child := range parent.Children {
			if amount, ok := child.Guarantee.Amount(kind); ok && amount.Relative {
				total += amount.Percent
				if len(parts) <= maxListed {
					parts = append(parts, child.Path.Name()+" "+amount.Percent.format())
				}
			}
		}
		if total <= 100+tolerance {
			continue
		}
		what := strings.TrimSpace(string(kind) + " guarantees")
		node.Fail(fmt.Sprintf("the %s of its children total %s (%s)", what, total.format(), join(parts)), "lower them to 100% or less")
		if kind == "" {
			return
		}
	}
}

func (p Percent) format() string { return strconv.FormatFloat(float64(p), 'g', 8, 64) + "%" }

func describe(kind resource.Name, quantity resource.Quantity) string {
	return resource.FormatQuantity(kind, quantity) + " " + string(kind)
}

// maxListed is how many items of a list a message shows.
const maxListed = 8

func join[T ~string](items []T) string {
	var texts []string
	for _, item := range items[:min(len(items), maxListed)] {
		texts = append(texts, string(item))
	}
	if len(items) > maxListed {
		texts = append(texts, "...")
	}
	return strings.Join(texts, ", ")
}
