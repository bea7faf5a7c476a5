package hadoop

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// mode is how a queue's capacity is given.
type mode int

const (
	byPercent mode = iota
	byWeight
	byAmounts
)

// sumTolerance is what both Hadoop and Heddle allow siblings' percentages for rounding.
const sumTolerance = 0.05 + 1e-9

// bracketed returns the inside of "[memory=1024,vcores=2]".
func bracketed(s *setting) (inside string, ok bool) {
	inside, opened := strings.CutPrefix(s.text(), "[")
	inside, closed := strings.CutSuffix(inside, "]")
	return inside, opened && closed
}

// readCapacity sets a queue's guarantee or its weight.
func (im *importer) readCapacity(s *setting, queue *config.Queue) mode {
	if number, ok := strings.CutSuffix(s.text(), "w"); ok {
		queue.Weight = im.weight(s, number)
		return byWeight
	}
	inside, ok := bracketed(s)
	if !ok {
		queue.Guarantee = config.Size{All: new(im.percent(s, 0, 0))}
		return byPercent
	}
	terms := im.pairs(s, inside)
	fixed := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return strings.HasSuffix(t.amount, "w") })
	if len(fixed) == 0 && len(terms) > 0 {
		queue.Weight = im.weight(s, strings.TrimSuffix(terms[0].amount, "w"))
		if slices.ContainsFunc(terms, func(t term) bool { return t.amount != terms[0].amount }) {
			im.note(Changed, s, "a queue has one weight, so that of %s is used for every resource", terms[0].kind)
		}
		return byWeight
	}
	if len(fixed) < len(terms) {
		im.note(Changed, s, "the weights are left out, and those resources are guaranteed in proportion to the rest")
	}
	queue.Guarantee = im.asGuarantee(s, im.amounts(s, fixed))
	if !queue.Guarantee.IsSet() {
		queue.Guarantee.All = new(config.Percent(0))
	}
	return byAmounts
}

func (im *importer) readMaxCapacity(s *setting) config.Size {
	inside, ok := bracketed(s)
	if !ok {
		if percent := im.percent(s, 100, -1); percent >= 0 {
			return im.asMax(s, config.Size{All: &percent})
		}
		return config.Size{}
	}
	kinds := im.amounts(s, im.pairs(s, inside))
	if memory, set := kinds[resource.Memory]; set && isZero(memory) && isZero(kinds[resource.CPU]) {
		im.note(Dropped, s, "YARN takes a maximum of nothing as no maximum")
		return config.Size{}
	}
	return im.asMax(s, config.Size{Kinds: kinds})
}

func (im *importer) importRootCapacity(root *capacityQueue) {
	if s := root.get("capacity"); s != nil {
		if number, _ := parseNumber(s.text()); number != 100 {
			im.note(Dropped, s, "root always has the whole cluster")
		}
	}
}

// divideCapacity gives the children their guarantees or weights. list is the key that names them.
func (im *importer) divideCapacity(parent *capacityQueue, children []*capacityQueue, list *setting) {
	if len(children) == 0 {
		return
	}
	modes := map[mode]bool{}
	var percents, weights float64
	for _, child := range children {
		s := child.get("capacity")
		m := im.readCapacity(s, child.Queue)
		if s == nil {
			im.note(Kept, &setting{name: child.prefixes[0] + "capacity", queue: child.Path}, "it is not set, so the queue is guaranteed nothing")
			continue
		}
		modes[m] = true
		switch m {
		case byPercent:
			percents += float64(*child.Guarantee.All)
		case byWeight:
			weights += child.Weight
		case byAmounts:
		}
	}
	im.checkSums(children, list)
	zeroAllowed := im.boolean(parent.get("allow-zero-capacity-sum"), false)
	switch {
	case len(modes) > 1:
		im.note(Changed, list, "the children mix percentages, weights or amounts: each percentage is of the parent's whole share, and weights divide what is left")
	case modes[byPercent] && percents < 100-sumTolerance && (percents > 0 || !zeroAllowed && parent.fractions[""] > 0):
		im.note(Repaired, list, "the children's capacities total %s%% and not 100%%; the rest is guaranteed to none, and any may borrow it", decimal(tidy(percents)))
	}
	if auto := parent.AutoCreate; auto != nil && auto.Template.Users.MaxMultiple > 0 && percents > 100-sumTolerance {
		auto.Template.Users.MaxMultiple = 0
		im.note(Changed, list, "these leave no share for created leaves, which therefore have no users.max: a multiple of nothing would hold a user to one container")
	}

	for _, child := range children {
		child.fractions = labelFractions(parent, child)
		above, known := parent.fractions[""]
		switch all := child.Guarantee.All; {
		case all != nil && *all == 0, !child.Guarantee.IsSet() && child.Weight == 0:
			child.fractions[""] = 0
		case !known:
		case all != nil:
			child.fractions[""] = all.Of(above)
		case !child.Guarantee.IsSet():
			child.fractions[""] = above * max(1-percents/100, 0) * child.Weight / weights
		}
	}
}

// checkSums refuses percentages that promise more than there is, since any of them could be the slip.
func (im *importer) checkSums(children []*capacityQueue, list *setting) {
	for _, kind := range slices.Sorted(maps.Keys(im.kinds)) {
		var total config.Percent
		var parts []string
		for _, child := range children {
			if amount, set := child.Guarantee.Amount(kind); set && amount.Percent > 0 {
				total += amount.Percent
				parts = append(parts, fmt.Sprintf("%s %s on line %d", child.Path.Name(), decimal(float64(amount.Percent)), child.get("capacity").line))
			}
		}
		if total > 100+sumTolerance {
			im.fail(list, fmt.Sprintf("the children's capacities total %s%% (%s)", decimal(tidy(float64(total))), strings.Join(parts, ", ")), "make them total 100")
			return
		}
	}
}

// sizeTemplate reads the capacity of created leaves, of which only a weight can be kept.
func (im *importer) sizeTemplate(parent, template *capacityQueue) {
	template.fractions = map[string]float64{}
	above, known := parent.fractions[""]
	if s := template.get("capacity"); s != nil && im.readCapacity(s, template.Queue) != byWeight {
		if all := template.Guarantee.All; all != nil {
			above = all.Of(above)
		}
		template.Guarantee = config.Size{}
		im.note(Changed, s, "a created leaf has no guarantee of its own, but an equal part of its parent's share, which its users.max follows")
	}
	if known && above > 0 {
		template.fractions[""] = above
	}
}
