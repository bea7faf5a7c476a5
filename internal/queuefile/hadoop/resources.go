package hadoop

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

type amounts = map[resource.Name]config.Amount

// term is one kind's part of a value, such as memory=4Gi or 2 vcores.
type term struct {
	kind   resource.Name
	amount string
}

const resourcesRemedy = `write amounts such as "memory-mb=4096, vcores=2"`

// pairs reads "name=amount, ...".
func (im *importer) pairs(s *setting, text string) (terms []term) {
	for _, pair := range splitList(text) {
		name, amount, ok := strings.Cut(pair, "=")
		if !ok {
			im.fail(s, yamldoc.Quote(pair)+" is not a name and an amount", resourcesRemedy)
		} else if kind, ok := im.kind(s, name); ok {
			terms = append(terms, term{kind, strings.TrimSpace(amount)})
		}
	}
	return terms
}

func (im *importer) kind(s *setting, name string) (kind resource.Name, ok bool) {
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "memory-mb":
		name = "memory"
	case "yarn.io/gpu", "yarn.io/fpga":
		name = strings.TrimPrefix(name, "yarn.io/")
		im.note(Changed, s, "the resource yarn.io/%s is called %[1]s, and nodes must offer it under that name", name)
	}
	kind, err := resource.ParseName(name)
	switch {
	case err != nil:
		im.fail(s, err.Error(), resourcesRemedy)
	case !im.kinds[kind] && len(im.kinds) == resource.MaxKinds:
		im.fail(s, fmt.Sprintf("with %s, there are more than %d kinds of resource", kind, resource.MaxKinds), "remove those that need not be counted")
	default:
		im.kinds[kind] = true
		return kind, true
	}
	return "", false
}

var (
	oldTerm     = regexp.MustCompile(`(?i)([+-]?[\d.]+)\s*(%?)\s*(mb|[gt]i?b?|memory|vcores?|cpu)\b`)
	decimalUnit = regexp.MustCompile(`^(\d+)\s*([kMGTP])$`)
)

// fairSize reads any of the Fair Scheduler's spellings: "1024 mb, 2 vcores", "50%",
// "40% memory, 60% cpu" and "memory-mb=1024, vcores=2".
func (im *importer) fairSize(s *setting) config.Size {
	if s == nil {
		return config.Size{}
	}
	text := strings.Join(strings.Fields(s.value), " ")
	if strings.Contains(text, "=") {
		return config.Size{Kinds: im.amounts(s, im.pairs(s, text))}
	}
	matches := oldTerm.FindAllStringSubmatch(text, 3)
	if number, ok := strings.CutSuffix(text, "%"); ok && matches == nil {
		return config.Size{All: new(im.sizePercent(s, number))}
	}
	if len(matches) == 0 || len(matches) > 2 || strings.Trim(oldTerm.ReplaceAllString(text, ""), ", ") != "" {
		im.fail(s, yamldoc.Quote(text)+" is not an amount of resources", `write "4096 mb, 2 vcores", "memory-mb=4096, vcores=2" or "50%"`)
		return config.Size{}
	}
	var terms []term
	for _, match := range matches {
		t := term{resource.Memory, match[1] + match[2]}
		switch unit := strings.ToLower(match[3]); unit[0] {
		case 'v', 'c':
			t.kind = resource.CPU
		case 'g', 't':
			t.amount += unit[:1] + "b"
		}
		terms = append(terms, t)
	}
	if len(terms) == 1 {
		im.note(Repaired, s, "Hadoop wants both memory and vcores; the one that is missing is left free")
	} else if terms[0].kind == terms[1].kind {
		im.fail(s, yamldoc.Quote(text)+" gives one resource twice", `write "4096 mb, 2 vcores"`)
	}
	return config.Size{Kinds: im.amounts(s, terms)}
}

func (im *importer) sizePercent(s *setting, number string) config.Percent {
	percent := im.numberIn(s, number, 100, 0, maxFactor)
	if percent > 100 {
		im.note(Changed, s, "more than 100%% is taken as 100%%")
	}
	return config.Percent(min(percent, 100))
}

func (im *importer) amounts(s *setting, terms []term) amounts {
	read := amounts{}
	for _, t := range terms {
		if number, ok := strings.CutSuffix(t.amount, "%"); ok {
			read[t.kind] = config.Amount{Relative: true, Percent: im.sizePercent(s, number)}
		} else if quantity, err := im.quantity(s, t); err != nil {
			im.fail(s, err.Error(), resourcesRemedy)
		} else {
			read[t.kind] = config.Amount{Quantity: quantity}
		}
	}
	return read
}

// quantity reads an amount as YARN does: memory is in MiB unless it has a unit, and G is decimal.
func (im *importer) quantity(s *setting, t term) (resource.Quantity, error) {
	text := t.amount
	if t.kind != resource.Memory {
		return resource.ParseQuantity(t.kind, text)
	}
	if _, bare := yamldoc.ParseNumber(text); bare {
		text += "Mi"
	} else if match := decimalUnit.FindStringSubmatch(text); match != nil {
		number, _ := yamldoc.ParseNumber(match[1])
		bytes := number * math.Pow(1000, float64(1+strings.Index("kMGTP", match[2])))
		text = decimal(math.Floor(bytes/float64(resource.MiB))) + "Mi"
	} else if !strings.HasSuffix(text, "i") {
		im.note(Repaired, s, "Hadoop does not know the unit of memory, which is taken to be binary")
	}
	return resource.ParseQuantity(t.kind, text)
}

func isZero(amount config.Amount) bool { return amount.Percent == 0 && amount.Quantity == 0 }

// asGuarantee leaves out a 0 of cpu or memory. It stands for a resource that nobody counted, and
// would give the queue no share of something that every container needs.
func (im *importer) asGuarantee(s *setting, kinds amounts) config.Size {
	var some bool
	for _, amount := range kinds {
		some = some || !isZero(amount)
	}
	if !some {
		return config.Size{}
	}
	for _, kind := range []resource.Name{resource.CPU, resource.Memory} {
		if amount, set := kinds[kind]; set && isZero(amount) {
			delete(kinds, kind)
			im.note(Changed, s, "the 0 for %s is left out, so the queue is guaranteed %[1]s in proportion to the rest", kind)
		}
	}
	return config.Size{Kinds: kinds}
}

// asMax leaves out what bounds nothing, and a 0 of cpu, which files write where only memory counts.
func (im *importer) asMax(s *setting, size config.Size) config.Size {
	if amount, set := size.Kinds[resource.CPU]; set && isZero(amount) {
		delete(size.Kinds, resource.CPU)
		im.note(Changed, s, "a maximum of 0 vcores would let nothing run, since cpu always counts, so cpu is left unbounded")
	}
	if amount, set := size.Amount(resource.Memory); set && isZero(amount) {
		im.note(Kept, s, "a maximum of no memory lets nothing that needs memory run")
	}
	maps.DeleteFunc(size.Kinds, func(_ resource.Name, amount config.Amount) bool { return amount.Relative && amount.Percent >= 100 })
	if len(size.Kinds) == 0 && (size.All == nil || *size.All >= 100) {
		return config.Size{}
	}
	return size
}

// limitContainers lays a queue's own largest container over the one that it inherits.
func (im *importer) limitContainers(s *setting, size config.Size, queue *config.Queue) {
	if size.All != nil {
		im.note(Dropped, s, "a container's size cannot be a percentage")
	}
	largest := resource.List{}
	maps.Copy(largest, queue.MaxContainer)
	for kind, amount := range size.Kinds {
		switch {
		case amount.Relative:
			im.note(Dropped, s, "a container's size cannot be a percentage")
		case amount.Quantity == 0 && (kind == resource.CPU || kind == resource.Memory):
			im.note(Changed, s, "a 0 of cpu or memory would refuse every container, and is left out")
		default:
			largest[kind] = amount.Quantity
		}
	}
	if len(largest) > 0 {
		queue.MaxContainer = largest
	}
}
