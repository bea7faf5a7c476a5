package hadoop

import (
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
)

const labelsKey = "accessible-node-labels"

// labelPercent reads a key of one label without marking it, since capacities by label are not
// imported and so are reported as dropped. One that is not a percentage counts as all of the label.
func (q *capacityQueue) labelPercent(label, key string) (percent float64, set bool) {
	for _, prefix := range q.prefixes {
		if prop := q.props.byName[prefix+labelsKey+"."+label+"."+key]; prop != nil && prop.written != "" {
			if percent, ok := parseNumber(prop.written); ok && percent >= 0 {
				return min(percent, 100), true
			}
			return 100, true
		}
	}
	return 0, false
}

// labels returns the node labels that a queue has a capacity of, or names as its own.
func (q *capacityQueue) labels() (labels []string) {
	for _, rest := range q.under(labelsKey + ".") {
		if label, ok := strings.CutSuffix(rest, ".capacity"); ok && label != "" {
			labels = append(labels, label)
		}
	}
	for _, prefix := range q.prefixes {
		for _, key := range []string{labelsKey, "default-node-label-expression"} {
			if prop := q.props.byName[prefix+key]; prop != nil {
				labels = append(labels, splitList(prop.written)...)
			}
		}
	}
	return slices.DeleteFunc(labels, func(label string) bool { return label == "*" })
}

// labelFractions returns a queue's part of each node label, which YARN's limit on apps follows.
func labelFractions(parent, child *capacityQueue) map[string]float64 {
	fractions := map[string]float64{}
	for _, label := range child.labels() {
		above, known := parent.fractions[label]
		if !known {
			above = 1
		}
		percent, _ := child.labelPercent(label, "capacity")
		fractions[label] = above * percent / 100
	}
	return fractions
}

// importMax reads maximum-capacity, which in YARN bounds only a queue's use of unlabelled nodes.
func (im *importer) importMax(q *capacityQueue) {
	var labelled float64
	for _, label := range q.labels() {
		most, set := q.labelPercent(label, "maximum-capacity")
		if !set {
			most = 100
		}
		labelled = max(labelled, most)
	}
	s := q.get("maximum-capacity")
	if own, ok := parseNumber(strings.TrimSuffix(s.text(), "%")); ok && own == 0 && labelled > 0 {
		q.Max = im.asMax(s, config.Size{All: new(config.Percent(labelled))})
		im.note(Changed, s, "YARN runs this queue on labelled nodes alone, and a max of 0 would let nothing run, so it may use up to %s%% of any nodes; "+
			"give its tasks a selector, and give it a guarantee or set its nodes aside with heddle reserve", decimal(labelled))
		return
	}
	q.Max = im.readMaxCapacity(s)
	if q.Max.IsSet() && labelled > 0 {
		im.note(Changed, s, "in YARN this bounds only unlabelled nodes, and max counts labelled ones too")
	}
}
